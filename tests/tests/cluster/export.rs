//! `ptyard export` and the other commands that read the archive.
