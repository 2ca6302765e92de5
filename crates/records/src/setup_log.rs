//! `setup-log.json`: the end of what git and the setup script printed, so that a later pod can still show it.

use serde::{Deserialize, Serialize};

use crate::document::Document;
use crate::layout;

/// The setup's log, as of the end of its last try.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SetupLog {
    /// Whose log it is. A Workspace that adopts the volume does not get it.
    pub workspace_uid: String,
    pub text: String,
}

impl Document for SetupLog {
    const FILE_NAME: &'static str = layout::SETUP_LOG_FILE;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_1_fixture_opens_whole() {
        let fixture = include_bytes!("../fixtures/setup-log-v1/setup-log.json");

        let log = SetupLog::decode(fixture).unwrap();

        assert_eq!(log.text, "[ptyard] running the setup script\nready\n");
        assert_eq!(log.encode().unwrap(), fixture);
    }
}
