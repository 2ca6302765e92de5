//! The variables that a new process gets, and the shell that they name.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use rustix::fs::Access;

/// For variables that neither the request, the workspace nor the container sets.
const DEFAULTS: [(&str, &str); 2] =
    [("LANG", "C.UTF-8"), ("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")];

/// The variables to set on top of the container's. A later one replaces an earlier one.
pub struct Environment(Vec<(String, String)>);

impl Environment {
    pub fn new(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(variables.into_iter().collect())
    }

    /// The value that the process would see. It is empty if there is none.
    pub fn get(&self, name: &str) -> OsString {
        let default = DEFAULTS.iter().find(|(key, _)| *key == name).map(|(_, value)| *value);
        self.get_or(name, default.unwrap_or_default())
    }

    pub fn get_or(&self, name: &str, default: &str) -> OsString {
        match self.0.iter().rfind(|(key, _)| key == name) {
            Some((_, value)) => value.into(),
            None => std::env::var_os(name).unwrap_or_else(|| default.into()),
        }
    }

    pub fn apply(&self, command: &mut Command) {
        command.envs(self.0.iter().cloned());
        for (name, _) in DEFAULTS {
            command.env(name, self.get(name));
        }
    }

    /// It blocks for as long as the volume does.
    pub fn find_shell(&self) -> Option<PathBuf> {
        let candidates = [self.get("SHELL"), "bash".into(), "sh".into(), "/bin/sh".into()];
        candidates.iter().find_map(|name| self.find_program(name))
    }

    /// The same for any program on the `PATH`.
    pub fn find_program(&self, name: &OsStr) -> Option<PathBuf> {
        // Joining an absolute name gives that name.
        let search_path = self.get("PATH");
        let folders = std::env::split_paths(&search_path).chain([PathBuf::from("/")]);
        let mut files = folders.map(|folder| folder.join(name));
        files.find(|file| file.is_file() && rustix::fs::access(file, Access::EXEC_OK).is_ok())
    }
}
