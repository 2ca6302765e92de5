//! What a backend relies on besides commands: warnings, its users' names, file tickets and waiting in the gateway.

use std::time::Duration;

use futures::TryStreamExt;
use http::Method;
use ptyard_protocol::agent::{Event, Prompt};
use ptyard_tests::*;
use serde_json::json;

#[tokio::test]
async fn an_unknown_field_or_parameter_gets_a_warning_or_a_refusal() {
    let ns = Namespace::with_workspace("unknown", json!({})).await;
    let api = format!("{}/namespaces/{}/shells/demo", ptyard_protocol::PREFIX, ns.name);
    let post = async |route: &str, body: &str| {
        program("kubectl", &["create", "--raw", &format!("{api}/{route}"), "-f", "-", "--request-timeout=1m"], body)
            .await
    };

    let run = r#"{"command": "echo x >>count", "id": "a", "cwd": "/tmp"}"#;
    assert_has!(post("exec/run?fieldValidation=Strict", run).await.exits(1).stderr, "unknown field \"cwd\"");
    let warned = post("exec/run?folow=true", run).await.exits(0);
    assert_has!(warned.stderr, "Warning: unknown field 'cwd'");
    assert_has!(warned.stderr, "Warning: unknown query parameter 'folow';");
    assert_eq!(post("exec/run?fieldValidation=Ignore&x=1", run).await.exits(0).stderr, "");
    assert_eq!(ns.run("demo", "cat count").await, "x\n");

    // The archive's answers are checked too.
    ns.suspend("demo").await;
    let wait = r#"{"id": "a", "timeout": 5}"#;
    assert_has!(post("exec/wait", wait).await.exits(0).stderr, "unknown field 'timeout'");
    post("exec/wait?fieldValidation=Strict", wait).await.exits(1);
}

#[tokio::test]
async fn a_backends_user_is_named_beside_it() {
    let ns = Namespace::with_workspace("behalf", agents::scripted(&[])).await;
    ns.create("AgentSession", "demo", json!({"workspace": "demo"})).await;
    let backend = ns.user("backend", json!("ptyard-use")).await;

    for client in [backend.client().await, ns.client.clone()] {
        let conversation = client.on_behalf_of("Zoë <z@example.com>").conversation("demo");
        let turn = conversation.prompt(&Prompt { text: "say hi".into(), id: None }).await.unwrap();
        let entry = conversation.follow(turn.seq - 1).try_next().await.unwrap().unwrap();
        let Event::Prompt { by, .. } = entry.event else { panic!("{entry:?}") };
        let caller = by.strip_suffix(" (on behalf of Zoë <z@example.com>)").unwrap();
        assert_eq!(caller == backend.name, turn.seq == 1);
    }
    assert_eq!(ns.client.on_behalf_of("a\nb").conversation("demo").status().await.unwrap_err().code(), Some(400));

    let files = backend.client().await.on_behalf_of(&ns.name).files("demo");
    let bearer =
        format!("Authorization: Bearer ticket.ptyard.dev.{}", files.ticket("", &[Method::GET]).await.unwrap().ticket);
    let url = backend.gateway.route(&ns, "workspaces/demo/proxy/files");
    assert_eq!(backend.gateway.curl(&url, &["-H", &bearer, "-H", "X-Ptyard-On-Behalf-Of: forged"], "").await.code, 200);

    let is_the_tickets_call = |line: &&str| line.contains(&ns.name) && line.contains("proxy/files");
    let line = eventually("the call log", async || {
        let log =
            kubectl(&format!("logs -n {SYSTEM} -l app.kubernetes.io/name=ptyard --tail=-1 --since=2m")).await.ok();
        log.lines().find(is_the_tickets_call).map(String::from)
    });
    assert_has!(line.await, &format!(r#""on_behalf_of":"{}""#, ns.name));
}

#[tokio::test]
async fn a_file_ticket_opens_one_path_and_no_port() {
    let ns = Namespace::with_ephemeral_workspace("file-ticket").await;
    let backend = ns.user("backend", json!("ptyard-use")).await;
    let gateway = &backend.gateway;
    let files = backend.client().await.files("demo").anywhere();
    let ticket = files.ticket("~/out/a b", &[Method::GET, Method::PUT]).await.unwrap().ticket;
    let bearer = format!("Authorization: Bearer ticket.ptyard.dev.{ticket}");

    let cases = [
        ("PUT", "proxy/files/out/a%20b?root=home", 200),
        ("GET", "proxy/files/out/a%20b?root=home", 200),
        ("DELETE", "proxy/files/out/a%20b?root=home", 403),
        ("POST", "proxy/files/out/a%20b?root=home&op=move&to=.bashrc", 403),
        ("PUT", "proxy/files/out/a%20b?root=home&op=archive", 403),
        ("GET", "proxy/files/out/a%20b", 403),
        ("GET", "proxy/files/out?root=home", 403),
        ("GET", "proxy/ticket?root=home&path=out/a%20b", 403),
        ("POST", "exec/command", 403),
    ];
    for (method, route, code) in cases {
        let url = gateway.route(&ns, &format!("workspaces/demo/{route}"));
        let response = gateway.curl(&url, &["-X", method, "-H", &bearer, "--data-binary", "{}"], "").await;
        assert_eq!(response.code, code, "for {method} {route}: {}", response.text);
    }
    assert_eq!(gateway.upgrade(&gateway.route(&ns, "workspaces/demo/proxy/ports/80"), &[&bearer]).await.code, 403);
    assert_eq!(ns.run("demo", "cat ~/out/*").await, "{}");

    let rules =
        json!([{"apiGroups": ["connect.ptyard.dev"], "resources": ["workspaces/proxy"], "verbs": ["get", "create"]}]);
    let reader = ns.user("reader", rules).await.client().await.files("demo");
    reader.ticket("a", &[Method::GET]).await.unwrap();
    assert_has!(reader.ticket("a", &[Method::PUT]).await.unwrap_err().to_string(), "cannot update");
}

#[tokio::test]
async fn the_gateway_waits_for_a_workspace_or_says_why_not() {
    let ns = Namespace::new("ready").await;
    let readiness = async |name, seconds| ns.client.readiness(name, Duration::from_secs(seconds)).await;
    ns.create("Workspace", "demo", json!({"setup": "until test -e go; do sleep 0.05; done"})).await;
    ns.create("Workspace", "broken", json!({"setup": "exit 3"})).await;

    assert_eq!(readiness("absent", 120).await.unwrap_err().code(), Some(404));
    assert_eq!(readiness("demo", 0).await.unwrap_err().code(), Some(504));
    assert_has!(readiness("broken", 120).await.unwrap_err().to_string(), "exited with code 3");

    let files = ns.client.files("demo");
    let (ready, written) = tokio::join!(readiness("demo", 120), files.write("go", "", Default::default()));
    written.unwrap();
    assert_eq!(ready.unwrap().phase, "Running");

    ns.patch("Workspace", "demo", json!({"spec": {"suspend": true}})).await;
    assert_eq!(readiness("demo", 120).await.unwrap().phase, "Suspended");
}
