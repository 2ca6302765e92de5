//! The parts of a Workspace that a running sidecar applies, and how far it has come with the sources and the setup.

use kube::ResourceExt;
use ptyard_api::{Reason, Workspace};
use ptyard_protocol::link::{AgentSettings, Order, Policy, Provision, Settings, SetupPhase};

use crate::digest::digest;
use crate::pod;
use crate::spec::{Resolved, literal_env};
use crate::verdict::Verdict;
use crate::workspace::observed::Observed;

/// Changes when the Workspace's own sources or setup do. Running sidecars hold it, so nothing else may change it.
pub fn revision(workspace: &Workspace) -> String {
    let own = &workspace.spec.fields;
    digest(&(workspace.uid(), &own.sources, &own.setup))
}

pub fn order(observed: &Observed) -> Option<Order> {
    let sidecar = observed.usable_sidecar()?;
    let workspace = &*observed.workspace;
    let own = &workspace.spec.fields;

    let mut settings = Settings {
        workspace: observed.name.clone(),
        workspace_uid: workspace.uid().unwrap_or_default(),
        stops_when_idle: observed.idle_timeout().is_some() || observed.ttl().is_some(),
        memory_limit: observed.pod.as_deref().and_then(pod::memory_limit),
        ..Settings::default()
    };
    // A warm pod started without the Workspace's own variables.
    if observed.has_warm_pod() {
        settings.env = own.env.as_deref().and_then(literal_env).unwrap_or_default();
    }

    match observed.resolved() {
        Some(resolved) => {
            settings.agent = resolved.agent();
            settings.provision = resolved.provision(revision(workspace));
            settings.output_in_memory_only = !resolved.keeps_output();
        }
        // Without its template, a workspace keeps the settings that it has.
        None if sidecar.configured => return None,
        // After a restart it has none: shells work, and nothing is done or kept that the template might forbid.
        None => {
            let permissions = [("default".into(), Policy::Deny)].into();
            settings.agent = AgentSettings { permissions, ..Resolved::alone(own).agent() };
            settings.provision = Provision::default();
            settings.output_in_memory_only = own.keep_output != Some(true);
        }
    }
    Some(Order::Configure(settings))
}

/// Why the volume is not prepared, if it is not.
pub fn unfinished_setup(observed: &Observed) -> Option<Verdict> {
    let setup = &observed.usable_sidecar()?.setup;
    if observed.resolved().is_some_and(|resolved| !resolved.needs_setup()) {
        return None;
    }

    if setup.revision == revision(&observed.workspace) {
        match (setup.phase, &setup.failure) {
            (SetupPhase::Done, _) => return None,
            (SetupPhase::Failed, Some(failure)) => {
                let message = format!("{}; see `ptyard logs {} --setup`", failure.message, observed.name);
                return Some(Verdict::stalled(failure.reason.as_str().into(), message));
            }
            _ => {}
        }
    }

    match &observed.desired {
        Ok(_) => Some(Verdict::progressing(Reason::SettingUp, "cloning the sources and running the setup")),
        Err(invalid) => Some(invalid.clone()),
    }
}
