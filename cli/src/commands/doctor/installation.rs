//! Whether the cluster answers, has ptyard's CRDs, runs its operator, and can give a workspace a volume.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::storage::v1::StorageClass;
use kube::api::ListParams;
use kube::{Api, Resource, ResourceExt};
use ptyard_api::Workspace;
use ptyard_client::{Error, Result};

use super::finding::Finding;

const INSTALL_COMMAND: &str = "helm upgrade --install ptyard CHART --namespace ptyard-system --create-namespace";
const RESOURCES: [&str; 6] =
    ["workspaces", "workspacetemplates", "shells", "agentsessions", "agenttasks", "accessbrokers"];
const OPERATOR_SELECTOR: &str = "app.kubernetes.io/name=ptyard";
const LEASE_NAME: &str = "ptyard";
const DEFAULT_CLASS_ANNOTATION: &str = "storageclass.kubernetes.io/is-default-class";

pub async fn cluster(kube: &kube::Client) -> Result<Finding> {
    let version = kube.apiserver_version().await?;
    Ok(Finding::ok(format!("Kubernetes {}", version.git_version)))
}

pub async fn definitions(kube: &kube::Client) -> Result<Finding> {
    let api_version = Workspace::api_version(&());
    let served = match kube.list_api_group_resources(&api_version).await.map_err(Error::from) {
        Ok(list) => list.resources,
        Err(error) if error.code() == Some(404) => Vec::new(),
        Err(error) => return Err(error),
    };

    let is_served = |name: &str| served.iter().any(|resource| resource.name == name);
    let missing: Vec<&str> = RESOURCES.into_iter().filter(|name| !is_served(name)).collect();

    if missing.is_empty() {
        return Ok(Finding::ok(format!("all six of {api_version} are served")));
    }
    Ok(Finding::failed(format!("{api_version} lacks {}", missing.join(", ")), INSTALL_COMMAND))
}

pub async fn operator(kube: &kube::Client) -> Result<Finding> {
    let selector = ListParams::default().labels(OPERATOR_SELECTOR);
    let deployments = Api::<Deployment>::all(kube.clone()).list(&selector).await?;
    let Some(deployment) = deployments.items.first() else {
        return Ok(Finding::failed("it is not installed", INSTALL_COMMAND));
    };

    let namespace = deployment.namespace().unwrap_or_default();
    let wanted = deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(1);
    let ready = deployment.status.as_ref().and_then(|status| status.ready_replicas).unwrap_or(0);
    let replicas = format!("{ready} of {wanted} replicas are ready in {namespace}");

    let kubectl = format!("kubectl --namespace {namespace}");
    let describe_pods = format!("{kubectl} describe pods --selector {OPERATOR_SELECTOR}");
    if wanted == 0 {
        let scale_up = format!("{kubectl} scale deployment/{} --replicas 2", deployment.name_any());
        return Ok(Finding::failed(replicas, scale_up));
    }
    if ready == 0 {
        return Ok(Finding::failed(replicas, describe_pods));
    }

    let Some(leader) = leader(kube, &namespace).await? else {
        let fix = format!("if this lasts, {kubectl} logs --selector {OPERATOR_SELECTOR}");
        return Ok(Finding::warning(format!("{replicas}, and none leads"), fix));
    };
    if ready < wanted {
        return Ok(Finding::warning(replicas, describe_pods));
    }
    Ok(Finding::ok(format!("{replicas}; {leader} leads")))
}

async fn leader(kube: &kube::Client, namespace: &str) -> Result<Option<String>> {
    let lease = Api::<Lease>::namespaced(kube.clone(), namespace).get_opt(LEASE_NAME).await?;
    let holder = lease.and_then(|lease| lease.spec?.holder_identity);
    Ok(holder.filter(|holder| !holder.is_empty()))
}

pub async fn storage(kube: &kube::Client) -> Result<Finding> {
    let classes = Api::<StorageClass>::all(kube.clone()).list(&ListParams::default()).await?;

    for class in classes {
        if ptyard_api::annotation(&class, DEFAULT_CLASS_ANNOTATION) == Some("true") {
            return Ok(Finding::ok(format!("the default class is {}", class.name_any())));
        }
    }
    Ok(Finding::warning(
        "there is no default storage class, so a workspace's claim may never be bound",
        "set spec.storage.storageClassName, or use `ptyard create --ephemeral`",
    ))
}
