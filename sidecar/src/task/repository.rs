//! The repository that a task works in: its files as a tree, and their difference from where the task began.
//!
//! Snapshots go through an index of their own, so what the agent has staged stays as it is.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use ptyard_protocol::link::Destination;
use ptyard_protocol::task::Changes;
use ptyard_records::Snapshot;

use super::git::{Git, GitError};
use crate::disk;
use crate::numstat::count_changes;

/// Beside the repository's own index, since a split index is found by a relative path.
const INDEX: &str = "ptyard-task-index";
const IDENTITY: [&str; 4] = ["-c", "user.name=ptyard", "-c", "user.email=ptyard@localhost"];

#[derive(Debug, thiserror::Error)]
pub enum RepositoryError {
    #[error(transparent)]
    Git(#[from] GitError),
    #[error("cannot {0}: {1}")]
    Disk(&'static str, #[source] io::Error),
}

#[derive(Clone)]
pub struct Repository {
    /// It runs at the top of the work tree.
    pub git: Git,
    git_directory: PathBuf,
}

impl Repository {
    /// The one that holds `git`'s directory.
    pub async fn find(git: Git) -> Result<Self, GitError> {
        let directory = git.run(&["rev-parse", "--show-toplevel"]).await?.into();
        let git_directory = git.run(&["rev-parse", "--absolute-git-dir"]).await?.into();
        Ok(Self { git: Git { directory, ..git }, git_directory })
    }

    pub async fn head(&self) -> Result<Option<String>, GitError> {
        self.git.ask(&["rev-parse", "--verify", "--quiet", "HEAD"]).await
    }

    /// With no commit, the empty tree.
    pub async fn tree_of(&self, commit: Option<&str>) -> Result<String, GitError> {
        match commit {
            Some(commit) => self.git.run(&["rev-parse", &format!("{commit}^{{tree}}")]).await,
            None => self.git.run(&["mktree"]).await,
        }
    }

    /// The commit that a branch is at on the server, if it is there.
    pub async fn tip(&self, of: &Destination) -> Result<Option<String>, GitError> {
        let reference = of.reference();
        let listed = self.git.run(&["ls-remote", "--", &of.url, &reference]).await?;

        // The pattern also matches longer names that end in it.
        let mut references = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(references.find(|(_, name)| *name == reference).map(|(commit, _)| commit.into()))
    }

    /// Fetches a branch, and gives its commit.
    pub async fn fetch(&self, from: &Destination) -> Result<String, GitError> {
        self.git.run(&["fetch", "--quiet", "--no-tags", "--", &from.url, &from.reference()]).await?;
        self.git.run(&["rev-parse", "FETCH_HEAD"]).await
    }

    /// For a command that makes a commit. It has ptyard's name only where git's configuration has none.
    pub async fn commit_with(&self, arguments: &[&str]) -> Result<String, GitError> {
        let own_identity = self.git.ask(&["-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"]).await?;
        let identity: &[&str] = if own_identity.is_some() { &[] } else { &IDENTITY };
        self.git.run(&[identity, arguments].concat()).await
    }

    /// A merge that fails changes nothing.
    pub async fn merge_if_possible(&self, commit: &str) -> Result<(), GitError> {
        // The agent has left one of its own unfinished, which an abort would throw away.
        if self.git.ask(&["rev-parse", "--verify", "--quiet", "MERGE_HEAD"]).await?.is_some() {
            return Ok(());
        }
        if self.commit_with(&["merge", "--ff", "--no-edit", "--no-verify", "--quiet", commit]).await.is_err() {
            self.git.ask(&["merge", "--abort"]).await?;
        }
        Ok(())
    }

    /// Every file that `git add --all` would take.
    pub async fn snapshot(&self) -> Result<Snapshot, RepositoryError> {
        let git_directory = self.git_directory.clone();
        let copied = disk::run(move || copy_index(&git_directory)).await;
        copied.map_err(|error| RepositoryError::Disk("copy git's index", error))?;

        self.git.output(self.with_index(&["add", "--all"])).await?;
        let tree = self.git.text(self.with_index(&["write-tree"])).await?;

        // All else has just been added, so only a submodule can still differ.
        let differing = ["diff-files", "--raw", "--ignore-submodules=none"];
        let differing = self.git.text(self.with_index(&differing)).await?;
        let submodule = differing.lines().find_map(|line| line.strip_prefix(":160000 ")?.split_once('\t'));

        Ok(Snapshot { tree, head: self.head().await?, submodule: submodule.map(|(_, path)| path.into()) })
    }

    fn with_index(&self, arguments: &[&str]) -> Command {
        let mut command = self.git.command(arguments);
        command.env("GIT_INDEX_FILE", self.git_directory.join(INDEX));
        command
    }

    /// Removes the files that the later tree has and the earlier one lacks, and counts them.
    pub async fn remove_additions(&self, earlier: &str, later: &str) -> Result<usize, RepositoryError> {
        let added = ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", earlier, later];
        let names = self.git.output(self.git.command(&added)).await?;

        let top = self.git.directory.clone();
        Ok(disk::run(move || {
            let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
            // What cannot be removed shows in the next snapshot.
            names.filter(|name| fs::remove_file(top.join(OsStr::from_bytes(name))).is_ok()).count()
        })
        .await)
    }

    /// A repository that is new in `tree` and that `.gitmodules` does not name. A clone would have none of its files.
    pub async fn undeclared_submodule(&self, base: &str, tree: &str) -> Result<Option<String>, GitError> {
        let changed = self.git.run(&["diff-tree", "-r", "-z", "--raw", "--diff-filter=AT", base, tree]).await?;
        let fields: Vec<&str> = changed.split('\0').collect();
        let is_repository = |entry: &&[&str]| entry[0].split(' ').nth(1) == Some("160000");
        let added: Vec<&str> = fields.chunks_exact(2).filter(is_repository).map(|entry| entry[1]).collect();
        if added.is_empty() {
            return Ok(None);
        }

        let file = format!("{tree}:.gitmodules");
        let settings = self.git.ask(&["config", "-z", "--blob", &file, "--get-regexp", r"\.path$"]).await?;
        let settings = settings.unwrap_or_default();
        let declared: Vec<&str> = settings.split('\0').filter_map(|it| Some(it.split_once('\n')?.1)).collect();
        Ok(added.into_iter().find(|path| !declared.contains(path)).map(String::from))
    }

    /// Has git ignore those of these directories that are inside the repository, as the other sources may be.
    pub async fn ignore(&self, directories: impl Iterator<Item = PathBuf>) -> Result<(), RepositoryError> {
        let mut patterns = String::new();
        for directory in directories {
            if let Ok(inside) = directory.strip_prefix(&self.git.directory)
                && !inside.as_os_str().is_empty()
            {
                patterns += &format!("\n/{}/\n", literal_pattern(&inside.to_string_lossy()));
            }
        }
        if patterns.is_empty() {
            return Ok(());
        }

        let folder = self.git_directory.join("info");
        let append = move || {
            fs::create_dir_all(&folder)?;
            fs::File::options().append(true).create(true).open(folder.join("exclude"))?.write_all(patterns.as_bytes())
        };
        disk::run(append).await.map_err(|error| RepositoryError::Disk("write git's info/exclude", error))
    }

    pub async fn changes(&self, base: &str, tree: &str) -> Result<Changes, GitError> {
        Ok(count_changes(&self.git.run(&["diff-tree", "-r", "--find-renames", "--numstat", base, tree]).await?))
    }

    /// Writes a patch that `git apply` takes.
    pub async fn write_patch(&self, base: &str, tree: &str, path: &Path) -> Result<(), GitError> {
        let output = format!("--output={}", path.display());
        self.git.run(&["diff-tree", "--patch", "--binary", "--find-renames", &output, base, tree]).await?;
        Ok(())
    }
}

/// The copy keeps the index's time, by which git knows which files it must read again.
fn copy_index(git_directory: &Path) -> io::Result<()> {
    let original = git_directory.join("index");
    let copy = git_directory.join(INDEX);
    // A git that was killed leaves its lock.
    let _ = fs::remove_file(copy.with_extension("lock"));
    let _ = fs::remove_file(&copy);

    if !original.try_exists()? {
        return Ok(());
    }
    let modified = original.metadata()?.modified()?;
    fs::copy(original, &copy)?;
    fs::File::open(copy)?.set_modified(modified)
}

fn literal_pattern(path: &str) -> String {
    ["\\", "*", "?", "["].into_iter().fold(path.into(), |text, special| text.replace(special, &format!("\\{special}")))
}
