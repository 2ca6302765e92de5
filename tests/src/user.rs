//! Callers with limited rights.

use ptyard_client::{Client, Direct, Settings};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::gateway::Gateway;
use crate::namespace::Namespace;
use crate::output::Output;
use crate::program::{kubectl, program};

/// A service account. Its kubeconfig has nothing but its token.
pub struct User {
    pub name: String,
    pub token: String,
    pub gateway: Gateway,
    kubeconfig: String,
    _folder: TempDir,
}

impl Namespace {
    /// `role` is a ClusterRole's name, or a list of rules.
    pub async fn user(&self, name: &str, role: Value) -> User {
        self.try_create("ServiceAccount", name, json!({})).await.unwrap();
        self.bind(name, role).await;
        let token = self.kubectl(&format!("create token {name} --duration=24h")).await.ok().trim().to_owned();

        let mut config = kubectl("config view --minify --flatten -o json").await.json();
        config["users"][0]["user"] = json!({"token": token});
        config["contexts"][0]["context"]["namespace"] = json!(self.name);

        let folder = tempfile::tempdir().unwrap();
        let kubeconfig = folder.path().join("config").display().to_string();
        std::fs::write(&kubeconfig, config.to_string()).unwrap();

        User {
            name: format!("system:serviceaccount:{}:{name}", self.name),
            token,
            gateway: Gateway::find().await,
            kubeconfig,
            _folder: folder,
        }
    }

    async fn bind(&self, account: &str, role: Value) {
        let reference = if role.is_array() {
            self.try_create("Role", account, json!({"rules": role})).await.unwrap();
            json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": account})
        } else {
            json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role})
        };

        let subjects = json!([{"kind": "ServiceAccount", "name": account, "namespace": self.name}]);
        self.try_create("RoleBinding", account, json!({"roleRef": reference, "subjects": subjects})).await.unwrap();
    }
}

impl User {
    /// The CLI's flags for session calls through the API server.
    pub fn api_server_flags(&self) -> Vec<&str> {
        vec!["--kubeconfig", &self.kubeconfig]
    }

    /// The CLI's flags for session calls to the gateway endpoint.
    pub fn gateway_flags(&self) -> Vec<&str> {
        let mut flags = self.api_server_flags();
        flags.extend(["--gateway", &self.gateway.url, "--gateway-ca", &self.gateway.ca_file, "--token", &self.token]);
        flags
    }

    pub fn flags_for_each_endpoint(&self) -> [Vec<&str>; 2] {
        [self.api_server_flags(), self.gateway_flags()]
    }

    pub async fn ptyard(&self, flags: &[&str], arguments: &[&str]) -> Output {
        program("ptyard", &[flags, arguments].concat(), "").await
    }

    /// A client that sends its session calls to the gateway endpoint.
    pub async fn client(&self) -> Client {
        let direct = Direct {
            url: self.gateway.url.clone(),
            token: self.token.clone(),
            ca_file: Some(self.gateway.ca_file.clone().into()),
        };
        let settings =
            Settings { kubeconfig: Some(self.kubeconfig.clone().into()), direct: Some(direct), ..Settings::default() };
        Client::connect(settings).await.unwrap()
    }

    /// Its token, as a header.
    pub fn bearer(&self) -> String {
        format!("Authorization: Bearer {}", self.token)
    }
}
