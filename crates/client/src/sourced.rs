//! An answer together with where it came from.

use http::HeaderMap;
use ptyard_protocol::archived::Archived;
use ptyard_protocol::header;

/// What a method whose name ends in `_sourced` answers. The plain method of that name answers only the value.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Sourced<T> {
    pub value: T,
    /// `None` if the workspace's pod answered.
    pub archived: Option<Archived>,
    /// Whether a session's last output may be missing, as after a crash.
    pub incomplete: bool,
}

impl Sourced<()> {
    pub(crate) fn from_headers(headers: &HeaderMap) -> Self {
        Self { value: (), archived: Archived::read(headers), incomplete: headers.contains_key(header::INCOMPLETE) }
    }
}

impl<T> Sourced<T> {
    /// Another value from the same source.
    pub fn with<U>(&self, value: U) -> Sourced<U> {
        Sourced { value, archived: self.archived.clone(), incomplete: self.incomplete }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Sourced<U> {
        Sourced { value: change(self.value), archived: self.archived, incomplete: self.incomplete }
    }

    /// Why the answer may be behind, if it may.
    pub fn warning(&self) -> Option<&str> {
        self.archived.as_ref()?.warning()
    }
}
