//! The route `proxy/files/{path}`: which root a call is in, and which part serves it.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use ::http::Method;
use http_body_util::BodyExt;
use ptyard_protocol::files::{self, Op, TreeQuery};
use ptyard_protocol::{ApiError, header};
use ptyard_tree::PackOptions;

use super::file_call::FileCall;
use super::roots::Roots;
use super::search::{self, Search};
use super::watch::WatchRequest;
use super::{archive, tree, upload};
use crate::disk::{DroppedOffThread, blocking};
use crate::host::Host;
use crate::http::{self, Body, Reply, Request, Response};
use crate::outside_work::WorkKind;

/// `path` has been percent-decoded, and is empty for the root itself.
pub async fn serve(host: Arc<Host>, roots: Arc<Roots>, path: String, request: Request) -> Reply {
    let query: TreeQuery = http::query(&request)?;
    let root = authorized_root(&query, &request)?;
    let is_write = root == files::Root::Workspace && !request.method().is_safe();
    let _work = is_write.then(|| host.outside_work.begin(WorkKind::FileWrite));
    let root = match root {
        files::Root::Workspace => roots.workspace.clone(),
        other => {
            let roots = roots.clone();
            blocking(move || roots.get(other)).await?
        }
    };
    let call = FileCall::new(root, path, &request)?;
    let method = request.method().clone();

    let response = match (&method, call.op()) {
        (&Method::PUT, _) => {
            let mut body = request.into_body();
            let reply = put(&roots, call, &query, &mut body).await;
            http::discard(body);
            reply?
        }
        (&Method::GET | &Method::HEAD, Some(Op::Watch)) => {
            let is_reconnect = http::header(&request, "last-event-id").is_some();
            let is_recursive = call.is_recursive();
            let exclude = tree::exclude(query.exclude.as_deref())?;
            let open_top = Box::new(move || call.open_directory());
            return roots.watches.open(host, WatchRequest { open_top, exclude, is_recursive, is_reconnect }).await;
        }
        (&Method::GET | &Method::HEAD, Some(Op::Search)) => {
            let search = Search::new(&http::query(&request)?)?;
            let exclude = tree::exclude(query.exclude.as_deref().or(Some(search::DEFAULT_EXCLUDE)))?;
            let result =
                roots.workers.start(move |is_abandoned| search.run(call.open_directory()?, exclude, is_abandoned));
            http::json(&result?.await?)?
        }
        (&Method::GET | &Method::HEAD, Some(Op::Archive)) => {
            let exclude = tree::exclude(query.exclude.as_deref())?;
            let options = PackOptions { exclude, partial: query.partial, contents_only: false };
            let source = blocking(move || call.archive_source()).await?;
            archive::download(&roots.workers, source, options, method == Method::GET).await?
        }
        _ => blocking(move || call.perform(&query)).await?,
    };
    Ok(count_as_use(host, response))
}

/// The gateway names the root whose rights it has checked.
fn authorized_root(query: &TreeQuery, request: &Request) -> Result<files::Root, ApiError> {
    let root = query.root.unwrap_or_default();
    if root == files::Root::Workspace || http::header(request, header::ROOT) == Some(root.as_str()) {
        return Ok(root);
    }
    Err(ApiError::forbidden(
        "the gateway is of an earlier release, and cannot authorize other roots than the workspace",
    ))
}

async fn put(roots: &Roots, call: FileCall, query: &TreeQuery, body: &mut Body) -> Reply {
    if call.op() == Some(Op::Archive) {
        let exclude = tree::exclude(query.exclude.as_deref())?;
        let top = blocking(move || call.make_directory()).await?;
        return archive::upload(&roots.workers, top, exclude, body).await;
    }

    let modified = query.modified_ms.and_then(|time| UNIX_EPOCH.checked_add(Duration::from_millis(time)));
    let in_place = query.in_place;
    let target = blocking(move || call.upload_target(in_place).map(DroppedOffThread::new)).await?;
    upload::receive(target, modified, body).await
}

/// A download outlasts the call's hold, so each piece of it counts as use.
fn count_as_use(host: Arc<Host>, response: Response) -> Response {
    response.map(|body| Body::new(body.inspect_frame(move |_| host.touch())))
}
