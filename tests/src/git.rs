//! A test's own repository on the server that `tests/git-server` deploys.

use serde_json::{Value, json};

use crate::namespace::Namespace;
use crate::program::program;

const SERVER: &str = "ptyard-git";

pub struct Repository {
    name: String,
    address: String,
    pub first_commit: String,
}

async fn in_server(script: &str) -> String {
    program("kubectl", &["-n", SERVER, "exec", "deploy/git", "--", "sh", "-fec", script], "").await.ok()
}

impl Repository {
    /// Also gives the namespace the Secrets `https`, `token` and `ssh`.
    pub async fn new(namespace: &Namespace) -> Self {
        let server = Namespace::existing(SERVER).await;
        for name in ["https", "token", "ssh"] {
            let secret = server.get("Secret", name).await;
            namespace.try_create("Secret", name, json!({"data": secret["data"]})).await.unwrap();
        }

        let service = server.get("Service", "git").await;
        let first_commit = in_server(&format!("new-repo {}", namespace.name)).await;
        Self {
            name: namespace.name.clone(),
            address: service["spec"]["clusterIP"].as_str().unwrap().into(),
            first_commit: first_commit.trim().into(),
        }
    }

    /// An entry of `sources` that uses one of those Secrets.
    pub fn source(&self, secret: &str, mut fields: Value) -> Value {
        let Self { name, address, .. } = self;
        let url = if secret == "ssh" {
            format!("ssh://git@{address}/srv/git/{name}.git")
        } else {
            format!("https://{address}/{name}.git")
        };

        fields["git"] = json!(url);
        fields["secretRef"] = json!({"name": secret});
        fields
    }

    /// Runs a script in the bare repository.
    pub async fn in_server(&self, script: &str) -> String {
        in_server(&format!("cd /srv/git/{}.git; {script}", self.name)).await
    }

    /// Runs git there. The arguments are split at spaces.
    pub async fn git(&self, arguments: &str) -> String {
        self.in_server(&format!("git '{}'", arguments.replace(' ', "' '"))).await
    }
}
