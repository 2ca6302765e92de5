//! An archive's bytes, with two checks that the tar library lacks. It reads a name of any length into memory, and it
//! takes input that stops between two entries for a whole archive.

use std::cell::{Cell, RefCell};
use std::io::{self, Read};

use crate::error::Error;

/// The most that may come before an entry's contents: its header, long names and extended attributes.
const HEADER_BYTES: u64 = 1024 * 1024;

/// The library reads through a shared reference, so that the caller can still reach this.
pub(crate) struct Source<'a> {
    input: RefCell<&'a mut dyn Read>,
    allowance: Cell<u64>,
    has_run_out: Cell<bool>,
    failure: RefCell<Option<io::Error>>,
}

impl<'a> Source<'a> {
    pub fn new(input: &'a mut dyn Read) -> Self {
        Self { input: input.into(), allowance: HEADER_BYTES.into(), has_run_out: false.into(), failure: None.into() }
    }

    pub fn expect_header(&self) {
        self.allowance.set(HEADER_BYTES);
    }

    pub fn expect_contents(&self) {
        self.allowance.set(u64::MAX);
    }

    /// Fails if the input has ended. A whole archive has an end marker before that.
    pub fn check_not_cut_short(&self) -> Result<(), Error> {
        if self.has_run_out.get() { Err(Error::Damaged("it stops before its end".into())) } else { Ok(()) }
    }

    /// Tells a failure of the input from a fault in what it holds.
    pub fn explain(&self, error: io::Error) -> Error {
        match self.failure.take() {
            Some(failure) => Error::Transfer(failure),
            // After a colon, the library quotes the archive's bytes.
            None => Error::Damaged(error.to_string().chars().take_while(|letter| *letter != ':').take(200).collect()),
        }
    }
}

impl Read for &Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.borrow_mut().read(buffer).map_err(|failure| {
            self.failure.replace(Some(failure));
            io::Error::other("the input failed")
        })?;
        if count == 0 && !buffer.is_empty() {
            self.has_run_out.set(true);
        }

        let Some(allowance) = self.allowance.get().checked_sub(count as u64) else {
            return Err(io::Error::other(format!("an entry has more than {HEADER_BYTES} bytes of headers")));
        };
        self.allowance.set(allowance);
        Ok(count)
    }
}
