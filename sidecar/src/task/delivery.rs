//! Commits the tree that has passed, and pushes that commit. Either may be repeated by a later boot.

use std::time::Duration;

use ptyard_protocol::link::{CommitOrder, Committed, DeliveryError, Destination};
use ptyard_records::Snapshot;
use tokio::time::sleep;

use super::git::GitError;
use super::repository::Repository;

/// The seconds before each further try at a server that does not answer.
const PAUSES: [u64; 9] = [1, 2, 4, 8, 15, 30, 60, 60, 60];
/// How often a server that denies access is asked again. A broker that has just started does so for a moment.
const TRIES_WHEN_DENIED: usize = 3;
const DENIALS: [&str; 6] =
    ["error: 403", "error: 401", "Authentication failed", "could not read Username", "Permission denied", "not found"];
const BROKEN_TRANSFER: [&str; 3] = ["RPC failed", "hung up", "unable to access"];

#[derive(Debug, thiserror::Error)]
pub enum Undelivered {
    #[error("the tree that passed is not on record")]
    NoTree,
    #[error("the nested repository {0:?} has files that a commit of the outer one cannot hold")]
    Submodule(String),
    #[error(
        "the branch {0} has commits that the task's work does not follow, and it is never overwritten; retry with a prompt to merge them, or with another deliver.branch"
    )]
    Diverged(String),
    #[error(transparent)]
    Git(#[from] GitError),
}

impl Undelivered {
    pub fn report(&self) -> DeliveryError {
        match (self, self.git_failure().map(classify)) {
            (Self::Diverged(_), _) | (_, Some(Failure::Denied)) => {
                DeliveryError { is_rejection: true, message: self.to_string() }
            }
            (_, Some(Failure::Rejected(cause))) => DeliveryError { is_rejection: true, message: cause },
            (_, Some(Failure::Local)) => {
                let message = "the repository's pre-push hook failed, or a submodule's commit is on no server".into();
                DeliveryError { is_rejection: false, message }
            }
            _ => DeliveryError { is_rejection: false, message: self.to_string() },
        }
    }

    /// All that git and the server have said.
    pub fn transcript(&self) -> &str {
        match self.git_failure() {
            Some(GitError::Failed(finished)) => &finished.stderr,
            _ => "",
        }
    }

    fn git_failure(&self) -> Option<&GitError> {
        match self {
            Self::Git(error) => Some(error),
            _ => None,
        }
    }
}

#[derive(Debug, PartialEq)]
enum Failure {
    /// With git's summary for the ref.
    Rejected(String),
    Denied,
    /// git did not begin to send, as when a pre-push hook fails.
    Local,
    Other,
}

fn classify(error: &GitError) -> Failure {
    let GitError::Failed(finished) = error else { return Failure::Other };

    // With --porcelain, a ref that was not updated has the line: `!`, the refspec and a summary, with tabs between.
    let stdout = String::from_utf8_lossy(&finished.stdout);
    let summary = stdout.lines().find_map(|line| line.strip_prefix("!\t")?.split_once('\t'));
    let has_said = |words: &[&str]| words.iter().any(|word| finished.stderr.contains(word));
    match summary {
        Some((_, summary)) if summary.contains("rejected]") => Failure::Rejected(summary.into()),
        None if has_said(&["failed to push some refs"]) && !has_said(&BROKEN_TRANSFER) => Failure::Local,
        _ if has_said(&DENIALS) => Failure::Denied,
        _ => Failure::Other,
    }
}

/// The agent's own commits come before it, and if they hold the whole tree, none is added.
pub async fn commit(repository: &Repository, order: &CommitOrder, passed: Snapshot) -> Result<Committed, Undelivered> {
    if let Some(submodule) = passed.submodule {
        return Err(Undelivered::Submodule(submodule));
    }

    let destination = &order.destination;
    let onto = with_retries(repository, || repository.tip(destination)).await?;
    let mut parents = Vec::from_iter(passed.head.clone());
    if let Some(tip) = &onto
        && !follows(repository, passed.head.as_deref(), tip).await?
    {
        if onto != order.pushed_before {
            return Err(Undelivered::Diverged(destination.branch.clone()));
        }
        with_retries(repository, || repository.fetch(destination)).await?;
        parents.push(tip.clone());
    }

    let commit = match parents.as_slice() {
        [only] if repository.tree_of(Some(only)).await? == passed.tree => only.clone(),
        _ => commit_tree(repository, &passed.tree, &parents, &order.message).await?,
    };

    // A retry then goes on from this commit. If someone has moved HEAD meanwhile, it stays where they put it.
    let head = passed.head.unwrap_or_default();
    if commit != head && repository.git.ask(&["update-ref", "HEAD", &commit, &head]).await?.is_some() {
        repository.git.ask(&["reset", "--quiet"]).await?;
    }
    Ok(Committed { branch: destination.branch.clone(), commit, onto })
}

/// A commit that the repository lacks is no ancestor.
async fn follows(repository: &Repository, head: Option<&str>, ancestor: &str) -> Result<bool, GitError> {
    let Some(head) = head else { return Ok(false) };
    Ok(repository.git.ask(&["merge-base", "--is-ancestor", ancestor, head]).await?.is_some())
}

async fn commit_tree(
    repository: &Repository,
    tree: &str,
    parents: &[String],
    message: &str,
) -> Result<String, GitError> {
    let mut arguments = vec!["commit-tree", tree, "-m", message];
    for parent in parents {
        arguments.extend(["-p", parent]);
    }
    repository.commit_with(&arguments).await
}

pub async fn push(repository: &Repository, destination: &Destination, commit: &str) -> Result<(), Undelivered> {
    Ok(with_retries(repository, || push_once(repository, destination, commit)).await?)
}

async fn push_once(repository: &Repository, destination: &Destination, commit: &str) -> Result<(), GitError> {
    let refspec = format!("{commit}:{}", destination.reference());
    let options = ["push", "--porcelain", "--no-follow-tags", "--recurse-submodules=check", "--"];
    let Err(error) = repository.git.run(&[&options[..], &[&destination.url, &refspec]].concat()).await else {
        return Ok(());
    };

    // The server may have taken it, from this boot or an earlier one, and only its answer was lost.
    match repository.tip(destination).await {
        Ok(Some(tip)) if tip == commit => Ok(()),
        _ => Err(error),
    }
}

async fn with_retries<T, F: Future<Output = Result<T, GitError>>>(
    repository: &Repository,
    call: impl Fn() -> F,
) -> Result<T, GitError> {
    let mut failures = 0;
    loop {
        let error = match call().await {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };

        let tries = match classify(&error) {
            Failure::Rejected(_) | Failure::Local => 0,
            Failure::Denied => TRIES_WHEN_DENIED,
            Failure::Other => PAUSES.len(),
        };
        if failures >= tries {
            return Err(error);
        }
        let pause = sleep(Duration::from_secs(PAUSES[failures]));
        if repository.git.stop.run_until_cancelled(pause).await.is_none() {
            return Err(error);
        }
        failures += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::{Exit, Finished};

    #[test]
    fn only_a_refusal_is_final() {
        let hook = "[remote rejected] (pre-receive hook declined)";
        let cases = [
            (format!("To x\n!\ta:refs/heads/b\t{hook}\nDone"), "", Failure::Rejected(hook.into())),
            ("!\ta:b\t[rejected] (fetch first)".into(), "", Failure::Rejected("[rejected] (fetch first)".into())),
            ("!\ta:b\t[remote failure] (remote failed to report status)".into(), "", Failure::Other),
            (String::new(), "fatal: unable to access 'x': The requested URL returned error: 403", Failure::Denied),
            (String::new(), "npx: not found\nerror: failed to push some refs to 'x'", Failure::Local),
            (String::new(), "error: RPC failed; HTTP 502\nerror: failed to push some refs to 'x'", Failure::Other),
            (String::new(), "fatal: unable to access 'x': The requested URL returned error: 503", Failure::Other),
        ];

        for (stdout, stderr, expected) in cases {
            let finished =
                Finished { exit: Exit { code: 1, signal: None }, stdout: stdout.into(), stderr: stderr.into() };
            assert_eq!(classify(&GitError::Failed(finished)), expected);
        }
    }
}
