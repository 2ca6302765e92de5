//! Lets opencode read `AGENTS.md` or `CLAUDE.md` while a repository's configuration and plugins are turned off.
//!
//! opencode then reads only instructions with absolute paths, and one list serves all its conversations. But it loads
//! its configuration anew for each directory, and replaces `{file:PATH}` with that file's text as it does. So the list
//! refers to small files, which we point at a directory just before opencode first hears of it.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// How many directories are searched, from the conversation's own upwards.
const LEVELS: usize = 8;

#[derive(Clone)]
pub struct Instructions {
    workspace: PathBuf,
    folder: PathBuf,
}

impl Instructions {
    pub fn new(workspace: &Path, run: &Path) -> Self {
        Self { workspace: workspace.into(), folder: run.join("instructions") }
    }

    fn pointer(&self, level: usize) -> PathBuf {
        self.folder.join(level.to_string())
    }

    /// The entries for opencode's `instructions`, outermost first.
    pub fn entries(&self) -> Vec<String> {
        (0..LEVELS).rev().map(|level| format!("{{file:{}}}", self.pointer(level).display())).collect()
    }

    pub fn point_at(&self, directory: &Path) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut directories = directory.ancestors().filter(|ancestor| ancestor.starts_with(&self.workspace));
        for level in 0..LEVELS {
            let directory = directories.next().unwrap_or(&self.workspace);
            // One is often a copy of the other. The glob also finds a file that is written later.
            let name = if directory.join("AGENTS.md").exists() { "AGENTS.md" } else { "{AGENTS,CLAUDE}.md" };
            fs::write(self.pointer(level), directory.join(name).as_os_str().as_encoded_bytes())?;
        }
        Ok(())
    }
}
