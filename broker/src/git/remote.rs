//! A repository that a rule covers, and the calls to it.

use std::sync::Arc;

use axum::body::Body;
use axum::response::Response;
use http::header::{CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use ptyard_protocol::broker::{BaseUrl, GitRule, PushGrant, Role, git_url};

use super::push::Push;
use super::target::Target;
use crate::answer::{self, Unobserved};
use crate::call::Call;
use crate::redactor::Redactor;
use crate::refusal::{Ground, Refusal};
use crate::secrets::Credentials;
use crate::upstream::Outgoing;
use crate::{headers, limits};

const HEADERS: [&str; 5] = ["accept", "accept-language", "user-agent", "git-protocol", "content-encoding"];

pub struct Remote {
    pub call: Arc<Call>,
    pub target: Target,
    pub rule: GitRule,
    pub credentials: Credentials,
    headers: HeaderMap,
}

enum PushRight {
    /// The rule's `push`.
    Patterns,
    Granted(PushGrant),
}

/// What a request carries.
pub enum Content {
    None,
    /// The type is ours, so that no other route of the server's can take the body for its own.
    Typed(&'static str, Body),
}

impl Remote {
    pub fn new(call: Arc<Call>, target: Target, rule: GitRule, headers: &HeaderMap) -> Result<Self, Refusal> {
        let credentials = call.broker.secrets.for_git(&rule)?;
        Ok(Self { call, target, rule, credentials, headers: headers::only(headers, &HEADERS) })
    }

    pub fn redactor(&self) -> Redactor {
        Redactor::new(&self.credentials.secrets)
    }

    /// Where the rule is, for a message.
    pub fn field(&self, name: &str) -> String {
        format!("{name} for {} in the AccessBroker {}", self.rule.url, self.call.rules.name)
    }

    /// Whether the pod may push anything to this repository.
    pub fn require_push(&self) -> Result<(), Refusal> {
        self.push_right().map(drop)
    }

    pub fn check(&self, push: &Push) -> Result<(), Refusal> {
        let message = match self.push_right()? {
            PushRight::Patterns => push.first_outside(&self.rule.push).map(|name| {
                format!("{name} is outside {}, which allows {}", self.field("push"), self.rule.push.join(", "))
            }),
            PushRight::Granted(grant) => (!push.is_within(&grant)).then(|| {
                let place =
                    grant.old.as_ref().map_or("which must be new".into(), |old| format!("which must be at {old}"));
                format!("this task may push only {} to {}, {place}", grant.new, grant.reference)
            }),
        };

        match message {
            Some(message) => Err(Ground::Denied.because(message)),
            None if push.has_options() => Err(Ground::Denied.because("the broker forwards no push options")),
            None => Ok(()),
        }
    }

    fn push_right(&self) -> Result<PushRight, Refusal> {
        self.call.pod.require_workspace("push")?;
        let rights = self.call.pod.rights();
        if rights.role == Role::Task {
            return self.delivery(rights.push).map(PushRight::Granted);
        }

        if self.rule.push.is_empty() {
            return Err(Ground::Denied.because(format!("no ref may be pushed; add some to {}", self.field("push"))));
        }
        Ok(PushRight::Patterns)
    }

    fn delivery(&self, grant: Option<PushGrant>) -> Result<PushGrant, Refusal> {
        let Some(grant) = grant else {
            return Err(Ground::Denied.because("a task may not push by itself; ptyard delivers its result"));
        };

        let delivery = self.call.rules.delivery(&grant.url, &grant.reference);
        let granted = delivery.map_err(|error| Ground::Denied.because(error.to_string()))?.repository;
        if !granted.is_same_as(&self.target.repository) {
            return Err(Ground::Denied.because(format!("this task delivers only to {granted}")));
        }
        Ok(grant)
    }

    pub async fn send(&self, content: Content) -> Result<Response, Refusal> {
        let mut headers = self.headers.clone();
        let (method, body) = match content {
            Content::None => (Method::GET, Body::empty()),
            Content::Typed(content_type, body) => {
                headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
                (Method::POST, body)
            }
        };

        let outgoing = Outgoing { method, url: self.target.url(), headers, body, patience: limits::UPLOAD_TIME };
        let mut response = self.call.broker.upstream.send(outgoing, &self.credentials).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.call.note(|entry| entry.status = Some(StatusCode::UNAUTHORIZED.as_u16()));
            let message = format!("the git server wants other credentials; check {}", self.field("secretRef"));
            return Err(Ground::Secret.because(message));
        }

        answer::remove_credentials(&mut response, &self.redactor());
        if let Some(location) = response.headers().get(LOCATION).and_then(|location| self.through_broker(location)) {
            response.headers_mut().insert(LOCATION, location);
        }
        Ok(response)
    }

    pub async fn relay(&self, content: Content) -> Result<Response, Refusal> {
        let response = self.send(content).await?;
        Ok(answer::relay(self.call.clone(), response, Unobserved, self.redactor()))
    }

    /// git follows a redirect, as to a renamed repository, with a new call that the rules then judge.
    fn through_broker(&self, location: &HeaderValue) -> Option<HeaderValue> {
        let location = url::Url::parse(&self.target.url()).ok()?.join(location.to_str().ok()?).ok()?;
        let server: BaseUrl = location.origin().ascii_serialization().parse().ok()?;
        if !self.call.rules.git.iter().any(|rule| rule.url.origin() == server.origin()) {
            return None;
        }

        let rest = location[url::Position::BeforePath..].trim_start_matches('/');
        HeaderValue::try_from(git_url(&server) + rest).ok()
    }
}
