//! Writes a tree, or one file, as a tar archive. One that fails gets no end marker, so no reader takes it for whole.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, FileTypeExt, Metadata, MetadataExt};
use ptyard_protocol::files::Unpacked;
use rustix::fs::{Access, AtFlags};
use tar::{Builder, EntryType, Header};

use crate::error::Error;
use crate::exclude::Exclude;
use crate::open;
use crate::skipped::{self, note_skipped};
use crate::walk::{Found, Unreadable, Walk};

/// Files with several names that are remembered at a time. Further ones are packed once for each name.
const LINKED_FILES: usize = 50_000;
const PIECE: usize = 64 * 1024;
const BLOCK: u64 = 512;

#[derive(Debug, Clone, Default)]
pub struct PackOptions {
    pub exclude: Exclude,
    /// Leave out what cannot be read, in place of failing.
    pub partial: bool,
    /// Write no entry for the directory itself, so that the one it is unpacked into keeps its mode.
    pub contents_only: bool,
}

/// What packing a tree would meet.
#[derive(Debug, Default)]
pub struct Survey {
    pub bytes: u64,
    /// The first entry that cannot be read.
    pub unreadable: Option<Error>,
}

pub fn survey(top: Dir, exclude: &Exclude) -> Survey {
    let mut survey = Survey::default();
    for entry in Walk::new(top, exclude.clone()) {
        let size = match entry {
            Ok(found) => readable_size(&found),
            Err(Unreadable { path, cause }) => Err(Error::Entry { name: path, cause }),
        };
        match size {
            Ok(size) => survey.bytes = survey.bytes.saturating_add(size),
            Err(error) => drop(survey.unreadable.get_or_insert(error)),
        }
    }
    survey
}

fn readable_size(found: &Found) -> Result<u64, Error> {
    if !found.metadata.is_file() {
        return Ok(0);
    }

    match rustix::fs::accessat(&*found.parent, found.name(), Access::READ_OK, AtFlags::empty()) {
        Ok(()) | Err(rustix::io::Errno::NOENT) => Ok(found.metadata.len()),
        Err(error) => Err(Error::at(&found.path)(error)),
    }
}

/// Answers what the archive holds.
pub fn pack_directory(top: Dir, output: &mut dyn Write, options: &PackOptions) -> Result<Unpacked, Error> {
    let here = Path::new("./");
    let own_metadata = top.dir_metadata().map_err(Error::at(here))?;
    let mut packer = Packer::new(output, options.partial);
    if !options.contents_only {
        packer.add_empty(here, EntryType::Directory, &own_metadata)?;
    }

    for entry in Walk::new(top, options.exclude.clone()) {
        let added = match entry {
            Ok(found) => packer.add(&found),
            Err(Unreadable { path, cause }) => Err(Error::Entry { name: path, cause }),
        };
        match added {
            Err(Error::Entry { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(Error::Entry { name, cause }) if options.partial => packer.skip(&name, cause)?,
            result => result?,
        }
    }

    // Some readers fail on a comment that no entry follows.
    if !options.contents_only && !packer.summary.skipped.is_empty() {
        packer.add_empty(here, EntryType::Directory, &own_metadata)?;
    }
    packer.finish()
}

/// An archive of one file, under the given name.
pub fn pack_file(file: File, name: &Path, output: &mut dyn Write) -> Result<Unpacked, Error> {
    let mut packer = Packer::new(output, false);
    packer.add_contents(name, file)?;
    packer.finish()
}

struct Packer<'a> {
    /// Its drop would write the end marker. It owns nothing.
    archive: ManuallyDrop<Builder<&'a mut dyn Write>>,
    partial: bool,
    /// The first name of each file that has several, by device and inode.
    first_names: HashMap<(u64, u64), PathBuf>,
    buffer: Vec<u8>,
    summary: Unpacked,
}

impl<'a> Packer<'a> {
    fn new(output: &'a mut dyn Write, partial: bool) -> Self {
        Self {
            archive: ManuallyDrop::new(Builder::new(output)),
            partial,
            first_names: HashMap::new(),
            buffer: vec![0; PIECE],
            summary: Unpacked::default(),
        }
    }

    fn add(&mut self, found: &Found) -> Result<(), Error> {
        let Found { path, parent, metadata } = found;

        if metadata.is_file() {
            self.add_file(found)
        } else if metadata.is_dir() {
            self.add_empty(&path.join(""), EntryType::Directory, metadata)
        } else if metadata.is_symlink() {
            let target = parent.read_link_contents(found.name()).map_err(Error::at(path))?;
            self.add_link(path, EntryType::Symlink, metadata, &target)
        } else if metadata.file_type().is_fifo() {
            self.add_empty(path, EntryType::Fifo, metadata)
        } else {
            self.skip(path, "it is a socket or a device")
        }
    }

    fn add_file(&mut self, found: &Found) -> Result<(), Error> {
        let Found { path, parent, metadata } = found;
        let identity = (metadata.dev(), metadata.ino());
        if let Some(first_name) = self.first_names.get(&identity).cloned() {
            self.summary.files += 1;
            return self.add_link(path, EntryType::Link, metadata, &first_name);
        }

        let file = open::file(parent, found.name()).map_err(Error::at(path))?;
        self.add_contents(path, file)?;
        if metadata.nlink() > 1 && self.first_names.len() < LINKED_FILES {
            self.first_names.insert(identity, path.clone());
        }
        Ok(())
    }

    /// The header has promised a size by the time that the file is read. What it has grown by is left out.
    fn add_contents(&mut self, name: &Path, file: File) -> Result<(), Error> {
        let metadata = Metadata::from_file(&file).map_err(Error::at(name))?;
        let size = metadata.len();
        let mut header = header(EntryType::Regular, &metadata);
        header.set_size(size);
        self.archive.append_data(&mut header, name, io::empty()).map_err(Error::Transfer)?;

        let mut rest = file.take(size);
        let copied = self.copy(name, &mut rest);
        if copied.is_err() && !(self.partial && matches!(copied, Err(Error::Entry { .. }))) {
            return copied;
        }

        let mut zeros = io::repeat(0).take(rest.limit() + size.next_multiple_of(BLOCK) - size);
        io::copy(&mut zeros, self.archive.get_mut()).map_err(Error::Transfer)?;
        self.summary.files += 1;
        self.summary.bytes += size;
        copied.map_err(|error| match error {
            Error::Entry { name, cause } => {
                Error::Entry { name, cause: io::Error::other(format!("{cause}, so its copy ends in zeros")) }
            }
            other => other,
        })
    }

    fn copy(&mut self, name: &Path, rest: &mut io::Take<File>) -> Result<(), Error> {
        while rest.limit() > 0 {
            let count = rest.read(&mut self.buffer).map_err(Error::at(name))?;
            if count == 0 {
                return Err(Error::at(name)(io::Error::other("it shrank while it was read")));
            }
            self.archive.get_mut().write_all(&self.buffer[..count]).map_err(Error::Transfer)?;
        }
        Ok(())
    }

    fn add_empty(&mut self, name: &Path, kind: EntryType, metadata: &Metadata) -> Result<(), Error> {
        self.archive.append_data(&mut header(kind, metadata), name, io::empty()).map_err(Error::Transfer)
    }

    fn add_link(&mut self, name: &Path, kind: EntryType, metadata: &Metadata, target: &Path) -> Result<(), Error> {
        let mut header = header(kind, metadata);

        // `append_link` would tidy a short target, such as `a//b`. It keeps a long one as it is.
        let appended = match header.set_link_name_literal(target.as_os_str().as_bytes()) {
            Ok(()) => self.archive.append_data(&mut header, name, io::empty()),
            Err(_too_long) => self.archive.append_link(&mut header, name, target),
        };
        appended.map_err(Error::Transfer)
    }

    fn skip(&mut self, name: &Path, cause: impl std::fmt::Display) -> Result<(), Error> {
        let count = self.summary.skipped.len();
        note_skipped(&mut self.summary.skipped, name, cause);
        let Some(noted) = self.summary.skipped.get(count) else { return Ok(()) };

        let record = skipped::to_record(noted);
        let mut header = Header::new_ustar();
        header.set_entry_type(EntryType::XGlobalHeader);
        header.set_size(record.len() as u64);
        self.archive.append_data(&mut header, "pax_global_header", record.as_bytes()).map_err(Error::Transfer)
    }

    fn finish(mut self) -> Result<Unpacked, Error> {
        self.archive.finish().map_err(Error::Transfer)?;
        self.archive.get_mut().flush().map_err(Error::Transfer)?;
        Ok(self.summary)
    }
}

fn header(kind: EntryType, metadata: &Metadata) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(metadata.mode() & 0o777);
    header.set_mtime(metadata.mtime().try_into().unwrap_or(0));
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(0);
    header
}
