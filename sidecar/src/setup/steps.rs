//! One try at preparing the volume. Each step is recorded once it has succeeded, and later tries skip it.

use std::process::Command;

use ptyard_protocol::link::Provision;
use ptyard_records::{Document, SetupRecord};

use super::error::SetupError;
use super::runner::Runner;
use super::{credentials, git, pool};
use crate::disk::blocking;
use crate::paths::Paths;

/// Does what `provision` asks and the volume does not have yet. It may be dropped at any point.
pub async fn run(paths: &Paths, runner: &Runner, provision: &Provision) -> Result<(), SetupError> {
    let record = match SetupRecord::load(&paths.state) {
        Err(error) if error.is_not_found() => SetupRecord::default(),
        loaded => loaded?,
    };
    let mut steps = Steps { paths, runner, provision, record };

    pool::delete_discarded(paths).await;
    steps.mark_pooled().await?;
    steps.clone_sources().await?;
    steps.run_script().await
}

struct Steps<'a> {
    paths: &'a Paths,
    runner: &'a Runner,
    provision: &'a Provision,
    record: SetupRecord,
}

impl Steps<'_> {
    async fn mark_pooled(&mut self) -> Result<(), SetupError> {
        if !self.provision.pool {
            return Ok(());
        }
        self.record.pooled = Some(self.provision.sources_digest.clone());
        self.save().await
    }

    async fn clone_sources(&mut self) -> Result<(), SetupError> {
        for (index, source) in self.provision.sources.iter().enumerate() {
            // Written at every boot: the repository's configuration includes this file, which lives in memory.
            let config = credentials::write_config(self.paths, source);
            if self.record.cloned.contains(&source.path) {
                continue;
            }

            self.runner.note(&format!("cloning into {:?}", source.path));
            let cloned = match config {
                Ok(config) => git::clone(self.runner, &self.paths.workspace, source, config.as_deref()).await,
                Err(error) => Err(error.into()),
            };
            cloned.map_err(|source| SetupError::Clone { index, source })?;

            self.record.cloned.push(source.path.clone());
            self.save().await?;
        }
        Ok(())
    }

    async fn run_script(&mut self) -> Result<(), SetupError> {
        let Some(script) = &self.provision.script else { return Ok(()) };
        if self.record.scripts.contains(&self.provision.script_digest) {
            return Ok(());
        }

        self.runner.note("running the setup script");
        let mut command = Command::new("sh");
        command.args(["-e", "-c", script]).current_dir(&self.paths.workspace);
        self.runner.run(command).await.map_err(SetupError::Script)?;

        self.record.add_script(self.provision.script_digest.clone());
        self.save().await?;
        self.runner.note("the setup script succeeded");
        Ok(())
    }

    async fn save(&self) -> Result<(), SetupError> {
        let record = self.record.clone();
        let state = self.paths.state.clone();
        Ok(blocking(move || record.save(&state)).await?)
    }
}
