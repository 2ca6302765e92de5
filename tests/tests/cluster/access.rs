//! Nobody without the right gets in: through the API server, at the gateway endpoint, or straight to a pod.

use ptyard_tests::*;
use serde_json::{Value, json};

/// A workspace with a conversation, a file, and `marker2` on its screen.
async fn demo(topic: &str) -> Namespace {
    let ns = Namespace::with_workspace(topic, agents::scripted(&[])).await;
    ns.create("AgentSession", "demo", json!({"workspace": "demo"})).await;
    ns.run("demo", "echo marker$((1+1)) | tee file").await;
    ns
}

#[tokio::test]
async fn the_view_role_can_watch_and_cannot_type() {
    let ns = demo("view").await;
    let viewer = ns.user("viewer", json!("ptyard-view")).await;
    let read_everything = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]);
    let auditor = ns.user("auditor", read_everything).await;

    let allowed: [&[&str]; _] = [&["screen", "demo"], &["logs", "demo"], &["agent", "history", "demo"], &["ls"]];
    let refused: [&[&str]; _] = [
        &["attach", "demo"],
        &["run", "demo", "touch typed"],
        &["kill", "demo"],
        &["reset", "demo"],
        &["prompt", "demo", "say x"],
        &["cp", "demo:file", "/tmp"],
    ];
    for user in [viewer, auditor] {
        for flags in user.flags_for_each_endpoint() {
            let mut terminal = ns.terminal(&[&flags[..], &["attach", "demo", "--read-only"]].concat());
            terminal.shows("marker2").await;
            terminal.type_in("touch typed\r\x1d");
            assert_eq!(terminal.exit_code().await, Some(0));

            for command in allowed {
                user.ptyard(&flags, command).await.ok();
            }
            for command in refused {
                assert_has!(user.ptyard(&flags, command).await.exits(125).stderr, "cannot");
            }
        }
    }
    assert_eq!(ns.run("demo", "ls").await, "file\n");
}

#[tokio::test]
async fn use_and_manage_do_what_they_say_and_a_right_can_name_one_shell() {
    let ns = demo("roles").await;

    let user = ns.user("user", json!("ptyard-use")).await;
    for flags in user.flags_for_each_endpoint() {
        assert_eq!(user.ptyard(&flags, &["run", "demo/own", "echo yes"]).await.ok(), "yes\n");
        assert_has!(user.ptyard(&flags, &["suspend", "demo"]).await.refused(), "forbidden");
        assert_has!(user.ptyard(&flags, &["-n", "default", "run", "demo", "true"]).await.refused(), "cannot create");
    }

    let one_shell = json!([{
        "apiGroups": ["connect.ptyard.dev"],
        "resources": ["shells/exec"],
        "resourceNames": ["demo.own"],
        "verbs": ["create"],
    }]);
    let narrow = ns.user("narrow", one_shell).await;
    for flags in narrow.flags_for_each_endpoint() {
        narrow.ptyard(&flags, &["run", "demo/own", "true"]).await.ok();
        assert_has!(narrow.ptyard(&flags, &["run", "demo", "true"]).await.refused(), "cannot create");
    }
    let logs = eventually("the refusal to be logged", async || logs_with_a_refusal_of(&narrow).await).await;
    assert!(!logs.contains(&narrow.token));

    let manager = ns.user("manager", json!("ptyard-manage")).await;
    manager.ptyard(&manager.api_server_flags(), &["delete", "demo", "--volume"]).await.ok();
    ns.gone("PersistentVolumeClaim", "ws-demo").await;
}

/// The operator's logs, if they have a call that was refused to this user's token.
async fn logs_with_a_refusal_of(user: &User) -> Option<String> {
    let logs = kubectl("logs --namespace=ptyard-system --selector=app.kubernetes.io/name=ptyard --tail=-1").await.ok();
    for line in logs.lines().filter(|line| line.contains(&user.name)) {
        let call: Value = serde_json::from_str(line).unwrap();
        if call["code"] == 403 && call["proof"] == "token" {
            return Some(logs);
        }
    }
    None
}

#[tokio::test]
async fn the_gateway_endpoint_decides_alike_on_every_route_and_believes_no_header() {
    let ns = demo("endpoint").await;
    let user = ns.user("user", json!("ptyard-use")).await;
    let viewer = ns.user("viewer", json!("ptyard-view")).await;
    let gateway = &user.gateway;
    let route = |route| gateway.route(&ns, route);

    let cases = [
        (user.bearer(), 200),
        (viewer.bearer(), 403),
        ("Authorization: Bearer wrong".into(), 401),
        ("X-Remote-User: admin".into(), 401),
    ];
    for (header, code) in cases {
        let options = ["-H", &header, "-d", r#"{"command":"true"}"#];
        let run = gateway.curl(&route("shells/demo/exec/run"), &options, "").await;
        let headers = [&header, "X-Remote-Group: system:masters"];
        let attach = gateway.upgrade(&route("shells/demo/attach"), &headers).await;
        let acp = gateway.upgrade(&route("agentsessions/demo/attach"), &headers).await;

        assert_eq!(run.code, code, "for {header}");
        if code == 200 {
            assert_eq!([attach.code, acp.code], [101; 2]);
            assert_lacks!(attach.text, "connection: close");
            assert_has!(acp.text, "acp-connection-id");
        } else {
            assert_eq!([attach.code, acp.code], [code; 2], "for {header}");
            assert_has!(attach.text, "connection: close");
            assert_has!(run.text, r#""kind":"Status""#);
        }
    }
    assert_eq!(gateway.upgrade(&route("shells/demo/log/../attach"), &[&viewer.bearer()]).await.code, 400);

    // Even with the cluster administrator's own certificate, which is not the front proxy's.
    let config = kubectl("config view --minify -o json").await.json();
    let admin = &config["users"][0]["user"];
    let name = "ptyard.ptyard-system.svc";
    let resolve = format!("{name}:443:{}", gateway.ip());
    let options = [
        ["--resolve", &resolve],
        ["--cert", admin["client-certificate"].as_str().unwrap()],
        ["--key", admin["client-key"].as_str().unwrap()],
        ["-H", "X-Remote-User: admin"],
        ["-H", "X-Remote-Group: system:masters"],
    ];
    let url = route("shells/demo/log").replace(gateway.ip(), name);
    assert_eq!(gateway.curl(&url, options.as_flattened(), "").await.code, 401);
}

#[tokio::test]
async fn a_ticket_opens_one_route_of_one_shell() {
    let ns = demo("tickets").await;
    ns.run("demo/other", "true").await;
    let viewer = ns.user("viewer", json!("ptyard-view")).await;
    let gateway = &viewer.gateway;
    let present = async |route, ticket: &str| {
        let offer = format!("Sec-WebSocket-Protocol: v1.ptyard.dev, ticket.ptyard.dev.{ticket}");
        gateway.upgrade(&gateway.route(&ns, route), &[&offer, "Origin: https://ide.example"]).await
    };

    let shell = ns.client.shell("demo.other");
    let writing = shell.ticket(false).await.unwrap().ticket;
    let watching = shell.ticket(true).await.unwrap().ticket;

    let accepted = present("shells/demo.other/attach", &writing).await;
    assert_eq!(accepted.code, 101, "{accepted:?}");
    assert_has!(accepted.text, "sec-websocket-protocol: v1.ptyard.dev\r\n");
    assert_lacks!(accepted.text, "ticket");

    assert_eq!(present("shells/demo.other/log/watch", &watching).await.code, 101);
    assert_eq!(present("shells/demo.other/attach", &watching).await.code, 403);
    assert_eq!(present("shells/demo/attach", &writing).await.code, 403);
    assert_eq!(present("shells/demo.other/attach/ticket", &writing).await.code, 403);
    assert_eq!(present("shells/demo.other/attach", &writing[1..]).await.code, 401);

    let mint = gateway.route(&ns, "shells/demo/attach/ticket");
    assert_eq!(gateway.curl(&mint, &["-H", &viewer.bearer()], "").await.code, 403);

    ns.ptyard(&["delete", "demo/other"]).await.ok();
    ns.run("demo/other", "true").await;
    assert_has!(present("shells/demo.other/attach", &writing).await.text, "earlier object");
}

#[tokio::test]
async fn revoking_access_closes_the_socket_and_not_the_session() {
    let ns = demo("revoke").await;
    let unbound = ns.user("unbound", json!("ptyard-use")).await;
    let deleted = ns.user("deleted", json!("ptyard-use")).await;

    let cases = [
        (unbound.api_server_flags(), "RoleBinding", "unbound"),
        (deleted.gateway_flags(), "ServiceAccount", "deleted"),
    ];
    for (flags, kind, name) in cases {
        let mut terminal = ns.terminal(&[&flags[..], &["attach", "demo"]].concat());
        terminal.shows("marker2").await;

        ns.delete(kind, name).await;
        terminal.shows("revoked").await;
        assert_eq!(terminal.exit_code().await, Some(125));
    }
    assert_eq!(ns.status("Shell", "demo").await["restarts"], 0);
}

#[tokio::test]
async fn a_sidecar_opens_only_to_the_operator() {
    let ns = demo("pod").await;
    ns.workspace("other", json!({"storage": {"ephemeral": true}})).await;
    let pod = ns.running_pod("ws-other").await;
    let name = format!("{}.pod.ptyard.dev", pod["metadata"]["uid"].as_str().unwrap());
    let ip = pod["status"]["podIP"].as_str().unwrap();

    let curl = |name: &str, options: &str| {
        let url = format!("https://{name}:7689/v1/admit");
        format!("curl -sS --cacert /.ptyard/tls/ca.crt --resolve {name}:7689:{ip} {options} {url}")
    };
    for (command, refusal) in [
        (curl(&name, ""), "certificate required"),
        (curl(&name, "--cert /.ptyard/tls/identity.pem"), "unsupported certificate"),
        (curl("another.pod.ptyard.dev", ""), "no alternative certificate subject name"),
        (format!("curl -sS http://{ip}:7689/v1/admit"), "curl: ("),
    ] {
        let output = ns.ptyard(&["run", "demo", &command]).await;
        assert_ne!(output.code, 0, "{output:?}");
        assert_has!(output.stdout, refusal);
    }

    let replicas = faults::operators().await;
    let account = replicas[0]["spec"]["serviceAccountName"].as_str().unwrap();
    for verb in ["get", "list", "watch", "patch", "delete"] {
        let question = format!("auth can-i {verb} secrets --as=system:serviceaccount:{SYSTEM}:{account}");
        assert_eq!(ns.kubectl(&question).await.stdout, "no\n");
    }
}
