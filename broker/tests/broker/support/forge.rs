//! The pull request routes of GitHub Enterprise, GitLab and Gitea, as their API references give them.
//!
//! It has one repository, whose default branch is `trunk`. Like the real ones, it refuses a second open pull request
//! only for the same head and base.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Json;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::StatusCode;
use parking_lot::Mutex;
use ptyard_protocol::broker::Forge;
use serde_json::{Value, json};

use super::{Incoming, PASSWORD, Server};

const PROJECT: u64 = 77;
pub const FORK: u64 = 78;
/// As an administrator may set it, below what the broker asks for.
const LONGEST_PAGE: usize = 2;

#[derive(Debug, Clone, PartialEq)]
pub struct Pull {
    /// The id of the repository that has the head.
    pub source: u64,
    pub head: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub is_open: bool,
}

impl Pull {
    pub fn new(head: &str, base: &str, title: &str) -> Self {
        let body = format!("body of {title}");
        Self { source: PROJECT, head: head.into(), base: base.into(), title: title.into(), body, is_open: true }
    }
}

pub struct ScriptedForge {
    pub forge: Forge,
    pub server: Server,
    /// Empty, or a path such as `/sub`.
    sub_path: &'static str,
    repository: &'static str,
    /// Their numbers count from 1.
    pub pulls: Mutex<Vec<Pull>>,
}

fn error(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
}

impl ScriptedForge {
    pub async fn start(forge: Forge, sub_path: &'static str, repository: &'static str) -> Arc<Self> {
        Arc::new(Self { forge, server: Server::start().await, sub_path, repository, pulls: Mutex::default() })
    }

    pub fn url(&self) -> String {
        format!("http://{}{}/{}.git", self.server.address, self.sub_path, self.repository)
    }

    pub fn page(&self, number: usize) -> String {
        format!("https://forge.test/{}/{number}", self.repository)
    }

    /// Answers every request up to the first with this method, which it gives back unanswered.
    pub async fn serve_until(&self, method: &str) -> Incoming {
        loop {
            let request = self.server.next().await;
            if request.head.method == method {
                return request;
            }
            let response = self.handle(&request);
            request.answer(response);
        }
    }

    pub fn handle(&self, request: &Incoming) -> Response {
        let (version, project, collection, update) = match self.forge {
            Forge::GitHub => (3, format!("/repos/{}", self.repository), "/pulls", "PATCH"),
            Forge::GitLab => {
                (4, format!("/projects/{}", self.repository.replace('/', "%2F")), "/merge_requests", "PUT")
            }
            Forge::Gitea => (1, format!("/repos/{}", self.repository), "/pulls", "PATCH"),
        };
        let Some(route) = request.head.uri.path().strip_prefix(&format!("{}/api/v{version}", self.sub_path)) else {
            assert_eq!(request.header("authorization"), None, "another program on the server got the credentials");
            return (StatusCode::UNAUTHORIZED, "another program").into_response();
        };
        if let Some(refusal) = self.refuse(request) {
            return refusal;
        }

        let rest = route.strip_prefix(&project).unwrap_or("unknown");
        let number = rest.strip_prefix(collection).and_then(|rest| rest.strip_prefix('/')?.parse().ok());
        match (request.head.method.as_str(), number) {
            ("GET", _) if rest.is_empty() => Json(json!({"id": PROJECT, "default_branch": "trunk"})).into_response(),
            ("GET", _) if rest == collection => self.list(request.head.uri.query().unwrap_or_default()),
            ("POST", _) if rest == collection => self.create(&fields(request)),
            (method, Some(number)) if method == update => self.update(number, &fields(request)),
            _ => error(404, json!({"message": "Not Found"})),
        }
    }

    fn refuse(&self, request: &Incoming) -> Option<Response> {
        if self.forge == Forge::GitHub && request.header("user-agent").is_none() {
            return Some((StatusCode::FORBIDDEN, "Request forbidden by administrative rules").into_response());
        }
        let (expected, message) = match self.forge {
            Forge::GitHub => (format!("Bearer {PASSWORD}"), "Bad credentials"),
            Forge::GitLab => (format!("Bearer {PASSWORD}"), "401 Unauthorized"),
            Forge::Gitea => {
                (format!("Basic {}", BASE64_STANDARD.encode(format!("git:{PASSWORD}"))), "invalid password")
            }
        };
        (request.header("authorization") != Some(&expected)).then(|| error(401, json!({"message": message})))
    }

    fn list(&self, query: &str) -> Response {
        let query: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let get = |name: &str| query.get(name).map(String::as_str);
        let owner = self.repository.split('/').next().unwrap();

        let is_listed = |pull: &Pull| match self.forge {
            Forge::GitHub => {
                let label = format!("{}:{}", if pull.source == PROJECT { owner } else { "stranger" }, pull.head);
                (pull.is_open || get("state") == Some("all")) && get("head").is_none_or(|head| head == label)
            }
            Forge::GitLab => {
                (pull.is_open || get("state") != Some("opened"))
                    && get("source_branch").is_none_or(|it| it == pull.head)
            }
            Forge::Gitea => pull.is_open || get("state") == Some("all"),
        };

        let pulls = self.pulls.lock();
        let newest_first = pulls.iter().enumerate().rev().filter(|(_, pull)| is_listed(pull));
        let page: usize = get("page").unwrap_or("1").parse().unwrap();
        let listed = newest_first.skip((page - 1) * LONGEST_PAGE).take(LONGEST_PAGE);
        Json(listed.map(|(index, pull)| self.json(index + 1, pull)).collect::<Vec<_>>()).into_response()
    }

    fn create(&self, fields: &Value) -> Response {
        let names = match self.forge {
            Forge::GitLab => ["source_branch", "target_branch", "title", "description"],
            Forge::GitHub | Forge::Gitea => ["head", "base", "title", "body"],
        };
        let [head, base, title, body] = names.map(|name| fields[name].as_str().unwrap());

        let mut pulls = self.pulls.lock();
        if pulls.iter().any(|pull| pull.is_open && pull.source == PROJECT && pull.head == head && pull.base == base) {
            return self.already_exists();
        }
        let pull = Pull { body: body.into(), ..Pull::new(head, base, title) };
        pulls.push(pull.clone());
        (StatusCode::CREATED, Json(self.json(pulls.len(), &pull))).into_response()
    }

    pub fn already_exists(&self) -> Response {
        match self.forge {
            Forge::GitHub => {
                let cause =
                    json!({"resource": "PullRequest", "code": "custom", "message": "A pull request already exists."});
                error(422, json!({"message": "Validation Failed", "errors": [cause]}))
            }
            Forge::GitLab => {
                error(409, json!({"message": ["Another open merge request already exists for this source branch: !1"]}))
            }
            Forge::Gitea => error(409, json!({"message": "pull request already exists for these targets [id: 1]"})),
        }
    }

    fn update(&self, number: usize, fields: &Value) -> Response {
        let mut pulls = self.pulls.lock();
        let pull = &mut pulls[number - 1];
        pull.title = fields["title"].as_str().unwrap().into();
        pull.body = fields[if self.forge == Forge::GitLab { "description" } else { "body" }].as_str().unwrap().into();

        let status = if self.forge == Forge::Gitea { StatusCode::CREATED } else { StatusCode::OK };
        (status, Json(self.json(number, pull))).into_response()
    }

    /// The id is not the number.
    fn json(&self, number: usize, pull: &Pull) -> Value {
        let id = 5000 + number;
        match self.forge {
            Forge::GitLab => json!({
                "id": id, "iid": number, "web_url": self.page(number), "title": pull.title, "description": pull.body,
                "source_branch": pull.head, "target_branch": pull.base,
                "source_project_id": pull.source, "target_project_id": PROJECT,
            }),
            Forge::GitHub | Forge::Gitea => json!({
                "id": id, "number": number, "html_url": self.page(number), "title": pull.title, "body": pull.body,
                "head": {"ref": pull.head, "repo": {"id": pull.source}},
                "base": {"ref": pull.base, "repo": {"id": PROJECT}},
            }),
        }
    }
}

fn fields(request: &Incoming) -> Value {
    assert_eq!(request.header("content-type"), Some("application/json"));
    serde_json::from_slice(&request.body).unwrap()
}
