//! Whether the archive works, as far as this user can see: from its pod, and from what the namespace's workspaces say.

use k8s_openapi::api::apps::v1::StatefulSet;
use kube::api::ListParams;
use kube::core::DeserializeGuard;
use kube::{Api, ResourceExt};
use ptyard_api::condition::{self, ARCHIVED, Condition};
use ptyard_api::{Reason, Workspace};
use ptyard_client::{Error, Result};

use super::finding::Finding;

const NAME: &str = "ptyard-archive";

/// What this user can see of the archive's pod.
enum Pod {
    Hidden,
    NotInstalled,
    Ready { namespace: String },
    NotReady { namespace: String },
}

/// One workspace's condition `Archived`.
struct Report {
    workspace: String,
    condition: Condition,
}

pub async fn check(kube: &kube::Client, namespace: &str) -> Result<Finding> {
    let (pod, reports) = tokio::try_join!(find_pod(kube), read_reports(kube, namespace))?;
    Ok(judge(&pod, &reports))
}

async fn find_pod(kube: &kube::Client) -> Result<Pod> {
    let by_name = ListParams::default().fields(&format!("metadata.name={NAME}"));
    let sets = match Api::<StatefulSet>::all(kube.clone()).list(&by_name).await.map_err(Error::from) {
        Ok(sets) => sets,
        Err(error) if error.code() == Some(403) => return Ok(Pod::Hidden),
        Err(error) => return Err(error),
    };
    let Some(set) = sets.items.first() else { return Ok(Pod::NotInstalled) };

    let namespace = set.namespace().unwrap_or_default();
    let ready = set.status.as_ref().and_then(|status| status.ready_replicas).unwrap_or(0);
    Ok(if ready > 0 { Pod::Ready { namespace } } else { Pod::NotReady { namespace } })
}

/// Other checks say so if this user may not list workspaces, or if the CRD is missing.
async fn read_reports(kube: &kube::Client, namespace: &str) -> Result<Vec<Report>> {
    let api = Api::<DeserializeGuard<Workspace>>::namespaced(kube.clone(), namespace);
    let workspaces = match api.list(&ListParams::default()).await.map_err(Error::from) {
        Ok(list) => list.items,
        Err(error) if matches!(error.code(), Some(403 | 404)) => Vec::new(),
        Err(error) => return Err(error),
    };

    let mut reports = Vec::new();
    for workspace in workspaces.into_iter().filter_map(|guard| guard.0.ok()) {
        if let Some(status) = &workspace.status
            && let Some(condition) = condition::find(&status.conditions, ARCHIVED)
        {
            reports.push(Report { workspace: workspace.name_any(), condition: condition.clone() });
        }
    }
    Ok(reports)
}

/// Nothing here fails, since workspaces run without an archive.
fn judge(pod: &Pod, reports: &[Report]) -> Finding {
    if let Pod::NotReady { namespace } = pod {
        return Finding::warning(
            "its pod is not ready, so no record is copied, and a workspace with no pod cannot be read",
            format!("kubectl --namespace {namespace} describe statefulset/{NAME} pod/{NAME}-0"),
        );
    }

    for Report { workspace, condition } in reports {
        if let Some(fix) = fix_for(&Reason::from(condition.reason.as_str())) {
            return Finding::warning(format!("workspace {workspace} is not archived: {}", condition.message), fix);
        }
    }

    match pod {
        Pod::Ready { namespace } => Finding::ok(format!("its pod is ready in {namespace}")),
        Pod::NotInstalled => Finding::ok("there is none, so records can be read only while a workspace has a pod"),
        _ if reports.is_empty() => Finding::unknown("you may not look at its pod, and no workspace here reports on it"),
        _ => Finding::ok("no workspace here reports trouble with it"),
    }
}

/// Nothing for a cause that is a workspace's own, such as a lost pod.
fn fix_for(reason: &Reason) -> Option<&'static str> {
    match reason {
        Reason::ArchiveDown => {
            Some("if the archive is back, resume the workspace; else see the log of ptyard-archive-0")
        }
        Reason::ArchiveFull => Some("give the archive more room, or delete workspaces that you no longer need"),
        Reason::OverArchiveLimit => Some("delete Shells and AgentSessions that you no longer need"),
        Reason::CollectFailed => Some("look at the operator's log"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_verdict_goes_by_what_can_be_seen() {
        let ready = || Pod::Ready { namespace: "system".into() };
        let cases = [
            (ready(), None, "ok", "ready in system"),
            (ready(), Some("PodLost"), "ok", "ready in system"),
            (ready(), Some("ArchiveFull"), "warning", "workspace demo is not archived: the cause"),
            (Pod::NotReady { namespace: "system".into() }, None, "warning", "not ready"),
            (Pod::NotInstalled, None, "ok", "there is none"),
            (Pod::Hidden, None, "unknown", "may not look"),
            (Pod::Hidden, Some("Archived"), "ok", "no workspace here reports trouble"),
            (Pod::Hidden, Some("ArchiveDown"), "warning", "the cause"),
        ];

        for (pod, reason, verdict, text) in cases {
            let report = reason.map(|reason| {
                let condition = json!({
                    "type": "Archived",
                    "status": "False",
                    "reason": reason,
                    "message": "the cause",
                    "lastTransitionTime": "2025-01-01T00:00:00Z",
                });
                Report { workspace: "demo".into(), condition: serde_json::from_value(condition).unwrap() }
            });

            let finding = judge(&pod, report.as_slice());
            assert_eq!(json!(finding.verdict), verdict, "{}", finding.message);
            assert!(finding.message.contains(text), "{}", finding.message);
        }
    }
}
