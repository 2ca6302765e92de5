//! `/config` and `/namespaces`: who the page acts as, and where it may look.

use std::sync::Arc;

use axum::{Extension, Json};
use k8s_openapi::api::core::v1::Namespace;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use serde::Serialize;

use crate::caller::{Caller, Scope, User};
use crate::error::HttpError;

const MAX_NAMESPACES: u32 = 5000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    all_namespaces: bool,
    namespace: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<User>,
    /// The server's. That of `ptyard ui` may be older than the page, which comes from the operator's image.
    version: &'static str,
}

#[derive(Serialize)]
pub struct Namespaces {
    namespaces: Vec<String>,
    /// Otherwise there may be others in which the caller has rights.
    complete: bool,
}

pub async fn config(Extension(caller): Extension<Arc<Caller>>) -> Json<Config> {
    Json(Config {
        all_namespaces: caller.scope == Scope::All,
        namespace: caller.client.namespace().into(),
        user: caller.user.clone(),
        version: env!("CARGO_PKG_VERSION"),
    })
}

pub async fn namespaces(Extension(caller): Extension<Arc<Caller>>) -> Result<Json<Namespaces>, HttpError> {
    let own = vec![caller.client.namespace().to_owned()];
    let suggested = match &caller.scope {
        Scope::One => return Ok(Json(Namespaces { namespaces: own, complete: true })),
        Scope::All => own,
        Scope::Any { suggested } => suggested.clone(),
    };

    let api = Api::<Namespace>::all(caller.client.kube()?);
    match api.list_metadata(&ListParams::default().limit(MAX_NAMESPACES)).await {
        Ok(list) => {
            let namespaces = list.iter().map(ResourceExt::name_any).collect();
            let complete = list.metadata.continue_.is_none_or(|token| token.is_empty());
            Ok(Json(Namespaces { namespaces, complete }))
        }
        Err(kube::Error::Api(status)) if status.code == 403 => {
            Ok(Json(Namespaces { namespaces: suggested, complete: false }))
        }
        Err(error) => Err(ptyard_client::Error::from(error).into()),
    }
}
