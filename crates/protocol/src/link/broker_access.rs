//! What a sidecar is told about its pod's broker, and what it finds out.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::broker::{Api, BaseUrl};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BrokerAccess {
    /// The AccessBroker's name.
    pub name: String,
    /// Good only while the pod belongs to its present owner.
    pub token: String,
    /// Nothing while there is no such broker.
    pub endpoint: Option<BrokerEndpoint>,
    /// Why the broker takes no calls, as far as the operator knows.
    pub outage: Option<String>,
    /// The prefixes of its `git` entries.
    pub git: Vec<BaseUrl>,
    /// Changes with the broker's spec, its readiness and the pod's NetworkPolicies. What failed is then tried again.
    pub revision: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BrokerEndpoint {
    /// The address of its Service, since the pod has no DNS.
    pub address: IpAddr,
    /// The name in its certificate.
    pub server_name: String,
}

/// The providers that an agent finds at the broker.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BrokeredModels {
    /// The AccessBroker's name.
    pub broker: String,
    pub providers: Vec<BrokeredProvider>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BrokeredProvider {
    pub name: String,
    pub api: Api,
    /// Patterns. With none given, any model will do.
    pub models: Option<Vec<String>>,
}

impl BrokeredProvider {
    /// What a program is given in place of a key, since most refuse to start with none. The broker drops it.
    pub const PLACEHOLDER_KEY: &str = "added-by-the-broker";
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BrokerReport {
    pub probe: Probe,
    /// Another program in the pod has the port on which the sidecar must listen.
    pub is_port_taken: bool,
}

/// What came of dialling the broker's port that the pod's NetworkPolicy leaves out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Probe {
    Blocked,
    Open,
    /// It has not been tried while the broker could be reached.
    #[default]
    #[serde(other)]
    Untried,
}
