//! A test's own organization on the real Gitea that `tests/gitea` deploys.

use std::collections::BTreeMap;
use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::namespace::Namespace;
use crate::output::Output;
use crate::program::program;

const SERVER: &str = "ptyard-gitea";
const SECRET: &str = "git-credentials";
const PAGE: usize = 50;

pub struct Gitea {
    pub organization: String,
    pub username: String,
    pub password: String,
    pub authority: String,
    pub address: String,
    authority_file: NamedTempFile,
}

#[derive(Debug, Clone, PartialEq)]
pub struct GiteaPullRequest {
    pub url: String,
    pub head: String,
    pub base: String,
    pub title: String,
    pub body: String,
}

impl Gitea {
    pub const HOST: &str = "gitea.ptyard-gitea.svc.cluster.local";

    /// Also gives the namespace a Secret with credentials, which are good for every organization.
    pub async fn new(ns: &Namespace) -> Self {
        let server = Namespace::existing(SERVER).await;
        let data = server.get("Secret", "gitea").await["data"].take();
        ns.try_create("Secret", SECRET, json!({"data": data})).await.unwrap();

        let decoded =
            |key: &str| String::from_utf8(BASE64_STANDARD.decode(data[key].as_str().unwrap()).unwrap()).unwrap();
        let gitea = Self {
            organization: ns.name.clone(),
            username: decoded("username"),
            password: decoded("password"),
            authority: decoded("ca.crt"),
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

    /// Each branch's commit, by its name.
    pub async fn branches(&self, repository: &str) -> BTreeMap<String, String> {
        let branches = self.list(repository, "branches?").await;
        branches.iter().map(|branch| (text(&branch["name"]), text(&branch["commit"]["id"]))).collect()
    }

    /// Closed ones too, the oldest first.
    pub async fn pull_requests(&self, repository: &str) -> Vec<GiteaPullRequest> {
        let read = |pull: &Value| GiteaPullRequest {
            url: text(&pull["html_url"]),
            head: text(&pull["head"]["ref"]),
            base: text(&pull["base"]["ref"]),
            title: text(&pull["title"]),
            body: text(&pull["body"]),
        };
        self.list(repository, "pulls?state=all&sort=oldest&").await.iter().map(read).collect()
    }

    /// `route` ends where a parameter can follow.
    async fn list(&self, repository: &str, route: &str) -> Vec<Value> {
        let route = format!("repos/{}/{repository}/{route}limit={PAGE}", self.organization);
        let items = self.api("GET", &route, json!({})).await.json().as_array().unwrap().clone();
        assert!(items.len() < PAGE, "{route} has more than one page");
        items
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

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}
