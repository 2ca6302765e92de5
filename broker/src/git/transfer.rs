//! Relays an LFS object to or from where a batch answer said it is.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use http::header::{HeaderName, LOCATION};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::Limited;
use url::Url;

use super::remote::Remote;
use super::sealed_link::{Action, Link};
use super::target::Target;
use crate::answer::{self, Unobserved};
use crate::call::Call;
use crate::redactor::Redactor;
use crate::refusal::{Ground, Refusal};
use crate::secrets::Credentials;
use crate::upstream::Outgoing;
use crate::{headers, limits};

pub const TRANSFER_PREFIX: &str = "/lfs/";
pub const LINK_HEADER: &str = "x-ptyard-link";

/// With no length, which would have the server take the connection's next request for this one's body.
const DOWNLOAD_HEADERS: [&str; 3] = ["accept", "user-agent", "range"];
const UPLOAD_HEADERS: [&str; 4] = ["accept", "user-agent", "content-type", "content-length"];

pub async fn transfer(call: Arc<Call>, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let (remote, link) = open(call, &head.headers)?;

    let (method, allowed, body) = match link.action {
        Action::Download => (Method::GET, &DOWNLOAD_HEADERS[..], Body::empty()),
        Action::Upload => (Method::PUT, &UPLOAD_HEADERS[..], Body::new(Limited::new(body, limits::UPLOAD))),
        Action::Verify => (Method::POST, &UPLOAD_HEADERS[..], Body::new(Limited::new(body, limits::GIT_CONTROL))),
    };
    if head.method != method {
        return Err(Ground::Invalid.because(format!("this LFS link is for {method}")));
    }
    if link.action != Action::Download {
        remote.require_push()?;
    }

    let Remote { call, target, credentials, .. } = remote;
    let credentials = for_link(credentials, &link, &target);
    let callers = headers::only(&head.headers, allowed);
    let headers = with_links_own(callers.clone(), &link);
    let outgoing = Outgoing { method, url: link.href.clone(), headers, body, patience: limits::UPLOAD_TIME };
    let mut response = call.broker.upstream.send(outgoing, &credentials).await?;

    // GitLab leads on to its object storage, which the workspace cannot reach. That URL is signed, and gets no more.
    if let Some(url) = redirect(&response, &link) {
        let body = Body::empty();
        let outgoing = Outgoing { method: Method::GET, url, headers: callers, body, patience: limits::SILENCE };
        let anonymous = Credentials { authorities: credentials.authorities.clone(), ..Credentials::default() };
        response = call.broker.upstream.send(outgoing, &anonymous).await?;
    }

    let mut redactor = Redactor::new(&credentials.secrets);
    answer::remove_credentials(&mut response, &redactor);
    // An object is the repository's own content, and one changed byte would spoil it.
    if link.action == Action::Download && matches!(response.status(), StatusCode::OK | StatusCode::PARTIAL_CONTENT) {
        redactor = Redactor::default();
    }
    Ok(answer::relay(call, response, Unobserved, redactor))
}

/// The link that a request carries, if its repository is still one that a rule covers.
fn open(call: Arc<Call>, headers: &HeaderMap) -> Result<(Remote, Link), Refusal> {
    let sealed = headers.get(LINK_HEADER).map(HeaderValue::as_bytes).unwrap_or_default();
    let stale = || Ground::Denied.because("this LFS link no longer holds, as after the broker's restart; try again");
    let link = Link::open(sealed, &call.broker.sealing_key, &call.pod.uid).ok_or_else(stale)?;

    let target = Target::parse(&Method::POST, &link.batch.parse().map_err(|_| stale())?)?;
    let rule = target.repository.rule(&call.rules.git).cloned().ok_or_else(stale)?;
    call.note(|entry| {
        entry.host = Url::parse(&link.href).ok().and_then(|url| url.host_str().map(String::from));
        entry.repository = Some(target.repository.to_string());
    });
    Ok((Remote::new(call, target, rule, headers)?, link))
}

fn with_links_own(mut headers: HeaderMap, link: &Link) -> HeaderMap {
    for (name, value) in &link.headers {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            headers.insert(name, value);
        }
    }
    headers::remove_hop_by_hop(&mut headers);
    headers
}

/// As with git-lfs itself, the repository's credentials go only to its own server, and only if the link has none.
fn for_link(mut credentials: Credentials, link: &Link, target: &Target) -> Credentials {
    let own = link.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("authorization"));
    let is_same_server = link.href.starts_with(&format!("{}/", target.repository.server().origin()));

    if own.is_some() || !is_same_server {
        credentials.header = None;
    }
    credentials.secrets.extend(own.and_then(|(_, value)| value.rsplit(' ').next()).map(String::from));
    credentials
}

fn redirect(response: &Response, link: &Link) -> Option<String> {
    if link.action != Action::Download || !response.status().is_redirection() {
        return None;
    }
    let location = response.headers().get(LOCATION)?.to_str().ok()?;
    Some(Url::parse(&link.href).ok()?.join(location).ok()?.into())
}
