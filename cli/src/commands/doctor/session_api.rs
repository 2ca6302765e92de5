//! Whether session calls reach the gateway, and pass its checks.

use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use kube::Api;
use ptyard_client::{Client, Error, NOT_WATCHED, Result};
use ptyard_protocol::{GROUP, VERSION};

use super::finding::Finding;

/// No workspace can have a dot in its name, so a call to this one passes all the gateway's checks and goes no further.
const IMPOSSIBLE_WORKSPACE: &str = "doctor.probe";

/// How the client reaches the gateway.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    ApiServer,
    GatewayEndpoint,
}

pub async fn check(client: &Client, kube: &kube::Client, access: Access) -> Result<Finding> {
    if let Err(error) = client.ping().await {
        return explain_failed_ping(kube, access, error).await;
    }

    if let Err(error) = client.setup_log(IMPOSSIBLE_WORKSPACE).await
        && let Some(finding) = explain_refused_call(client.namespace(), access, error)
    {
        return Ok(finding);
    }

    Ok(match access {
        Access::ApiServer => Finding::ok("the gateway answers through the API server"),
        Access::GatewayEndpoint => Finding::ok("the gateway answers directly"),
    })
}

async fn explain_failed_ping(kube: &kube::Client, access: Access, error: Error) -> Result<Finding> {
    if access == Access::GatewayEndpoint {
        return Ok(Finding::failed(error, "check --gateway and --gateway-ca"));
    }

    match error.code() {
        Some(404) => Ok(Finding::failed(
            "the API server does not serve it",
            "install the chart with apiService.enabled=true, or pass --gateway and --token",
        )),
        Some(503) => {
            let cause = api_service_message(kube).await.map(|message| format!(": {message}")).unwrap_or_default();
            Ok(Finding::failed(
                format!("the API server cannot reach the gateway{cause}"),
                "get the operator ready, and let the control plane reach its pods on port 10250",
            ))
        }
        _ => Err(error),
    }
}

/// Why the API server finds the gateway unavailable, if this user may read that.
async fn api_service_message(kube: &kube::Client) -> Option<String> {
    let service = Api::<APIService>::all(kube.clone()).get(&format!("{VERSION}.{GROUP}")).await.ok()?;
    let mut conditions = service.status?.conditions?;
    conditions.pop()?.message
}

/// Nothing for a refusal that shows the gateway at work.
fn explain_refused_call(namespace: &str, access: Access, error: Error) -> Option<Finding> {
    if matches!(&error, Error::Api(refusal) if refusal.reason == NOT_WATCHED) {
        let fix = format!("add {namespace} to the chart's watchNamespaces, or pass another -n");
        return Some(Finding::failed(error, fix));
    }

    match (error.code(), access) {
        (Some(401), Access::GatewayEndpoint) => Some(Finding::failed(error, "pass a token that the cluster accepts")),
        // The check of rights is about the kubeconfig's user, who may not be the token's.
        (Some(403), Access::GatewayEndpoint) => {
            Some(Finding::warning(error, "bind the token's user to the ClusterRole ptyard-view or ptyard-use"))
        }
        (Some(403 | 404), _) => None,
        _ => Some(Finding::failed(error, "look at the operator's log")),
    }
}
