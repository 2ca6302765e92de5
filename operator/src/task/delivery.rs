//! From a tree that has passed to a commit, its one push, and its pull request.

use std::time::Duration;

use kube::ResourceExt;
use ptyard_api::{AgentTaskStatus, Deliver, Delivery, PullRequest, Reason};
use ptyard_protocol::broker::{PullRequestOrder, PullRequestText, TaskSummary};
use ptyard_protocol::link::{CommitOrder, DeliveryError, Destination, TaskReport, TaskStep};
use ptyard_protocol::task::AttemptState;

use super::observed::Observed;
use super::plan::Plan;
use super::requirements;
use crate::text::{MESSAGE_BYTES, clip};
use crate::verdict::Verdict;

/// How long a delivery may take from its grant. The sidecar gives up on a server much sooner.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// A link that has been down for less, as a new leader's has, may yet bring the news that the push was made.
const LINK_WAIT: Duration = Duration::from_secs(30);

/// Has the commit made, and grants its push by writing it to `status`.
pub fn commit(observed: &Observed, status: &mut AgentTaskStatus, deliver: &Deliver, report: &TaskReport) -> Plan {
    let destination = match requirements::destination(observed, deliver) {
        Ok(destination) => destination,
        Err(obstacle) => return Plan::running(obstacle),
    };

    match &report.commit {
        None => {
            let pushed_before = status.commit.clone().filter(|_| status.branch.as_ref() == Some(&deliver.branch));
            let order = CommitOrder { destination, message: commit_message(observed, status), pushed_before };
            order_when_ready(observed, "committing", TaskStep::Commit(order))
        }
        Some(Err(error)) => undelivered(error),
        Some(Ok(committed)) if committed.branch != deliver.branch => {
            Plan::failed(Reason::DeliveryFailed, "deliver.branch was changed during the delivery; retry the task")
        }
        Some(Ok(committed)) => {
            let granted = Delivery {
                repository: destination.url,
                branch: destination.branch,
                commit: committed.commit.clone(),
                onto: committed.onto.clone(),
                verified: report.attempt.state == AttemptState::Verified,
                since: observed.now.stored(),
                pushed: None,
            };
            status.delivery = Some(granted.clone());
            plan(observed, status, granted)
        }
    }
}

fn title(observed: &Observed) -> Option<String> {
    observed.task.spec.deliver.as_ref()?.title.clone()
}

/// It holds neither the prompt nor what the agent said, which could close issues once it is merged.
fn commit_message(observed: &Observed, status: &AgentTaskStatus) -> String {
    let mut subject = title(observed).unwrap_or_else(|| format!("Task {}", observed.name()));
    if let Some(run @ 2..) = status.run {
        subject += &format!(", run {run}");
    }
    let namespace = observed.task.namespace().unwrap_or_default();
    format!("{subject}\n\nCommitted by ptyard for the AgentTask {namespace}/{}.\n", observed.name())
}

/// For a task whose push has been granted.
pub fn plan(observed: &Observed, status: &mut AgentTaskStatus, granted: Delivery) -> Plan {
    let report = observed.report(status);
    let push = report.and_then(|report| report.push.as_ref());
    let was_there = granted.onto.as_ref() == Some(&granted.commit);

    let plan = if granted.pushed == Some(true) || was_there || push == Some(&Ok(granted.commit.clone())) {
        note_push(status, &granted);
        after_push(observed, status, &granted, report)
    } else if let Some(Err(error)) = push {
        undelivered(error)
    } else if report.is_none() && observed.connected_sidecar().is_some() {
        Plan::failed(Reason::DeliveryFailed, format!("the volume was lost; {}", unknown_push(&granted)))
    } else {
        push_when_granted(observed, &granted)
    };
    if plan.phase.is_final() {
        return plan;
    }

    let outage = observed.link.as_ref().and_then(|link| link.outage.as_ref());
    let link_wait = outage.and_then(|outage| observed.now.until(outage.since + LINK_WAIT));
    match observed.now.remaining(&granted.since, TIMEOUT).or(link_wait) {
        Some(wait) => plan.within(wait),
        None if status.commit.as_ref() == Some(&granted.commit) => {
            no_pull_request(&granted, &format!("gave up after 30m: {}", plan.verdict.message))
        }
        None => Plan::failed(Reason::DeliveryFailed, format!("gave up after 30m; {}", unknown_push(&granted))),
    }
}

fn note_push(status: &mut AgentTaskStatus, granted: &Delivery) {
    if status.branch.as_ref() != Some(&granted.branch) {
        status.pull_request = None;
    }
    status.branch = Some(granted.branch.clone());
    status.starts_over = None;
    status.commit = Some(granted.commit.clone());
    status.delivery = Some(Delivery { pushed: Some(true), ..granted.clone() });
}

fn unknown_push(granted: &Delivery) -> String {
    format!("it is not known whether {} was pushed to {}", granted.commit, granted.branch)
}

fn push_when_granted(observed: &Observed, granted: &Delivery) -> Plan {
    let message = format!("pushing to {}", granted.branch);
    if observed.broker_name.is_some() && observed.count.granted_push.as_ref() != Some(&granted.commit) {
        return Plan::running(observed.ready_sidecar().err().unwrap_or_else(|| delivering(&message)));
    }

    let destination = Destination { url: granted.repository.clone(), branch: granted.branch.clone() };
    order_when_ready(observed, &message, TaskStep::Push { destination, commit: granted.commit.clone() })
}

fn after_push(
    observed: &Observed,
    status: &mut AgentTaskStatus,
    granted: &Delivery,
    report: Option<&TaskReport>,
) -> Plan {
    let pushed = format!("; pushed to {}", granted.branch);
    let wanted = observed.task.spec.deliver.as_ref().and_then(|deliver| deliver.pull_request.as_ref());
    let Some(wanted) = wanted else { return success(status, granted.verified, &pushed) };
    if observed.broker_name.is_none() {
        return no_pull_request(granted, "the workspace has no broker");
    }

    // Only the sidecar has the agent's summary.
    let waiting = delivering("opening the pull request");
    if report.is_none() && observed.connected_sidecar().is_none() {
        return Plan::running(observed.workspace_trouble().unwrap_or(waiting));
    }

    let order = pull_request(observed, status, granted, wanted, report);
    let outcome = observed.count.pull_request.as_ref().filter(|outcome| outcome.id == order.id);
    let verdict = match outcome {
        Some(outcome) if outcome.url.is_some() => {
            status.pull_request = outcome.url.as_deref().map(|url| clip(url, MESSAGE_BYTES).into());
            return success(status, granted.verified, &format!("{pushed}, with a pull request"));
        }
        Some(outcome) => {
            let error = outcome.error.as_deref().unwrap_or("no cause was given");
            if outcome.is_final {
                let base = wanted.base.as_deref().unwrap_or("the default branch");
                return no_pull_request(granted, &format!("asked for one into {base}: {error}"));
            }
            Verdict::troubled(Reason::Delivering, format!("trying again to open the pull request: {error}"))
        }
        None => waiting,
    };
    Plan { pull_request: Some(order), ..Plan::running(verdict) }
}

fn pull_request(
    observed: &Observed,
    status: &AgentTaskStatus,
    granted: &Delivery,
    wanted: &PullRequest,
    report: Option<&TaskReport>,
) -> PullRequestOrder {
    let verify = report.map_or(&observed.task.spec.verify, |report| &report.verify);
    let text = PullRequestText::new(&TaskSummary {
        name: &observed.name(),
        summary: report.map_or("", |report| &report.summary),
        verify: verify.as_deref().filter(|_| granted.verified),
        attempts: status.attempts.unwrap_or(0),
        usage: observed.count.usage,
    });
    PullRequestOrder {
        id: format!("{}-{}", observed.task.uid().unwrap_or_default(), status.run.unwrap_or(0)),
        url: granted.repository.clone(),
        head: granted.branch.clone(),
        base: wanted.base.clone(),
        title: title(observed).unwrap_or(text.title),
        body: text.body,
    }
}

/// `delivered` ends the message.
pub fn success(status: &AgentTaskStatus, is_verified: bool, delivered: &str) -> Plan {
    if is_verified {
        let attempt = status.attempts.unwrap_or(0);
        return Plan::succeeded(Reason::Verified, format!("verify passed in attempt {attempt}{delivered}"));
    }
    Plan::succeeded(Reason::Unverified, format!("the agent ended its turn, and nothing checked it{delivered}"))
}

fn order_when_ready(observed: &Observed, message: &str, order: TaskStep) -> Plan {
    match observed.ready_sidecar() {
        Ok(_) => Plan::running(delivering(message)).with_order(order),
        Err(waiting) => Plan::running(waiting),
    }
}

fn delivering(message: &str) -> Verdict {
    Verdict::progressing(Reason::Delivering, message)
}

fn undelivered(error: &DeliveryError) -> Plan {
    let reason = if error.is_rejection { Reason::PushRejected } else { Reason::DeliveryFailed };
    Plan::failed(reason, format!("cannot push: {}", error.message))
}

fn no_pull_request(granted: &Delivery, cause: &str) -> Plan {
    Plan::failed(Reason::PullRequestFailed, format!("pushed to {}, but has no pull request: {cause}", granted.branch))
}
