//! Reads a tar archive into a directory. Whatever the archive holds, nothing is written outside that directory.

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;
use ptyard_protocol::files::Unpacked;
use tar::{Archive, EntryType};

use crate::destination::{Attributes, Destination};
use crate::error::Error;
use crate::exclude::Exclude;
use crate::skipped::{self, note_skipped};
use crate::source::Source;

const PIECE: usize = 64 * 1024;
/// As the kernel's.
const NAME_BYTES: usize = 4096;

type Entry<'a, 'b> = tar::Entry<'a, &'a Source<'b>>;

#[derive(Debug, Clone, Default)]
pub struct UnpackOptions {
    pub exclude: Exclude,
    /// Ignore the entry for the directory itself, so that it keeps its mode.
    pub contents_only: bool,
}

/// After a failure, the entries before it stay. Each file is whole, or is as it was.
pub fn unpack(input: &mut dyn Read, top: &Dir, options: &UnpackOptions) -> Result<Unpacked, Error> {
    let source = Source::new(input);
    let mut unpacker = Unpacker {
        source: &source,
        destination: Destination::open(top)?,
        options,
        buffer: vec![0; PIECE],
        summary: Unpacked::default(),
    };

    let mut archive = Archive::new(&source);
    for entry in archive.entries().map_err(|error| source.explain(error))? {
        let mut entry = entry.map_err(|error| source.explain(error))?;
        unpacker.add(&mut entry)?;

        source.expect_contents();
        io::copy(&mut entry, &mut io::sink()).map_err(|error| source.explain(error))?;
        source.expect_header();
    }

    source.check_not_cut_short()?;
    unpacker.destination.finish()?;
    Ok(unpacker.summary)
}

struct Unpacker<'a, 'b> {
    source: &'a Source<'b>,
    destination: Destination,
    options: &'a UnpackOptions,
    buffer: Vec<u8>,
    summary: Unpacked,
}

impl Unpacker<'_, '_> {
    fn add(&mut self, entry: &mut Entry) -> Result<(), Error> {
        let source = self.source;
        let explain = |error| source.explain(error);
        let kind = entry.header().entry_type();
        if kind == EntryType::XGlobalHeader {
            return self.read_comments(entry).map_err(explain);
        }

        let path = confined(&entry.path().map_err(explain)?)?;
        if is_sparse(entry).map_err(explain)? {
            return Err(Error::Sparse(path));
        }

        let is_unwanted_top = self.options.contents_only && path.as_os_str().is_empty();
        if is_unwanted_top || path.iter().any(|name| self.options.exclude.matches(name)) {
            return Ok(());
        }
        let mode = entry.header().mode().map_err(explain)?;
        let attributes = Attributes::new(mode, entry.header().mtime().unwrap_or(0));
        let target = entry.link_name().map_err(explain)?.unwrap_or_default().into_owned();

        match kind {
            EntryType::Directory => self.destination.add_directory(&path, attributes),
            EntryType::Regular | EntryType::Continuous => self.add_file(entry, &path, attributes),
            EntryType::Symlink => {
                self.destination.draft(&path)?.commit_symlink(&target, attributes).map_err(Error::at(&path))
            }
            EntryType::Link => self.add_hard_link(&path, &confined(&target)?),
            #[cfg(target_os = "linux")]
            EntryType::Fifo => self.destination.draft(&path)?.commit_pipe(attributes).map_err(Error::at(&path)),
            _ => {
                note_skipped(&mut self.summary.skipped, &path, "it is a device, or of a kind that cannot be made");
                Ok(())
            }
        }
    }

    fn add_file(&mut self, entry: &mut Entry, path: &Path, attributes: Attributes) -> Result<(), Error> {
        let draft = self.destination.draft(path)?;
        let mut file = draft.create_file().map_err(Error::at(path))?;

        self.source.expect_contents();
        loop {
            let count = entry.read(&mut self.buffer).map_err(|error| self.source.explain(error))?;
            if count == 0 {
                break;
            }
            file.write_all(&self.buffer[..count]).map_err(Error::at(path))?;
            self.summary.bytes += count as u64;
        }
        self.source.check_not_cut_short()?;

        self.summary.files += 1;
        draft.commit_file(file, attributes).map_err(Error::at(path))
    }

    fn add_hard_link(&mut self, path: &Path, first_name: &Path) -> Result<(), Error> {
        let parent = self.destination.parent_of(first_name)?;
        let name = first_name.file_name().unwrap_or_default();

        self.summary.files += 1;
        self.destination.draft(path)?.commit_hard_link(&parent, name).map_err(Error::at(path))
    }

    /// Takes over what the packer has said that it left out.
    fn read_comments(&mut self, entry: &mut Entry) -> io::Result<()> {
        for record in entry.pax_extensions()?.into_iter().flatten() {
            if let Some(left_out) = record?.value().ok().and_then(skipped::from_comment) {
                note_skipped(&mut self.summary.skipped, left_out.name.as_ref(), left_out.cause);
            }
        }
        Ok(())
    }
}

/// A few bytes of such an entry can stand for terabytes. The library would also misread the form that pax archives have.
fn is_sparse(entry: &mut Entry) -> io::Result<bool> {
    if entry.header().entry_type() == EntryType::GNUSparse {
        return Ok(true);
    }

    let mut records = entry.pax_extensions()?.into_iter().flatten().flatten();
    Ok(records.any(|record| record.key_bytes().starts_with(b"GNU.sparse.")))
}

/// The path with nothing but plain names in it.
fn confined(path: &Path) -> Result<PathBuf, Error> {
    if path.as_os_str().len() > NAME_BYTES {
        return Err(Error::Damaged(format!("a name is longer than {NAME_BYTES} bytes")));
    }

    let mut names = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => names.push(name),
            Component::CurDir => {}
            Component::ParentDir | Component::RootDir | Component::Prefix(_) => {
                return Err(Error::Outside(path.into()));
            }
        }
    }
    Ok(names)
}
