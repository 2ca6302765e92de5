//! The routes of the client's `wire` and of the collector's [`messages`](crate::messages).

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{self, Path, Query, Request};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, delete, get, post, put};
use axum::{Json, Router};
use bytes::Bytes;
use http::{HeaderValue, StatusCode};
use ptyard_cluster::archive::wire::{ANSWER_HEADER, WORKSPACES_PATH};
use ptyard_cluster::archive::{Error, WorkspaceKey};
use ptyard_protocol::routes::{Kind, Operation, ROUTES};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::state::{State, read_body};
use crate::format::{LogKind, WorkspaceFolder};
use crate::read::{self, Call, NoAnswer, error_response};
use crate::write::{Workspace, content, conversation, listing, shell};

/// Only `wait` has a body, with a few short fields.
const READ_BODY_BYTES: usize = 64 * 1024;

type StateExtractor = extract::State<Arc<State>>;

/// The variable parts of a path. Those that a route lacks are empty.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Parameters {
    cluster: String,
    namespace: String,
    workspace: String,
    uid: String,
    session: String,
    log: Option<LogKind>,
}

#[derive(Deserialize)]
struct ListQuery {
    after: Option<String>,
}

/// A call about one workspace that is not a session route.
#[derive(Clone, Copy)]
enum Command {
    Register,
    Mark,
    MergeLog,
    SealedSessions,
    PutRuns,
    PutBlob,
    PutSession,
    Cursor,
    Append,
    Checkpoints,
    UpdateCheckpoints,
    Task,
    UpdateTask,
    DeleteWorkspace,
    RemoveRecords,
    DeleteObject,
}

pub fn router(state: Arc<State>) -> Router {
    let run = |command| move |state, parameters, body| serve_command(command, state, parameters, body);
    let workspaces = format!("/v1/{{cluster}}{WORKSPACES_PATH}");
    let path = |tail: &str| format!("{workspaces}/{{namespace}}/{{workspace}}{tail}");

    let mut router = Router::new()
        .route(&workspaces, get(serve_listing))
        .route(&path(""), put(run(Command::Register)).delete(run(Command::DeleteWorkspace)))
        .route(&path("/records"), delete(run(Command::RemoveRecords)))
        .route(&path("/objects/{uid}"), delete(run(Command::DeleteObject)))
        .route(&path("/marks"), put(run(Command::Mark)))
        .route(&path("/logs/{log}"), put(run(Command::MergeLog)))
        .route(&path("/shells/{uid}"), get(run(Command::SealedSessions)))
        .route(&path("/shells/{uid}/runs"), post(run(Command::PutRuns)))
        .route(&path("/shells/{uid}/sessions"), post(run(Command::PutSession)))
        .route(&path("/shells/{uid}/sessions/{session}/blobs"), post(run(Command::PutBlob)))
        .route(&path("/agentsessions/{uid}"), get(run(Command::Cursor)).post(run(Command::Append)))
        .route(
            &path("/agentsessions/{uid}/checkpoints"),
            get(run(Command::Checkpoints)).post(run(Command::UpdateCheckpoints)),
        )
        .route(&path("/task"), get(run(Command::Task)).post(run(Command::UpdateTask)));

    for route in ROUTES {
        let read = move |state, parameters, request| serve_read(route.operation, state, parameters, request);
        for pattern in route.sidecar_patterns() {
            router = router.route(&path(&format!("/read{pattern}")), any(read));
        }
    }

    let unknown = || Error::Refused("it does not know this route; it may be of another release".into());
    router.fallback(async move || error_response(&unknown().into_api_error())).with_state(state)
}

async fn serve_listing(
    state: StateExtractor,
    Path(parameters): Path<Parameters>,
    Query(query): Query<ListQuery>,
) -> Response {
    let after = query.after.as_deref().and_then(|after| after.split_once('/'));
    let after = after.map(|(namespace, uid)| WorkspaceKey { namespace: namespace.into(), uid: uid.into() });

    let page = listing::page(&state.store, &parameters.cluster, after).await;
    page.map_or_else(|error| failure(&state, &parameters, error), reply)
}

async fn serve_read(
    operation: Operation,
    state: StateExtractor,
    Path(parameters): Path<Parameters>,
    request: Request,
) -> Response {
    let mut response = match answer(operation, &state, &parameters, request).await {
        Ok(response) => response,
        Err(NoAnswer::Refused(error)) => error_response(&error),
        Err(NoAnswer::NotArchived) => return StatusCode::NO_CONTENT.into_response(),
        Err(NoAnswer::Failed(error)) => return failure(&state, &parameters, error),
    };

    state.metrics.answers.inc();
    response.headers_mut().insert(ANSWER_HEADER, HeaderValue::from_static("true"));
    response
}

async fn answer(
    operation: Operation,
    state: &State,
    parameters: &Parameters,
    request: Request,
) -> Result<Response, NoAnswer> {
    let (head, body) = request.into_parts();

    let call = Call {
        store: state.store.clone(),
        workspace: parameters.folder()?,
        uid: parameters.uid.clone(),
        query: head.uri.query().unwrap_or_default().into(),
        headers: head.headers,
        place: state.reads.enter(&parameters.namespace).await?,
        body: read_body(body, READ_BODY_BYTES).await?,
    };
    read::answer(operation, call).await
}

async fn serve_command(
    command: Command,
    state: StateExtractor,
    Path(parameters): Path<Parameters>,
    body: Body,
) -> Response {
    let result = run_to_end(command, &state, parameters.clone(), body).await;
    result.unwrap_or_else(|error| failure(&state, &parameters, error))
}

/// A command has a task of its own. If its caller went away and it let go of its locks, a write that it had begun
/// could land after a newer one.
async fn run_to_end(command: Command, state: &State, parameters: Parameters, body: Body) -> Result<Response, Error> {
    let workspace = state.workspace(parameters.folder()?);
    let upload = state.upload(body).await?;

    let task = tokio::spawn(async move {
        let result = command.run(&workspace, &parameters, upload.bytes.clone()).await;
        drop(upload);
        result
    });
    task.await.map_err(|error| Error::Unavailable(error.to_string()))?
}

impl Command {
    async fn run(self, workspace: &Workspace, parameters: &Parameters, body: Bytes) -> Result<Response, Error> {
        let shell = || workspace.folder.object(Kind::Shell, &parameters.uid);
        let conversation = || workspace.folder.object(Kind::AgentSession, &parameters.uid);

        match self {
            Self::Register => workspace.register(parse(&body)?).await.map(reply),
            Self::Mark => workspace.mark(parse(&body)?).await.map(reply),
            Self::MergeLog => {
                let kind = parameters.log.ok_or_else(|| Error::Refused("the path names no log".into()))?;
                workspace.merge_log(kind, &String::from_utf8_lossy(&body)).await.map(reply)
            }

            Self::SealedSessions => shell::sealed_sessions(workspace, &shell()?).await.map(reply),
            Self::PutRuns => shell::put_runs(workspace, &shell()?, parse(&body)?).await.map(reply),
            Self::PutBlob => shell::put_blob(workspace, &shell()?, &parameters.session, body).await.map(reply),
            Self::PutSession => shell::put_session(workspace, &shell()?, parse(&body)?).await.map(reply),

            Self::Cursor => conversation::cursor(workspace, &conversation()?).await.map(reply),
            Self::Append => {
                let (append, entries) = parse_first_line(body)?;
                conversation::append(workspace, &conversation()?, append, entries).await.map(reply)
            }

            Self::Checkpoints => content::checkpoints(workspace, &conversation()?).await.map(reply),
            Self::UpdateCheckpoints => {
                let (update, patch) = parse_first_line(body)?;
                content::update_checkpoints(workspace, &conversation()?, update, patch).await.map(reply)
            }
            Self::Task => content::task(workspace).await.map(reply),
            Self::UpdateTask => {
                let (update, record) = parse_first_line(body)?;
                content::update_task(workspace, update, record).await.map(reply)
            }

            Self::DeleteWorkspace => workspace.delete().await.map(reply),
            Self::RemoveRecords => workspace.remove_records().await.map(reply),
            Self::DeleteObject => workspace.delete_object(&parameters.uid).await.map(reply),
        }
    }
}

impl Parameters {
    fn folder(&self) -> Result<WorkspaceFolder, Error> {
        let key = WorkspaceKey { namespace: self.namespace.clone(), uid: self.workspace.clone() };
        WorkspaceFolder::new(&self.cluster, &key)
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(body).map_err(|_| Error::Refused("the body is not what this release expects".into()))
}

/// A line of JSON, and what follows it.
fn parse_first_line<T: DeserializeOwned>(body: Bytes) -> Result<(T, Bytes), Error> {
    let end = memchr::memchr(b'\n', &body).map_or(body.len(), |newline| newline + 1);
    Ok((parse(&body[..end])?, body.slice(end..)))
}

fn reply(value: impl Serialize) -> Response {
    Json(value).into_response()
}

fn failure(state: &State, parameters: &Parameters, error: Error) -> Response {
    let Parameters { namespace, workspace, .. } = parameters;
    tracing::warn!(namespace, workspace, %error, "a call failed");

    state.metrics.count_failure(&error);
    error_response(&error.into_api_error())
}
