//! Carries out what the agent's [`Profile`] asks for before it starts: its files, arguments and variables.

use std::process::Command;
use std::{fs, io};

use ptyard_acp::Failure;
use ptyard_acp::profile::{Profile, Start};
use ptyard_protocol::layout;
use ptyard_protocol::link::AgentSettings;

use crate::disk::blocking;
use crate::host::Host;

/// For a container that sets none.
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Refuses settings that the agent cannot follow, and writes the files that [`prepare`] refers to.
pub async fn prepare_files(host: &Host, settings: &AgentSettings) -> Result<(), Failure> {
    let Start { folders, files, .. } = start(host, settings)?;
    if folders.is_empty() {
        return Ok(());
    }
    let written = blocking(move || -> io::Result<()> {
        folders.iter().try_for_each(fs::create_dir_all)?;
        files.iter().try_for_each(|(path, content)| fs::write(path, content))
    });
    written.await.map_err(|error| Failure::new(format!("cannot write the agent's settings in ~/.ptyard: {error}")))
}

pub fn prepare(command: &mut Command, host: &Host, settings: &AgentSettings) -> Result<(), Failure> {
    let start = start(host, settings)?;
    command.args(start.arguments).envs(start.variables);

    // Last, so that the image's own copy wins.
    if settings.name.is_some() {
        let path = variable(host, "PATH").unwrap_or(DEFAULT_PATH.into());
        command.env("PATH", format!("{path}:{}/bin", layout::AGENT));
    }
    Ok(())
}

pub fn explain_missing_program(settings: &AgentSettings) -> String {
    match &settings.name {
        Some(name) => format!(
            "the image lacks the agent {name}, and this pod was not given it; check the chart's agentImages.{name}, \
             and restart the workspace"
        ),
        None => "the agent's program (spec.agent.command, by default opencode) was not found in the image; with \
                 spec.agent.name, ptyard brings one"
            .into(),
    }
}

fn start(host: &Host, settings: &AgentSettings) -> Result<Start, Failure> {
    let home = host.paths.home.to_string_lossy();
    let start = Profile::of(settings).and_then(|profile| profile.start(settings, &home, &|name| variable(host, name)));
    start.map_err(|unsupported| Failure::new(unsupported.to_string()))
}

fn variable(host: &Host, name: &str) -> Option<String> {
    let ours = host.environment().into_iter().rfind(|(key, _)| key == name);
    ours.map(|(_, value)| value).or_else(|| std::env::var(name).ok())
}
