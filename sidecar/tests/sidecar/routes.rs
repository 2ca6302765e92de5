//! The router as a whole: every route of the table, what it answers to any other, and the rules that all routes share.

use std::net::{Ipv4Addr, TcpListener};

use http::request::Builder;
use http::{Method, Request};
use ptyard_protocol::attach::SUBPROTOCOL;
use ptyard_protocol::limits;
use ptyard_protocol::link::{SessionPhase, Start};
use ptyard_protocol::routes::{Kind, Operation, ROUTES, Style, Target};
use serde_json::{Value, json};

use crate::support::orders::{self, WORKSPACE};
use crate::support::{Link, Pod, Response};

/// Gives the pod an object of each kind, and waits until they are ready.
async fn populate(pod: &Pod) -> Link {
    let mut link = pod.configured_link().await;
    link.start(Start { record: true, ..orders::shell("main") }).await;
    link.send(orders::conversation("talk")).await;
    link.session("main", SessionPhase::Running).await;
    link
}

fn uid(kind: Kind) -> &'static str {
    match kind {
        Kind::Workspace | Kind::AgentTask => WORKSPACE,
        Kind::Shell => "main",
        Kind::AgentSession => "talk",
    }
}

fn path(target: impl Into<Target>) -> String {
    let target = target.into();
    target.sidecar_path(uid(target.route().kind))
}

fn upgrade(request: Builder) -> Builder {
    request
        .header("connection", "Upgrade")
        .header("upgrade", "websocket")
        .header("sec-websocket-version", "13")
        .header("sec-websocket-key", "c2l4dGVlbiBieXRlIGtleQ==")
}

#[track_caller]
fn assert_unknown(response: &Response) {
    let error = response.error();
    assert_eq!(error.code, 404);
    assert_eq!(error.message, "this workspace's sidecar is older than this route; restart the workspace to update it");
}

/// A body with which an operation has something to do.
fn body(operation: Operation) -> Value {
    match operation {
        Operation::ShellRun => json!({"command": "true"}),
        Operation::ShellSend => json!({"text": "", "waitMs": 0}),
        Operation::ShellStep => json!({"quietMs": 1}),
        Operation::ShellStop => json!({"graceMs": 0}),
        Operation::ShellResize => json!({"cols": 90, "rows": 20}),
        Operation::ConversationPrompt => json!({"text": "say hello"}),
        Operation::ConversationPermission => json!({"id": "unasked", "optionId": "once"}),
        Operation::CommandCancel => json!({"id": "unasked"}),
        Operation::AgentStart => json!({"ifNeeded": true}),
        _ => json!({}),
    }
}

#[tokio::test]
async fn every_route_of_the_table_is_served() {
    let pod = Pod::start();
    let client = pod.client();
    let _link = populate(&pod).await;
    let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();

    // The other routes need the shell that a stop ends.
    let mut routes: Vec<_> = ROUTES.iter().collect();
    routes.sort_by_key(|route| route.operation == Operation::ShellStop);

    for route in routes {
        let operation = route.operation;
        let target = match operation {
            Operation::Port => Target::port(server.local_addr().unwrap().port()),
            _ => Target::from(operation),
        };
        let request = Request::builder().method(&route.methods[0]).uri(path(target));
        let response = match route.style {
            Style::Socket | Style::JsonOrSocket => client.send(upgrade(request), "").await,
            _ if route.methods[0] == Method::POST => client.send(request, body(operation).to_string()).await,
            _ => client.send(request, "").await,
        };

        match (route.style, operation) {
            (Style::Ticket | Style::Status, _) => assert_unknown(&response),
            (Style::Socket | Style::JsonOrSocket, _) => {
                assert_eq!(response.status, 101, "for {operation:?}: {response:?}")
            }
            (_, Operation::ConversationPermission | Operation::CommandCancel) => {
                assert!(response.error().message.contains("unasked"))
            }
            (_, Operation::ConversationUndo | Operation::ConversationInterrupt) => {
                assert_eq!(response.error().code, 409, "for {operation:?}")
            }
            (_, Operation::TaskSummary | Operation::TaskVerifyLog | Operation::TaskDiff) => {
                assert!(response.error().message.contains("no attempt"), "for {operation:?}")
            }
            _ => assert_eq!(response.status, 200, "for {operation:?}: {response:?}"),
        }
    }
}

#[tokio::test]
async fn any_other_path_or_method_is_taken_for_a_later_releases() {
    let pod = Pod::start();
    let client = pod.client();

    for path in ["/", "/v2/link", "/v1/tasks/a/log", "/v1/shells/main", "/v1/shells/main/exec/later"] {
        assert_unknown(&client.send(Request::post(path), "").await);
    }
    assert_unknown(&client.send(Request::get(path(Operation::ShellRun)), "").await);
    assert_unknown(&client.send(Request::post(path(Operation::ShellLog)), "").await);
    assert_eq!(client.send(Request::head(path(Operation::ShellLog)), "").await.status, 404);
}

#[tokio::test]
async fn a_json_body_is_limited_and_its_faults_are_named() {
    let pod = Pod::start();
    let client = pod.client();
    let _link = populate(&pod).await;
    let run = async |body: String| client.send(Request::post(path(Operation::ShellRun)), body).await;

    let padded = |length: usize| {
        let json = r#"{"command": "true"}"#;
        json.to_owned() + &" ".repeat(length - json.len())
    };
    assert_eq!(run(padded(limits::JSON_BODY)).await.status, 200);
    assert_eq!(run(padded(limits::JSON_BODY + 1)).await.error().code, 413);

    assert_eq!(run("\u{feff}{\"command\": \"true\"}".into()).await.status, 200);
    assert!(run(String::new()).await.error().message.contains("missing field `command`"));
}

#[tokio::test]
async fn a_socket_route_needs_an_upgrade_and_speaks_one_subprotocol() {
    let pod = Pod::start();
    let client = pod.client();
    let _link = populate(&pod).await;
    let attach = || Request::get(path(Operation::ShellAttach));
    let offer = async |offers: &str| client.send(upgrade(attach()).header("sec-websocket-protocol", offers), "").await;

    assert!(client.send(attach(), "").await.error().message.starts_with("this route needs a WebSocket upgrade"));
    assert_eq!(offer("other").await.error().message, format!("this route speaks the subprotocol {SUBPROTOCOL}"));

    let accepted = offer(&format!("other, {SUBPROTOCOL}")).await;
    assert_eq!(accepted.status, 101);
    assert_eq!(accepted.headers["sec-websocket-protocol"], SUBPROTOCOL);
    // The gateway would pass it on, and some clients refuse an upgrade that has one.
    assert!(!accepted.headers.contains_key("content-length"));
}

#[tokio::test]
async fn a_session_and_a_conversation_each_take_their_limit_of_clients() {
    let pod = Pod::start();
    let client = pod.client();
    let _link = populate(&pod).await;

    for operation in [Operation::ShellWatch, Operation::ConversationAttach] {
        let mut sockets = Vec::new();
        for _ in 0..limits::CLIENTS {
            sockets.push(client.open_socket(&path(operation)).await);
        }

        let one_more = client.send(upgrade(Request::get(path(operation))), "").await;
        assert_eq!(one_more.error().code, 429, "for {operation:?}");
    }
}

#[tokio::test]
async fn a_call_waits_for_the_order_that_introduces_its_object() {
    let pod = Pod::start();
    let client = pod.client();

    let call = client.get(Operation::ShellScreen, "main");
    let (response, _link) = tokio::join!(call, populate(&pod));
    assert_eq!(response.status, 200);
}
