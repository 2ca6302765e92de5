//! The archive: a second copy of each workspace's records, which outlasts its pod and its volume.
