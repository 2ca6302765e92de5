//! The line of JSON that begins each file of a session's output.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::version::{self, VERSION, Versioned};

/// No header is longer than this.
const LONGEST: u64 = 256;

/// A file whose header has been read.
pub struct Opened<T> {
    pub file: File,
    pub header: T,
    /// Where the content begins in the file.
    pub content_at: u64,
    pub content_length: u64,
}

pub fn encode(header: &impl Serialize) -> Result<Vec<u8>, Error> {
    let mut line = serde_json::to_vec(&Versioned { version: VERSION, value: header })?;
    line.push(b'\n');
    Ok(line)
}

/// `None` if there is no such file, or if its header was never written whole.
pub fn open<T: DeserializeOwned>(path: &Path) -> Result<Option<Opened<T>>, Error> {
    let file = match open_regular(path) {
        Ok(file) => file,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error.into()),
    };

    let mut line = Vec::new();
    let content_at = BufReader::new((&file).take(LONGEST)).read_until(b'\n', &mut line)? as u64;
    if !line.ends_with(b"\n") && content_at < LONGEST {
        return Ok(None);
    }

    version::check(&line)?;
    let header = serde_json::from_slice::<Versioned<T>>(&line)?.value;
    let content_length = file.metadata()?.len().saturating_sub(content_at);
    Ok(Some(Opened { file, header, content_at, content_length }))
}

/// Opening a pipe could wait for ever.
fn open_regular(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::open(path)
}
