//! Asks each repository in the workspace, and git for the directories outside any, which files are not ignored.
//!
//! So what is ignored here is what `git status` ignores there, and a tracked file counts whatever the rules say.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use futures::{StreamExt, TryStreamExt, stream};
use memchr::{memchr_iter, memmem, memrchr};
use ptyard_protocol::checkpoint::FILES;

use super::error::Error;
use super::git::{self, FATAL, Git};
use crate::disk;
use crate::host::Host;

/// How many repositories are listed at a time.
const CONCURRENCY: usize = 4;
const LIST: [&str; 5] = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];

/// The files of one repository, or of the workspace outside any.
pub struct Listing {
    /// Its directory within the workspace: empty, or with a slash at its end.
    pub root: Vec<u8>,
    output: Vec<u8>,
}

impl Listing {
    /// Relative to the root. Tracked files are among them even if they are gone, and so are submodules.
    pub fn paths(&self) -> impl Iterator<Item = &[u8]> {
        git::items(&self.output).filter(|path| !path.ends_with(b"/"))
    }

    /// git names an untracked repository with a slash at its end, and does not look into it.
    fn nested_roots(&self) -> impl Iterator<Item = Vec<u8>> {
        memmem::find_iter(&self.output, b"/\0").map(|slash| {
            let start = memrchr(0, &self.output[..slash]).map_or(0, |end| end + 1);
            [&self.root, &self.output[start..=slash]].concat()
        })
    }
}

/// The paths of one listing that have turned out to be directories, from the workspace's top.
#[derive(Default)]
pub struct Directories {
    /// That listing's root.
    pub parent: Vec<u8>,
    pub repositories: BTreeSet<Vec<u8>>,
    /// Submodules with no `.git`, and what has taken a tracked file's place. Only the latter's files were listed.
    pub others: BTreeSet<Vec<u8>>,
}

/// The roots that must be listed too.
pub async fn submodules(host: &Host, directories: Directories) -> Result<Vec<Vec<u8>>, Error> {
    let Directories { parent, mut repositories, others } = directories;

    if !others.is_empty() {
        // Each item is `MODE ID STAGE\tPATH`.
        let git = Git::repository(host, &host.paths.workspace.join(OsStr::from_bytes(&parent)));
        let entries = git.args(["ls-files", "--stage", "-z"]).run().await?;
        let links = git::items(&entries).filter(|entry| entry.starts_with(b"160000 "));
        let names = links.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
        repositories.extend(names.map(|name| [&parent, name].concat()).filter(|path| others.contains(path)));
    }
    Ok(repositories.into_iter().map(|path| [path.as_slice(), b"/"].concat()).collect())
}

/// Lists these roots, and the untracked repositories within them.
pub async fn list(host: &Host, mut roots: Vec<Vec<u8>>) -> Result<Vec<Listing>, Error> {
    let mut listings = Vec::new();
    let mut count = 0;
    while !roots.is_empty() {
        let level = std::mem::take(&mut roots);
        let mut level = stream::iter(level).map(|root| list_one(host, root)).buffer_unordered(CONCURRENCY);
        while let Some(listing) = level.try_next().await? {
            count += memchr_iter(0, &listing.output).count();
            if count > FILES {
                return Err(Error::TooManyFiles);
            }
            roots.extend(listing.nested_roots());
            listings.push(listing);
        }
    }
    Ok(listings)
}

async fn list_one(host: &Host, root: Vec<u8>) -> Result<Listing, Error> {
    let directory = host.paths.workspace.join(OsStr::from_bytes(&root));
    let marker = directory.join(".git");

    if disk::run(move || marker.exists()).await {
        match Git::repository(host, &directory).args(LIST).run().await {
            // A broken repository's files are worth keeping all the more.
            Err(Error::Git { exit, .. }) if exit.code == FATAL => {}
            output => return Ok(Listing { root, output: output? }),
        }
    }

    let output = Git::plain_directory(host, &directory).args(LIST).run().await?;
    Ok(Listing { root, output })
}
