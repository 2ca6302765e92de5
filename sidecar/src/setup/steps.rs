//! One try at preparing the volume. Each step is recorded once it has succeeded, and later tries skip it.
//!
//! A directory that holds another repository than its source names is reported, and left as it is.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use ptyard_protocol::link::{Provision, Source};
use ptyard_records::SetupRecord;
use tokio::time::timeout;

use super::credentials::{self, CredentialsError};
use super::error::SetupError;
use super::git::{self, CloneError, Cloned, Content};
use super::record_file::RecordFile;
use super::runner::Runner;
use super::{pool, repository};
use crate::host::Host;

/// A first try keeps the workspace awake, so it does not wait for ever for a broker that may be a typing mistake.
const BROKER_WAIT: Duration = Duration::from_secs(300);

/// Does what `provision` asks and the volume does not have yet. It may be dropped at any point.
pub async fn run(host: &Host, runner: &Runner, file: &RecordFile, provision: &Provision) -> Result<(), SetupError> {
    // Written at every boot, whatever else fails: the repositories' configuration includes these files, in memory.
    let configs = provision.sources.iter().map(|source| credentials::write_config(&host.paths, source)).collect();

    let record = file.load().await?;
    let mut steps = Steps { host, runner, file, provision, record, differing: Vec::new() };

    pool::delete_discarded(&host.paths).await;
    steps.mark_pooled().await?;
    steps.provide_sources(configs).await?;
    steps.run_script().await
}

/// The file with the git configuration for a source's Secret, if it has one.
type Config = Result<Option<PathBuf>, CredentialsError>;

struct Steps<'a> {
    host: &'a Host,
    runner: &'a Runner,
    file: &'a RecordFile,
    provision: &'a Provision,
    record: SetupRecord,
    /// The paths that hold another repository.
    differing: Vec<String>,
}

impl Steps<'_> {
    /// A mark that outlived the pool would let a later change of sources discard a person's work.
    async fn mark_pooled(&mut self) -> Result<(), SetupError> {
        let pooled = self.provision.pool.then(|| self.provision.sources_digest.clone());
        if self.record.pooled == pooled {
            return Ok(());
        }

        self.record.pooled = pooled;
        Ok(self.file.save(&self.record).await?)
    }

    /// After a source that fails nothing more is cloned, but what is there is still compared.
    async fn provide_sources(&mut self, configs: Vec<Config>) -> Result<(), SetupError> {
        let mut result = Ok(());
        for (index, (source, config)) in self.provision.sources.iter().zip(configs).enumerate() {
            let before = self.record.clone();

            if self.is_there(source).await {
                if let Err(error) = config {
                    self.runner.note(&format!("git has no credentials in {:?}: {error}", source.path));
                }
            } else if result.is_ok() {
                result = self.clone_source(source, config).await.map_err(|source| SetupError::Clone { index, source });
            }

            // Where only a digest is new, a full volume must not fail a setup that has nothing to do.
            if self.record.cloned != before.cloned {
                self.file.save(&self.record).await?;
            } else if self.record != before {
                self.file.save_if_possible(self.record.clone()).await;
            }
        }

        self.host.report_differing_sources(self.differing.clone());
        result
    }

    /// Whether the source needs no clone. One that a person has removed stays removed, unless the source has changed.
    async fn is_there(&mut self, source: &Source) -> bool {
        if !self.record.cloned.contains(&source.path) {
            return false;
        }
        let recorded = self.record.repositories.get(&source.path);
        if recorded == Some(&repository::digest(&source.url)) {
            return true;
        }

        let is_known_to_differ = recorded.is_some();
        let directory = self.directory(source);
        if is_known_to_differ && git::content(&directory).await.is_ok_and(Content::awaits_clone) {
            return false;
        }

        self.compare_remotes(source, &directory).await;
        true
    }

    async fn clone_source(&mut self, source: &Source, config: Config) -> Result<(), CloneError> {
        self.await_broker().await;
        self.runner.note(&format!("cloning into {:?}", source.path));
        match git::clone(self.runner, &self.host.paths.workspace, source, config?.as_deref()).await? {
            Cloned::Now => self.record_repository(source, &source.url),
            Cloned::Earlier => self.compare_remotes(source, &self.directory(source)).await,
        }

        if !self.record.cloned.contains(&source.path) {
            self.record.cloned.push(source.path.clone());
        }
        Ok(())
    }

    /// Asks the repository itself, which a person may have pointed at the source. Any remote will do, as after a fork.
    async fn compare_remotes(&mut self, source: &Source, directory: &Path) {
        let wanted = repository::digest(&source.url);
        let remotes = git::remotes(self.runner, directory).await;
        if remotes.iter().any(|remote| repository::digest(remote) == wanted) {
            return self.record_repository(source, &source.url);
        }

        // Noted, so that it is cloned anew once a person has moved it away.
        if let Some(remote) = remotes.first()
            && !self.record.repositories.contains_key(&source.path)
        {
            self.record_repository(source, remote);
        }
        if self.record.repositories.contains_key(&source.path) {
            self.runner.note(&format!("{:?} holds another repository, and is left as it is", source.path));
            self.differing.push(source.path.clone());
        }
    }

    fn record_repository(&mut self, source: &Source, url: &str) {
        self.record.repositories.insert(source.path.clone(), repository::digest(url));
    }

    fn directory(&self, source: &Source) -> PathBuf {
        self.host.paths.workspace.join(&source.path)
    }

    /// A broker that is applied together with its workspaces starts no sooner than they do, which is no failure.
    async fn await_broker(&self) {
        if let Some(outage) = self.host.broker_outage() {
            self.runner.note(&format!("waiting for the broker: {outage}"));
            let _ = timeout(BROKER_WAIT, self.host.until(|| self.host.broker_outage().is_none().then_some(()))).await;
        }
    }

    async fn run_script(&mut self) -> Result<(), SetupError> {
        let Some(script) = &self.provision.script else { return Ok(()) };
        if self.record.scripts.contains(&self.provision.script_digest) {
            return Ok(());
        }

        self.await_broker().await;
        self.runner.note("running the setup script");
        let mut command = Command::new("sh");
        command.args(["-e", "-c", script]).current_dir(&self.host.paths.workspace);
        self.runner.run(command).await.map_err(SetupError::Script)?;
        self.runner.note("the setup script succeeded");

        self.record.add_script(self.provision.script_digest.clone());
        Ok(self.file.save(&self.record).await?)
    }
}
