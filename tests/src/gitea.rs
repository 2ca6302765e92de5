//! A test's own organization on the real Gitea that `tests/gitea` deploys.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::namespace::Namespace;
use crate::output::Output;
use crate::program::program;

const SERVER: &str = "ptyard-gitea";
const SECRET: &str = "git-credentials";

pub struct Gitea {
    pub organization: String,
    pub username: String,
    pub password: String,
    pub authority: String,
    pub address: String,
    authority_file: NamedTempFile,
}

impl Gitea {
    pub const HOST: &str = "gitea.ptyard-gitea.svc.cluster.local";

    /// Also gives the namespace a Secret with credentials, which are good for every organization.
    pub async fn new(ns: &Namespace) -> Self {
        let server = Namespace::existing(SERVER).await;
        let data = server.get("Secret", "gitea").await["data"].take();
        ns.try_create("Secret", SECRET, json!({"data": data})).await.unwrap();

        let text = |key: &str| String::from_utf8(BASE64_STANDARD.decode(data[key].as_str().unwrap()).unwrap()).unwrap();
        let gitea = Self {
            organization: ns.name.clone(),
            username: text("username"),
            password: text("password"),
            authority: text("ca.crt"),
            address: server.get("Service", "gitea").await["spec"]["clusterIP"].as_str().unwrap().into(),
            authority_file: NamedTempFile::new().unwrap(),
        };
        fs::write(&gitea.authority_file, &gitea.authority).unwrap();
        gitea.create_organization(&gitea.organization).await;
        gitea
    }

    /// What follows `Basic` in a request.
    pub fn encoded_credentials(&self) -> String {
        BASE64_STANDARD.encode(format!("{}:{}", self.username, self.password))
    }

    /// An entry of an AccessBroker's `git`, for the organization.
    pub fn access(&self, push: &[&str]) -> Value {
        json!({"url": self.url(""), "secretRef": {"name": SECRET}, "push": push})
    }

    /// `path` is within the organization.
    pub fn url(&self, path: &str) -> String {
        format!("https://{}/{}/{path}", Self::HOST, self.organization)
    }

    pub async fn create_organization(&self, name: &str) {
        self.api("POST", "orgs", json!({"username": name})).await.ok();
    }

    /// It is private, and its branch `main` has a README.md.
    pub async fn create_repository(&self, organization: &str, name: &str) {
        let fields =
            json!({"name": name, "private": true, "auto_init": true, "default_branch": "main", "readme": "Default"});
        self.api("POST", &format!("orgs/{organization}/repos"), fields).await.ok();
    }

    /// What a file in one of the organization's repositories holds, if it exists. Of an LFS file, that is the object.
    pub async fn file(&self, repository: &str, branch: &str, path: &str) -> Option<String> {
        let route = format!("repos/{}/{repository}/media/{path}?ref={branch}", self.organization);
        let output = self.api("GET", &route, json!({})).await;
        assert!(output.code == 0 || output.stderr.contains("404"), "{output:?}");
        (output.code == 0).then_some(output.stdout)
    }

    pub async fn api(&self, method: &str, route: &str, body: Value) -> Output {
        let arguments = format!(
            "--silent --show-error --fail-with-body --cacert {} --user {}:{} --request {method} --json @- https://{}/api/v1/{route}",
            self.authority_file.path().display(),
            self.username,
            self.password,
            self.address,
        );
        program("curl", &arguments.split(' ').collect::<Vec<_>>(), &body.to_string()).await
    }
}
