//! What keeps a task from starting. It is found out in the queue, so that no model call is spent on such a task.

use kube::ResourceExt;
use ptyard_api::{Deliver, Reason};
use ptyard_protocol::link::Destination;

use super::observed::Observed;
use crate::broker;
use crate::ownership::{is_deleting, is_task_workspace, owning_workspaces};
use crate::verdict::Verdict;

pub fn check(observed: &Observed) -> Result<(), Verdict> {
    check_template(observed)?;
    check_name(observed)?;
    match &observed.task.spec.deliver {
        Some(deliver) => destination(observed, deliver).map(drop),
        None => Ok(()),
    }
}

fn check_template(observed: &Observed) -> Result<(), Verdict> {
    let spec = &observed.task.spec;
    if let Some(name) = &spec.template
        && observed.template.is_none()
    {
        return Err(Verdict::progressing(
            Reason::TemplateNotFound,
            format!("waiting for the WorkspaceTemplate {name:?}"),
        ));
    }

    if !observed.resolved().volume().is_managed() {
        let message = "a task needs a new volume of its own, and its template has ephemeral or existingClaim storage";
        return Err(Verdict::stalled(Reason::InvalidStorage, message));
    }
    if spec.budget.is_some() && observed.broker_name.is_none() {
        return Err(Verdict::stalled(Reason::InvalidBudget, "a budget needs a template that names a broker"));
    }
    Ok(())
}

fn check_name(observed: &Observed) -> Result<(), Verdict> {
    if observed.own_workspace().is_some() {
        return Ok(());
    }

    let name = observed.name();
    let taken =
        |kind: &str| Verdict::stalled(Reason::NameTaken, format!("{kind} {name} exists, and is not this task's"));
    if let Some(workspace) = observed.workspace.as_deref() {
        if is_task_workspace(workspace) || is_deleting(workspace) {
            let message = format!("waiting for an earlier Workspace {name} to be deleted");
            return Err(Verdict::progressing(Reason::Stopping, message));
        }
        return Err(taken("the Workspace"));
    }

    // What has an owner goes with the Workspace that is gone.
    if observed.session.as_deref().is_some_and(|session| owning_workspaces(session).next().is_none()) {
        return Err(taken("the AgentSession"));
    }
    let mut retained =
        observed.claims.iter().filter(|it| owning_workspaces(&***it).next().is_none() && !is_deleting(&***it));
    match retained.next() {
        Some(claim) => Err(taken(&format!("the claim {} of an earlier workspace", claim.name_any()))),
        None => Ok(()),
    }
}

/// Where the task's result is pushed, if its source and its broker allow that.
pub fn destination(observed: &Observed, deliver: &Deliver) -> Result<Destination, Verdict> {
    check_template(observed)?;
    let invalid = |message: String| Verdict::stalled(Reason::InvalidDelivery, message);
    let Some(source) = observed.source() else {
        return Err(invalid("deliver needs a workingDir that is in one of the template's sources".into()));
    };
    let destination = Destination { url: source.git, branch: deliver.branch.clone() };

    let Some(name) = &observed.broker_name else {
        if deliver.pull_request.is_some() {
            return Err(invalid("a pull request needs a template that names a broker".into()));
        }
        return Ok(destination);
    };
    let Some(broker) = &observed.broker else {
        return Err(Verdict::progressing(Reason::BrokerNotFound, format!("waiting for the AccessBroker {name:?}")));
    };

    let rules = broker::check_rules(broker).rules;
    let allowed = rules.delivery(&destination.url, &destination.reference()).map_err(|it| invalid(it.to_string()))?;
    if let Some(pull_request) = &deliver.pull_request {
        allowed.forge().map_err(|error| invalid(error.to_string()))?;
        if pull_request.base.as_ref() == Some(&deliver.branch) {
            return Err(invalid("a pull request's base must be another branch than its own".into()));
        }
    }
    Ok(destination)
}
