//! The routes and the fields of each forge's API.

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ptyard_protocol::broker::{Forge, PullRequestOrder, Repository};
use serde::Deserialize;
use serde_json::{Value, json};

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
/// The most that Gitea gives by default.
const PAGE_SIZE: usize = 50;

/// A repository in a forge's API.
#[derive(Debug, PartialEq, Eq)]
pub struct Location {
    /// The API's own URL, with no slash at the end.
    pub root: String,
    pub url: String,
    forge: Forge,
    owner: String,
}

pub struct Request {
    pub method: Method,
    pub url: String,
    pub body: Option<Value>,
    /// It completes "cannot".
    pub purpose: &'static str,
}

#[derive(Deserialize)]
pub struct Project {
    pub id: u64,
    /// An empty project on GitLab has none.
    pub default_branch: Option<String>,
}

/// With the fields of all three forges.
#[derive(Deserialize)]
pub struct PullRequest {
    #[serde(alias = "iid")]
    number: u64,
    #[serde(alias = "web_url")]
    pub html_url: String,
    head: Option<Branch>,
    base: Option<Branch>,
    source_branch: Option<String>,
    target_branch: Option<String>,
    source_project_id: Option<u64>,
}

#[derive(Deserialize)]
struct Branch {
    #[serde(rename = "ref")]
    name: String,
    /// A fork that has been deleted is null.
    repo: Option<Project>,
}

impl PullRequest {
    /// A fork may have a branch of the same name.
    pub fn is_from(&self, project: &Project, branch: &str) -> bool {
        match &self.head {
            Some(head) => head.name == branch && head.repo.as_ref().is_some_and(|repo| repo.id == project.id),
            None => self.source_branch.as_deref() == Some(branch) && self.source_project_id == Some(project.id),
        }
    }

    pub fn is_into(&self, branch: &str) -> bool {
        self.base.as_ref().map(|base| &base.name).or(self.target_branch.as_ref()).is_some_and(|name| name == branch)
    }
}

impl Location {
    /// Where the repository can be, the likeliest first. Only GitLab has several: a URL does not say where its
    /// sub-path ends and its groups begin.
    pub fn candidates(forge: Forge, repository: &Repository) -> Vec<Self> {
        let path = repository.path();
        let segments: Vec<_> = path.split('/').map(encoded).collect();
        let Some(longest_prefix) = segments.len().checked_sub(2) else { return Vec::new() };
        let shortest_prefix = if forge == Forge::GitLab { 0 } else { longest_prefix };

        let server = repository.server();
        let is_hosted = server.host() == "github.com" || server.host().ends_with(".ghe.com");
        let location = |length: usize| {
            let (prefix, name) = segments.split_at(length);
            let site = prefix.iter().fold(server.origin(), |site, segment| format!("{site}/{segment}"));
            let root = match forge {
                Forge::GitHub if is_hosted => format!("https://api.{}", server.host()),
                Forge::GitHub => format!("{site}/api/v3"),
                Forge::GitLab => format!("{site}/api/v4"),
                Forge::Gitea => format!("{site}/api/v1"),
            };
            let url = match forge {
                Forge::GitLab => format!("{root}/projects/{}", name.join("%2F")),
                Forge::GitHub | Forge::Gitea => format!("{root}/repos/{}", name.join("/")),
            };
            Self { root, url, forge, owner: name[0].clone() }
        };
        (shortest_prefix..=longest_prefix).map(location).collect()
    }

    /// GitLab answers it with 401 if it has no credentials.
    pub fn version(&self) -> Request {
        Request { method: Method::GET, url: format!("{}/version", self.root), body: None, purpose: "find the API" }
    }

    pub fn project(&self) -> Request {
        Request { method: Method::GET, url: self.url.clone(), body: None, purpose: "read the repository" }
    }

    /// Pages count from 1. Gitea cannot filter by branch.
    pub fn list(&self, head: &str, page: usize) -> Request {
        let head = encoded(head);
        let query = match self.forge {
            Forge::GitHub => format!("state=open&head={}:{head}&per_page={PAGE_SIZE}", self.owner),
            Forge::GitLab => format!("state=opened&source_branch={head}&per_page={PAGE_SIZE}"),
            Forge::Gitea => format!("state=open&limit={PAGE_SIZE}"),
        };
        let url = format!("{}?{query}&page={page}", self.collection());
        Request { method: Method::GET, url, body: None, purpose: "list the pull requests" }
    }

    pub fn create(&self, order: &PullRequestOrder, project: &Project, base: &str) -> Request {
        let PullRequestOrder { head, title, body, .. } = order;
        let body = match self.forge {
            Forge::GitHub | Forge::Gitea => json!({"head": head, "base": base, "title": title, "body": body}),
            Forge::GitLab => json!({
                "source_branch": head,
                "target_branch": base,
                "target_project_id": project.id,
                "title": title,
                "description": body,
            }),
        };
        Request { method: Method::POST, url: self.collection(), body: Some(body), purpose: "open the pull request" }
    }

    /// It leaves the base, which a reviewer may have changed.
    pub fn update(&self, order: &PullRequestOrder, open: &PullRequest) -> Request {
        let (method, body) = match self.forge {
            Forge::GitHub | Forge::Gitea => (Method::PATCH, json!({"title": order.title, "body": order.body})),
            Forge::GitLab => (Method::PUT, json!({"title": order.title, "description": order.body})),
        };
        let url = format!("{}/{}", self.collection(), open.number);
        Request { method, url, body: Some(body), purpose: "update the pull request" }
    }

    fn collection(&self) -> String {
        match self.forge {
            Forge::GitHub | Forge::Gitea => format!("{}/pulls", self.url),
            Forge::GitLab => format!("{}/merge_requests", self.url),
        }
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ENCODED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repositorys_url_leads_to_its_place_in_the_api() {
        let cases: [(Forge, &str, &[&str]); 7] = [
            (Forge::GitHub, "https://github.com/o/r.git", &["https://api.github.com/repos/o/r"]),
            (Forge::GitHub, "https://firm.ghe.com/o/r", &["https://api.firm.ghe.com/repos/o/r"]),
            (Forge::GitHub, "https://git.test:8443/o/r", &["https://git.test:8443/api/v3/repos/o/r"]),
            (Forge::Gitea, "https://git.test/a/b/o/r.js.git", &["https://git.test/a/b/api/v1/repos/o/r.js"]),
            (Forge::Gitea, "https://git.test/r.git", &[]),
            (Forge::GitLab, "https://git.test/g/r+.git", &["https://git.test/api/v4/projects/g%2Fr%2B"]),
            (
                Forge::GitLab,
                "https://git.test/a/g/r",
                &["https://git.test/api/v4/projects/a%2Fg%2Fr", "https://git.test/a/api/v4/projects/g%2Fr"],
            ),
        ];

        for (forge, url, expected) in cases {
            let candidates = Location::candidates(forge, &url.parse().unwrap());
            assert_eq!(candidates.iter().map(|location| &location.url).collect::<Vec<_>>(), expected, "{url}");
        }
    }
}
