//! `delete`. A target names a workspace if there is one of that name, and otherwise a Shell and an AgentSession.
//! `--kind` picks one.
//!
//! The functions here return what they have deleted, in the words that are shown to the user.

use anyhow::{Result, bail, ensure};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use kube::api::{DeleteParams, ListParams};
use ptyard_api::{AgentSession, Storage, WORKSPACE_LABEL, WhenDeleted, Workspace, WorkspaceStatus};
use ptyard_client::{Client, Error, Target};
use ptyard_protocol::limits;
use serde_json::json;

use super::workspaces;
use crate::args::{DeleteArgs, DeleteKind};
use crate::exit::Exit;
use crate::output::{Format, note};

pub async fn run(client: &Client, format: Format, args: DeleteArgs) -> Result<Exit> {
    let target = &args.target;
    if args.volume && target.is_nested() {
        bail!("--volume goes with a workspace, and {target} is not one");
    }

    let may_be = |kind| args.kind.is_none_or(|wanted| wanted == kind);
    if args.volume && !may_be(DeleteKind::Workspace) {
        bail!("--volume goes with a workspace, and --kind names another");
    }

    let workspace = if may_be(DeleteKind::Workspace) { find_workspace(client, target).await? } else { None };
    let deleted = match workspace {
        Some(workspace) if args.volume => delete_with_volume(client, &workspace).await?,
        Some(workspace) => delete_keeping_volume(client, format, &workspace).await?,
        // The volume that an earlier workspace left behind.
        None if args.volume => delete_claims(client, &target.name).await?,
        None => delete_sessions(client, target, may_be).await?,
    };

    if deleted.is_empty() {
        let of_kind = if args.kind.is_some() { " of that kind" } else { "" };
        bail!("there is nothing{of_kind} named {target} in the namespace {:?}", client.namespace());
    }
    format.confirm(&json!({"deleted": deleted}), format!("deleted {}", deleted.join(" and ")))
}

async fn find_workspace(client: &Client, target: &Target) -> ptyard_client::Result<Option<Workspace>> {
    if target.is_nested() {
        return Ok(None);
    }
    Ok(client.api()?.get_opt(&target.name).await?)
}

async fn delete_keeping_volume(client: &Client, format: Format, workspace: &Workspace) -> Result<Vec<String>> {
    let name = workspace.name_any();
    let deleted = delete_workspace(client, &name).await?;

    if format == Format::Text
        && let Some(claim) = retained_claim(workspace)
    {
        note(format!(
            "the claim {claim} stays, unless a template says otherwise; `ptyard delete {name} --volume` deletes it"
        ));
    }
    Ok(vec![deleted])
}

/// The claim that ptyard made for a workspace, if the workspace's own spec lets it stay.
fn retained_claim(workspace: &Workspace) -> Option<&str> {
    let storage = storage(workspace);
    if storage.existing_claim.is_some() || storage.when_deleted == Some(WhenDeleted::Delete) {
        return None;
    }
    workspace.status.as_ref()?.volume_claim.as_deref()
}

fn storage(workspace: &Workspace) -> Storage {
    workspace.spec.fields.storage.clone().unwrap_or_default()
}

async fn delete_with_volume(client: &Client, workspace: &Workspace) -> Result<Vec<String>> {
    if let Some(claim) = storage(workspace).existing_claim {
        bail!("the claim {claim} is an existingClaim, which ptyard never deletes; leave out --volume");
    }

    let name = workspace.name_any();
    let claims = match (delete_claims(client, &name).await, &workspace.status) {
        (Err(error), Some(status)) if error.code() == Some(403) => {
            delete_claim_through_operator(client, &name, status).await?
        }
        (result, _) => result?,
    };

    let mut deleted = vec![delete_workspace(client, &name).await?];
    deleted.extend(claims);
    Ok(deleted)
}

async fn delete_workspace(client: &Client, name: &str) -> ptyard_client::Result<String> {
    client.api::<Workspace>()?.delete(name, &DeleteParams::background()).await?;
    Ok(format!("workspace {name}"))
}

async fn delete_claims(client: &Client, workspace: &str) -> ptyard_client::Result<Vec<String>> {
    let claims = client.api::<PersistentVolumeClaim>()?;
    let selector = ListParams::default().labels(&format!("{WORKSPACE_LABEL}={workspace}"));

    let mut deleted = Vec::new();
    for claim in claims.list(&selector).await? {
        let name = claim.name_any();
        claims.delete(&name, &DeleteParams::default()).await?;
        deleted.push(format!("claim {name}"));
    }
    Ok(deleted)
}

/// For a user with no rights on claims: has the operator make the claim go when the Workspace does.
async fn delete_claim_through_operator(client: &Client, name: &str, status: &WorkspaceStatus) -> Result<Vec<String>> {
    let Some(claim) = &status.volume_claim else { return Ok(Vec::new()) };

    let changes = json!({"spec": {"suspend": true, "storage": {"whenDeleted": "Delete"}}});
    let patched = workspaces::patch(client, name, changes).await?;

    let is_released = |workspace: Option<&Workspace>| {
        let status = workspace?.status.as_ref()?;
        let has_seen_patch = status.observed_generation >= patched.metadata.generation;
        (has_seen_patch && status.pod.is_none()).then_some(())
    };
    let released = client.wait_for(name, limits::STARTUP_WAIT, is_released).await?;
    ensure!(released.is_some(), "the operator has not released the volume; nothing was deleted");

    Ok(vec![format!("claim {claim}")])
}

async fn delete_sessions(
    client: &Client,
    target: &Target,
    may_be: impl Fn(DeleteKind) -> bool,
) -> ptyard_client::Result<Vec<String>> {
    let mut deleted = Vec::new();

    if may_be(DeleteKind::Shell) && client.delete_shell(&target.name).await? {
        deleted.push(format!("shell {target}"));
    }

    if !may_be(DeleteKind::AgentSession) {
        return Ok(deleted);
    }

    let result = client.api::<AgentSession>()?.delete(&target.name, &DeleteParams::default()).await;
    match result.map_err(Error::from) {
        Ok(_) => deleted.push(format!("agent session {target}")),
        Err(error) if error.code() == Some(404) => {}
        Err(error) => return Err(error),
    }
    Ok(deleted)
}
