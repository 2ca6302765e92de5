//! What a replica needs before it can serve: a client, the certificate authority and the gateway's names.

use std::time::Duration;

use anyhow::Context as _;
use base64::Engine;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{ConfigMap, Secret, Service};
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use kube::api::{ObjectMeta, Patch, PatchParams, PostParams};
use kube::{Api, Client};
use ptyard_cluster::pki::{Authority, AuthorityPem};
use serde_json::json;

use crate::Options;
use crate::context::Context;

/// The Secret with the authority's key, and the ConfigMap with its certificate.
const AUTHORITY: &str = "ptyard-ca";
/// How soon a `caBundle` that an upgrade or a GitOps tool has removed is put back.
const REPUBLISH: Duration = Duration::from_secs(15);

pub async fn client() -> anyhow::Result<Client> {
    let mut config = kube::Config::infer().await?;
    // Reconciles retry by themselves, with a fresh view.
    config.default_retry = false;
    Ok(config.try_into()?)
}

fn named() -> ObjectMeta {
    ObjectMeta { name: Some(AUTHORITY.into()), ..ObjectMeta::default() }
}

/// Made once, by whichever replica is first. It is not in the chart, so that renders are stable.
pub async fn authority(client: &Client, options: &Options) -> anyhow::Result<Authority> {
    let secrets = Api::<Secret>::namespaced(client.clone(), &options.namespace);
    if secrets.get_opt(AUTHORITY).await.context("cannot read the certificate authority")?.is_none() {
        let AuthorityPem { certificate, key } = Authority::generate()?;
        let data =
            [("tls.crt", certificate), ("tls.key", key)].map(|(name, pem)| (name.into(), ByteString(pem.into())));
        let secret = Secret {
            metadata: named(),
            type_: Some("kubernetes.io/tls".into()),
            data: Some(data.into()),
            ..Secret::default()
        };
        match secrets.create(&PostParams::default(), &secret).await {
            Err(kube::Error::Api(status)) if status.is_already_exists() => {}
            created => drop(created.context("cannot store the certificate authority")?),
        }
    }
    let mut data = secrets.get(AUTHORITY).await?.data.unwrap_or_default();
    let mut pem = |name| String::from_utf8(data.remove(name).unwrap_or_default().0);
    Authority::load(pem("tls.crt")?, pem("tls.key")?, options.certificate_lifetime)
        .with_context(|| format!("the Secret {AUTHORITY} is unusable"))
}

pub async fn gateway_config(client: &Client, options: &Options) -> anyhow::Result<ptyard_gateway::Config> {
    let Options { service, namespace, .. } = options;
    let addresses = Api::<Service>::namespaced(client.clone(), namespace)
        .get_opt(service)
        .await?
        .and_then(|it| it.spec?.cluster_ips);
    // Loopback is for `kubectl port-forward`.
    let names = [
        format!("{service}.{namespace}.svc.cluster.local"),
        format!("{service}.{namespace}"),
        "localhost".into(),
        "127.0.0.1".into(),
    ];
    Ok(ptyard_gateway::Config {
        service_name: format!("{service}.{namespace}.svc"),
        other_names: [&names[..], &addresses.unwrap_or_default(), &options.gateway_name].concat(),
        certificate_folder: options.gateway_certificate.clone(),
        aggregated: options.api_service.is_some(),
        allowed_origins: options.allowed_origin.clone(),
        console_folder: options.console.clone(),
        recheck_interval: options.recheck_interval,
        calls_per_user: options.max_calls_per_user,
        calls_per_second: options.calls_per_second,
    })
}

/// Keeps the authority's certificate where the API server and clients of the direct door look for it.
pub async fn keep_published(context: &Context) {
    loop {
        let published = publish(context).await;
        if let Err(error) = &published {
            tracing::warn!(error = ptyard_cluster::explain(error), "cannot publish the certificate authority");
        }
        tokio::time::sleep(if published.is_ok() { REPUBLISH } else { Duration::from_secs(1) }).await;
    }
}

async fn publish(context: &Context) -> kube::Result<()> {
    let certificate = context.sidecars.authority().certificate();
    let maps = Api::<ConfigMap>::namespaced(context.client.clone(), &context.options.namespace);
    let map = ConfigMap {
        metadata: named(),
        data: Some([("ca.crt".into(), certificate.into())].into()),
        ..ConfigMap::default()
    };
    match maps.get_opt(AUTHORITY).await? {
        None => drop(maps.create(&PostParams::default(), &map).await?),
        Some(current) if current.data != map.data => {
            drop(maps.patch(AUTHORITY, &PatchParams::default(), &Patch::Merge(&map)).await?)
        }
        Some(_) => {}
    }
    let Some(name) = &context.options.api_service else { return Ok(()) };
    let services = Api::<APIService>::all(context.client.clone());
    if services
        .get(name)
        .await?
        .spec
        .and_then(|spec| spec.ca_bundle)
        .is_none_or(|bundle| bundle.0 != certificate.as_bytes())
    {
        let patch = json!({"spec": {"caBundle": base64::prelude::BASE64_STANDARD.encode(certificate)}});
        services.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await?;
    }
    Ok(())
}
