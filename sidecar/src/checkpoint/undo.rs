//! Reverses one turn in the workspace. The whole plan is made first, so a conflict changes nothing.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ptyard_records::{ObjectId, TreePair};

use super::error::Error;
use super::git::{self, Git};
use super::reversal::{self, Action, Blob, Steps};
use super::store::Store;
use super::survey::{Found, Inspector};
use super::{diff, notice, snapshot};
use crate::disk::{self, blocking};

#[derive(Default)]
pub struct Plan {
    pub steps: Steps,
    pub conflicts: Vec<Vec<u8>>,
}

/// The store's index must be up to date.
pub async fn plan(store: &mut Store, turn: &TreePair) -> Result<Plan, Error> {
    let changes = diff::paths(&store.host, &turn.before, &turn.after).await?;
    let now = tree_with_ignored(store, changes.keys().cloned().collect()).await?;
    let later = diff::paths(&store.host, &turn.after, &now).await?;

    let mut plan = Plan::default();
    for (path, change) in changes {
        let now = later.get(&path).map_or(&change.new, |later| &later.new);
        match reversal::action(&change, now.as_ref()) {
            Action::Keep => {}
            Action::Delete => drop(plan.steps.insert(path, None)),
            Action::Write(blob) => drop(plan.steps.insert(path, Some(blob))),
            Action::Conflict => plan.conflicts.push(path),
            Action::Merge { mode, now, after, before } => match merge(store, [&now, &after, &before]).await? {
                Some(id) if id == now && Some(mode) == later[&path].new.as_ref().map(|blob| blob.mode) => {}
                Some(id) => drop(plan.steps.insert(path, Some(Blob { mode, id }))),
                None => plan.conflicts.push(path),
            },
        }
    }

    let workspace = store.host.paths.workspace.clone();
    Ok(disk::run(move || with_obstacles(&workspace, plan)).await)
}

/// Carries out a plan's steps. Each file that is replaced or deleted is in the store.
pub async fn apply(store: &mut Store, steps: Steps) -> Result<(), Error> {
    let (rules, mut others): (Steps, Steps) =
        steps.into_iter().partition(|(path, _)| relative(path).ends_with(".gitignore"));

    // What the restored rules ignore stays. A file that the turn revealed and also replaced is known by nothing else.
    if !rules.is_empty() {
        check_out(store, rules).await?;
        for path in snapshot::survey(store).await?.newly_ignored {
            if others.get(&path) == Some(&None) {
                others.remove(&path);
            }
        }
    }
    check_out(store, others).await
}

/// The workspace as it is, with those of `paths` that have become ignored. Left out, they would pass for deleted.
async fn tree_with_ignored(store: &mut Store, mut paths: Vec<Vec<u8>>) -> Result<ObjectId, Error> {
    let mut inspector = Inspector::new(&store.host.paths.workspace);
    let present = disk::run(move || {
        paths.retain(|path| matches!(inspector.inspect(path), Found::File { .. }));
        paths
    });

    store.add(&present.await).await?;
    store.write_tree().await
}

/// Applies the change from the second blob to the third onto the first. Nothing if they conflict.
async fn merge(store: &mut Store, blobs: [&ObjectId; 3]) -> Result<Option<ObjectId>, Error> {
    let scratch = store.clear_scratch().await?;
    let in_scratch = || Git::objects(&store.host).within(&scratch);

    let mut files = Vec::new();
    for blob in blobs {
        let name = in_scratch().args(["unpack-file", blob.as_str()]).run().await?;
        files.push(scratch.join(relative(name.trim_ascii())));
    }

    // It exits with the number of conflicts, up to 127.
    match in_scratch().args(["merge-file"]).args(&files).run().await {
        Err(Error::Git { exit, message }) if exit.code <= 127 || message.contains("binary") => return Ok(None),
        merged => merged?,
    };
    let id = in_scratch().args(["hash-object", "-w", "--no-filters"]).args(&files[..1]).run().await?;
    git::object_id(&id).map(Some)
}

/// Adds to the conflicts each file whose place is taken by something that the store lacks or the plan leaves.
fn with_obstacles(workspace: &Path, mut plan: Plan) -> Plan {
    let deleted: BTreeSet<PathBuf> =
        plan.steps.iter().filter(|(_, blob)| blob.is_none()).map(|(path, _)| workspace.join(relative(path))).collect();
    let mut inspector = Inspector::new(workspace);

    for (path, _) in plan.steps.iter().filter(|(_, blob)| blob.is_some()) {
        let is_replaced = matches!(inspector.inspect(path), Found::File { .. });
        if !is_replaced && !is_free(workspace, relative(path), &deleted) {
            plan.conflicts.push(path.clone());
        }
    }
    plan.conflicts.sort();
    plan
}

/// Whether a new file can be made at `path` once `deleted` have gone.
fn is_free(workspace: &Path, path: &Path, deleted: &BTreeSet<PathBuf>) -> bool {
    let mut place = workspace.to_owned();
    for component in path.components() {
        place.push(component);
        match fs::symlink_metadata(&place) {
            Ok(metadata) if metadata.is_dir() => {}
            Ok(_) => return deleted.contains(&place),
            Err(error) => return error.kind() == io::ErrorKind::NotFound,
        }
    }
    is_emptied(place, deleted).unwrap_or(false)
}

fn is_emptied(directory: PathBuf, deleted: &BTreeSet<PathBuf>) -> io::Result<bool> {
    let mut pending = vec![directory];
    while let Some(directory) = pending.pop() {
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                pending.push(entry.path());
            } else if !deleted.contains(&entry.path()) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// git refuses, before it writes anything, if one of the files has changed since the index took it in.
async fn check_out(store: &mut Store, steps: Steps) -> Result<(), Error> {
    let from = store.write_tree().await?;
    let to = store.tree_with_steps(&from, &steps).await?;

    let workspace = store.host.paths.workspace.clone();
    let (steps, permissions) = disk::run({
        let workspace = workspace.clone();
        move || {
            let permissions = read_permissions(&workspace, &steps);
            (steps, permissions)
        }
    })
    .await;
    let written = store.git().args(["read-tree", "-m", "-u", from.as_str(), to.as_str()]).run().await;

    let checked = blocking(move || {
        restore_permissions(permissions);
        check_deleted(&workspace, &steps)
    });
    let checked = checked.await;
    written?;
    Ok(checked?)
}

/// The permissions that replaced files are to keep. git knows only whether a file is executable, and would make a
/// private one readable by all.
fn read_permissions(workspace: &Path, steps: &Steps) -> Vec<(PathBuf, u32)> {
    let mut permissions = Vec::new();
    for (path, blob) in steps {
        let file = workspace.join(relative(path));
        if let Some(blob) = blob.as_ref().filter(|blob| blob.is_file())
            && let Ok(metadata) = fs::symlink_metadata(&file)
            && metadata.is_file()
        {
            let bits = metadata.permissions().mode() & 0o777;
            let bits = match (bits & 0o100 != 0, blob.mode & 0o100 != 0) {
                (false, true) => bits | (bits & 0o444) >> 2,
                (true, false) => bits & !0o111,
                _ => bits,
            };
            permissions.push((file, bits));
        }
    }
    permissions
}

fn restore_permissions(permissions: Vec<(PathBuf, u32)>) {
    for (file, bits) in permissions {
        // It fails where git could not write the file, which git reports.
        let _ = fs::set_permissions(file, Permissions::from_mode(bits));
    }
}

/// git only warns where it cannot delete a file.
fn check_deleted(workspace: &Path, steps: &Steps) -> io::Result<()> {
    let mut inspector = Inspector::new(workspace);
    let deleted = steps.iter().filter(|(_, blob)| blob.is_none()).map(|(path, _)| path);
    let left: Vec<&Vec<u8>> = deleted.filter(|path| matches!(inspector.inspect(path), Found::File { .. })).collect();
    if left.is_empty() {
        return Ok(());
    }
    Err(io::Error::other(format!("cannot delete {}", notice::names(&left))))
}

fn relative(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path))
}
