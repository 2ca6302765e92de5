//! `export`: writes a workspace's records to a folder, from its pod or from the archive.
//!
//! It needs only the view role, and wakes nothing. `command` goes through the objects, `records` reads each record
//! from the `log` routes, `calls` paces that, `folder` writes the files, and `index` lists what became of each. `comparison`
//! finds out whether the archive has more than a running pod. Diffs need more than the view role, and `refusals`
//! keeps the lack of one from failing the export.

mod calls;
mod command;
mod comparison;
mod folder;
mod index;
mod records;
mod refusals;

pub use command::run;
