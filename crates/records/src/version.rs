//! The version that every file carries: as a member of a `.json` file, and as the first line of an `.ndjson` file.

use serde::{Deserialize, Serialize};

use crate::error::Error;

/// The version of every format on the volume.
pub const VERSION: u32 = 1;

/// A JSON object with `version` as its first member.
#[derive(Serialize, Deserialize)]
pub(crate) struct Versioned<T> {
    pub version: u32,
    #[serde(flatten)]
    pub value: T,
}

/// The first line of a file of JSON lines.
pub(crate) fn header() -> String {
    format!("{{\"version\":{VERSION}}}\n")
}

/// Fails unless this JSON object has a version that this release can read.
pub(crate) fn check(json: &[u8]) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct OtherMembers {}

    let object: Versioned<OtherMembers> = serde_json::from_slice(json)?;
    match object.version {
        VERSION => Ok(()),
        found => Err(Error::UnknownVersion { found, supported: VERSION }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_by_name() {
        let error = check(br#"{"version":2,"other":true}"#).unwrap_err();

        assert_eq!(error.to_string(), "it has format version 2, and this release reads 1");
    }

    #[test]
    fn an_object_with_no_version_is_refused() {
        assert!(matches!(check(b"{}"), Err(Error::Json(_))));
    }
}
