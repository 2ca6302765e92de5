//! An AccessBroker's spec, checked and with its defaults, as the broker gets it. It names Secrets, and holds none.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::base_url::BaseUrl;
use super::budget::Budget;
use super::host_pattern::HostPattern;
use super::money::Money;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Rules {
    /// The AccessBroker's name, for messages.
    pub name: String,
    pub generation: i64,
    pub providers: Vec<ProviderRule>,
    pub git: Vec<GitRule>,
    pub egress: Vec<EgressRule>,
    pub budget: Budget,
    pub budget_period_seconds: Option<u64>,
}

/// A provider's wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Api {
    Anthropic,
    #[serde(rename = "OpenAI")]
    OpenAi,
    Gemini,
}

impl Api {
    pub fn default_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::OpenAi => "https://api.openai.com",
            Self::Gemini => "https://generativelanguage.googleapis.com",
        }
    }
}

/// What a request can make the provider do by itself, past the workspace's egress rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum ProviderTool {
    Fetch,
    Search,
    #[serde(rename = "MCP")]
    Mcp,
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProviderRule {
    pub name: String,
    pub api: Api,
    pub url: BaseUrl,
    pub secret: String,
    pub key: String,
    /// Patterns. With none given, any model will do.
    pub models: Option<Vec<String>>,
    /// By pattern.
    pub prices: BTreeMap<String, Price>,
    pub allowed_tools: Vec<ProviderTool>,
}

/// For a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Price {
    pub input: Money,
    pub output: Money,
    pub cache_read: Money,
    pub cache_write: Money,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GitRule {
    pub url: BaseUrl,
    pub secret: Option<String>,
    /// Patterns of refs.
    pub push: Vec<String>,
    /// Patterns of the refs for which the operator may grant a task a push.
    #[serde(default)]
    pub deliver: Vec<String>,
    #[serde(default)]
    pub forge: Option<Forge>,
}

impl GitRule {
    /// It allows reading, with no credentials.
    pub fn new(url: BaseUrl) -> Self {
        Self { url, secret: None, push: Vec::new(), deliver: Vec::new(), forge: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Forge {
    GitHub,
    GitLab,
    Gitea,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EgressRule {
    pub host: HostPattern,
    pub ports: Vec<u16>,
}
