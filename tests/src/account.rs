//! A test's own account with the scripted model, which checks its key and keeps its own count.

use serde_json::{Value, json};

use crate::namespace::Namespace;
use crate::program::program;

const SECRET: &str = "model-key";

pub struct Account {
    pub key: String,
    /// By address, which works both in a pod and in the tests' own process.
    pub url: String,
    name: String,
}

impl Account {
    /// Also gives the namespace a Secret with the key.
    pub async fn new(ns: &Namespace) -> Self {
        let account = Self::without_secret().await;
        account.create_secret(ns).await;
        account
    }

    pub async fn without_secret() -> Self {
        let service = Namespace::existing("ptyard-model").await.get("Service", "scripted-model").await;
        let address = service["spec"]["clusterIP"].as_str().unwrap();

        let name = format!("{:016x}", fastrand::u64(..));
        Self { key: format!("sk-scripted-{name}"), url: format!("http://{address}/accounts/{name}"), name }
    }

    /// With a line end, as `echo` would have saved it.
    pub async fn create_secret(&self, ns: &Namespace) {
        ns.try_create("Secret", SECRET, json!({"stringData": {"api-key": format!("{}\n", self.key)}})).await.unwrap();
    }

    /// An entry of an AccessBroker's `providers`. A call with no cached tokens costs 0.00045 there.
    pub fn provider(&self, name: &str, api: &str) -> Value {
        json!({
            "name": name,
            "api": api,
            "url": format!("http://scripted-model.ptyard-model/accounts/{}", self.name),
            "secretRef": {"name": SECRET, "key": "api-key"},
            "prices": {"*": {"input": "3", "output": "15", "cacheRead": "0.3", "cacheWrite": "3.75"}},
        })
    }

    /// What the scripted model has counted.
    pub async fn usage(&self) -> Value {
        program("curl", &["--silent", "--fail", &format!("{}/usage", self.url)], "").await.json()
    }

    /// Waits until an object's status has the same count, all of it exact, and gives that status's usage.
    pub async fn counted_by(&self, ns: &Namespace, kind: &str, name: &str) -> Value {
        let theirs = self.usage().await;
        let status = ns
            .until_status(kind, name, |status| {
                status["usage"]["totalTokens"].as_u64() >= theirs["totalTokens"].as_u64()
            })
            .await;

        let ours = &status["usage"];
        for field in ["inputTokens", "outputTokens", "totalTokens", "cacheReadTokens", "cacheWriteTokens"] {
            assert_eq!(ours[field].as_u64().unwrap_or(0), theirs[field], "{field} of {ours} and {theirs}");
        }
        assert!(ours["estimatedTokens"].is_null(), "{ours}");
        ours.clone()
    }
}
