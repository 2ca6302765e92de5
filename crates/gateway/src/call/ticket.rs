//! The ticket routes, and whether a ticket is good for a call.

use std::sync::Arc;

use axum::response::Response;
use http::Method;
use jiff::Timestamp;
use ptyard_protocol::ApiError;
use ptyard_protocol::routes::{Operation, Style};

use super::authorized_call::AuthorizedCall;
use crate::auth::{FileGrant, Right, Scope};
use crate::locate::Search;
use crate::parameters::Parameters;
use crate::session_path::SessionPath;
use crate::{parameters, reply};

pub async fn issue(call: &Arc<AuthorizedCall>, query_string: &str) -> Result<Response, ApiError> {
    let file = match call.path.route().operation {
        Operation::FileTicket => Some(file_grant(call, query_string).await?),
        _ => None,
    };

    let mut search = Search::new(&call.state.locator, &call.query);
    let uid = tokio::select! {
        biased;
        uid = search.subject_uid() => uid?,
        error = call.interruption() => return Err(error),
    };

    let on_behalf_of = call.caller.on_behalf_of.clone();
    let scope = Scope { resource: call.path.resource.clone(), uid, on_behalf_of, file };
    let ticket = call.state.tickets.issue(&call.caller.user, &scope, Timestamp::now());
    Ok(reply::json(serde_json::json!(ticket)))
}

/// Each use is authorized as well. Asking now tells the backend of a missing right, and not its user's browser.
async fn file_grant(call: &AuthorizedCall, query_string: &str) -> Result<FileGrant, ApiError> {
    let grant = FileGrant::new(parameters::parse(query_string)?)?;

    let verbs = grant.methods().flat_map(|method| Operation::Files.route().verbs(&method));
    let rights: Vec<Right> = verbs.map(|verb| Right::on(&call.path, verb)).collect();
    call.state.reviews.authorize(&call.caller.user, &rights).await?;
    Ok(grant)
}

pub fn check(scope: &Scope, method: &Method, path: &SessionPath, parameters: &Parameters) -> Result<(), ApiError> {
    // A ticket that could mint another would never expire.
    if scope.resource != path.resource || path.route().style == Style::Ticket {
        return Err(ApiError::forbidden("the ticket is for another object or route"));
    }
    if scope.file.as_ref().is_some_and(|grant| !grant.allows(method, parameters.root, &path.target)) {
        return Err(ApiError::forbidden("the ticket is for another path, root or method"));
    }
    if parameters.unpacks {
        return Err(ApiError::forbidden("a ticket cannot upload an archive"));
    }
    Ok(())
}
