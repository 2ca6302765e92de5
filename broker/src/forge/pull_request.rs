//! One try at an order.

use http::StatusCode;
use ptyard_protocol::broker::PullRequestOrder;
use url::Url;

use super::client::Client;
use super::dialect::{Location, Project, PullRequest};
use super::failure::{Failure, Kind};
use crate::limits;
use crate::redactor::Redactor;

const URL_BYTES: usize = 1024;

/// Gives the URL of the pull request's page.
pub async fn ensure(client: &Client<'_>, order: &PullRequestOrder) -> Result<String, Failure> {
    let location = locate(client).await?;
    let project: Project = client.call(location.project()).await?;
    let Some(base) = order.base.as_ref().or(project.default_branch.as_ref()) else {
        return Err(Failure::lasting(format!("{} has no default branch; give a base", client.repository)));
    };

    let open = match find(client, &location, &project, &order.head, base).await? {
        Some(open) => open,
        None => match client.call(location.create(order, &project, base)).await {
            Ok(created) => return page(client, &created),
            Err(failure) if failure.kind == Kind::AlreadyExists => {
                find(client, &location, &project, &order.head, base).await?.ok_or(failure)?
            }
            Err(failure) => return Err(failure),
        },
    };
    page(client, &client.call(location.update(order, &open)).await?)
}

async fn locate(client: &Client<'_>) -> Result<Location, Failure> {
    let mut candidates = Location::candidates(client.forge, client.repository);
    if candidates.is_empty() {
        return Err(Failure::lasting(format!("{} does not name an owner and a repository", client.repository)));
    }

    if candidates.len() > 1 {
        for (index, candidate) in candidates.iter().enumerate() {
            if is_gitlab(client, candidate).await? {
                return Ok(candidates.swap_remove(index));
            }
        }
    }
    Ok(candidates.swap_remove(0))
}

async fn is_gitlab(client: &Client<'_>, candidate: &Location) -> Result<bool, Failure> {
    let request = candidate.version();
    let answer = client.send_anonymously(&request).await?;

    let failure = client.failure(&request, &answer);
    if matches!(failure.kind, Kind::Transient(_)) {
        return Err(failure);
    }
    let is_own_wording = answer.body.is_some_and(|body| body["message"] == "401 Unauthorized");
    Ok(answer.status == StatusCode::UNAUTHORIZED && is_own_wording)
}

/// A server may give shorter pages than it is asked for, so only an empty one is the end.
async fn find(
    client: &Client<'_>,
    location: &Location,
    project: &Project,
    head: &str,
    base: &str,
) -> Result<Option<PullRequest>, Failure> {
    let mut into_another_base = None;

    for page in 1..=limits::FORGE_PAGES {
        let listed: Vec<PullRequest> = client.call(location.list(head, page)).await?;
        if listed.is_empty() {
            return Ok(into_another_base);
        }
        for open in listed.into_iter().filter(|open| open.is_from(project, head)) {
            if open.is_into(base) {
                return Ok(Some(open));
            }
            into_another_base = Some(open);
        }
    }

    let pages = limits::FORGE_PAGES;
    Err(Failure::lasting(format!("{} has over {pages} pages of open pull requests", client.repository)))
}

/// The URL goes into a task's status, and from there into terminals and links.
fn page(client: &Client<'_>, pull_request: &PullRequest) -> Result<String, Failure> {
    let text = &pull_request.html_url;
    let is_plain = |url: &Url| ["https", "http"].contains(&url.scheme()) && !url.authority().contains('@');
    let has_secret = Redactor::new(&client.credentials.secrets).finds_any(text.as_bytes());

    match Url::parse(text) {
        Ok(url) if is_plain(&url) && !has_secret && url.as_str().len() <= URL_BYTES => Ok(url.into()),
        _ => Err(Failure::lasting(format!("the pull request is open at {}, but has no usable URL", client.repository))),
    }
}
