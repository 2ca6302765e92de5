//! The AccessBroker resource.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
pub use ptyard_protocol::broker::{Api as ProviderApi, Forge, ProviderTool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::condition::Condition;
use crate::schema;
use crate::spending::{BrokerBudget, BrokeredUsage};
use crate::workspace::SecretRef;

/// What the workspaces that name this broker may reach. They can reach nothing else.
#[skip_serializing_none]
#[derive(CustomResource, Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "ptyard.dev", version = "v1alpha1", kind = "AccessBroker", namespaced, status = "AccessBrokerStatus")]
#[kube(
    category = "ptyard",
    doc = "Holds the keys that Workspaces use, counts what they spend, and is their only way out."
)]
#[serde(rename_all = "camelCase")]
pub struct AccessBrokerSpec {
    /// Model providers.
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub providers: Option<Vec<Provider>>,
    /// Git servers, or parts of them.
    #[schemars(length(max = 32))]
    pub git: Option<Vec<GitAccess>>,
    /// Other hosts that workspaces may reach. Default: none.
    #[schemars(length(max = 256))]
    pub egress: Option<Vec<Egress>>,
    /// For all its workspaces together, deleted ones too. Default: no limit.
    pub budget: Option<BrokerBudget>,
    /// For the broker's own pod. Default: requests of 50m and 64Mi, and a limit of 512Mi.
    pub resources: Option<ResourceRequirements>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Provider {
    /// What comes before the slash in a model's name, as in anthropic/claude-sonnet-4-5.
    #[schemars(length(max = 63), regex(pattern = schema::DNS_LABEL))]
    pub name: String,
    /// The wire format. OpenAI covers chat completions and responses.
    pub api: ProviderApi,
    /// Default: that API's own. http:// is allowed, for servers in the cluster.
    #[serde(default)]
    #[schemars(schema_with = "schema::http_url")]
    pub url: Option<String>,
    /// Where the key is. The same Secret may hold a ca.crt for the server.
    pub secret_ref: SecretKeyRef,
    /// The models that may be used; * stands for any text. Default: any model.
    #[schemars(length(max = 256), inner(length(min = 1, max = 256)))]
    pub models: Option<Vec<String>>,
    /// By model, for a million tokens; * stands for any text. A cost budget refuses a model that has no price.
    #[schemars(extend("maxProperties" = 256))]
    pub prices: Option<BTreeMap<String, Price>>,
    /// What a request may have the provider do by itself, which egress cannot limit. Default: nothing.
    #[schemars(length(max = 4))]
    pub allowed_tools: Option<Vec<ProviderTool>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretKeyRef {
    /// The Secret's name, in this namespace.
    #[schemars(length(max = 253), regex(pattern = schema::DNS_NAME))]
    pub name: String,
    /// The key in that Secret.
    #[schemars(length(max = 253), regex(pattern = r"^[.]?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$"))]
    pub key: String,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Price {
    /// For input that is not cached.
    #[schemars(regex(pattern = schema::MONEY))]
    pub input: String,
    /// For output, with reasoning.
    #[schemars(regex(pattern = schema::MONEY))]
    pub output: String,
    /// Default: the price of input.
    #[schemars(regex(pattern = schema::MONEY))]
    pub cache_read: Option<String>,
    /// Default: the price of input.
    #[schemars(regex(pattern = schema::MONEY))]
    pub cache_write: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitAccess {
    /// A repository, or a prefix that is matched by whole path segments.
    #[schemars(schema_with = "schema::http_url")]
    pub url: String,
    /// A Secret with username and password, or bearerToken; and perhaps ca.crt. Default: no credentials.
    pub secret_ref: Option<SecretRef>,
    /// The refs that a workspace may push, such as refs/heads/wip/*. Default: none. It does not apply to tasks.
    #[serde(default)]
    #[schemars(schema_with = "schema::ref_patterns")]
    pub push: Option<Vec<String>>,
    /// The refs to which tasks may deliver. Default: refs/heads/agent/*. It gives a workspace no right.
    #[serde(default)]
    #[schemars(schema_with = "schema::ref_patterns")]
    pub deliver: Option<Vec<String>>,
    /// Whose API opens tasks' pull requests. A workspace cannot call it.
    pub forge: Option<Forge>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Egress {
    /// A name, *.DOMAIN, *, an address or a range. A name that leads to a private address also needs that address listed.
    #[schemars(length(min = 1, max = 253))]
    pub host: String,
    /// Default: 80 and 443.
    #[schemars(length(min = 1, max = 64), inner(range(min = 1)))]
    pub ports: Option<Vec<u16>>,
}

/// What the operator has observed.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AccessBrokerStatus {
    /// The generation of the spec that this describes.
    pub observed_generation: Option<i64>,
    /// How many pods may use it now, warm ones too.
    pub pods: Option<u32>,
    /// What its workspaces have used in the budget's present period. A restarted broker goes on from here.
    pub usage: Option<BrokeredUsage>,
    /// When that count began. It is absent if the count has never started again.
    pub usage_since: Option<Time>,
    /// Ready, Reconciling, Stalled and WithinBudget.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
