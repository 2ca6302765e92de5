//! What is answered before anyone is authenticated.

use ptyard_protocol::PREFIX;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::fixture::{ALLOWED_ORIGIN, Fixture, PIPE, session};

#[tokio::test]
async fn documents_need_no_credentials_from_any_origin() {
    let gateway = Fixture::new();
    let cases = [
        ("GET /apis".to_owned(), "groups"),
        ("GET /apis/connect.ptyard.dev/".to_owned(), "preferredVersion"),
        (format!("GET {PREFIX}"), "resources"),
        (format!("GET {PREFIX}/"), "resources"),
        ("GET /openapi/v2".to_owned(), "swagger"),
        ("GET /openapi/v3".to_owned(), "paths"),
        (format!("GET /openapi/v3{PREFIX}"), "openapi"),
        ("GET /openapi.json".to_owned(), "components"),
        (session("GET", "console/bundle"), "files"),
    ];

    for (line, key) in cases {
        let answer = gateway.send(&line, &[("origin", "https://other.example")]).await;
        assert_eq!(answer.status, 200, "for {line}");
        assert_eq!(answer.header("content-type"), Some("application/json"), "for {line}");
        assert!(answer.json().get(key).is_some(), "for {line}");
    }
}

#[tokio::test]
async fn every_refusal_is_a_status_that_no_browser_runs() {
    let gateway = Fixture::new();
    let cases = [
        ("GET /".to_owned(), 404, "session routes start with", None),
        ("POST /apis".to_owned(), 404, "session routes start with", None),
        ("POST /openapi.json".to_owned(), 404, "session routes start with", None),
        (session("POST", "console/bundle"), 404, "no session route \"/namespaces/n/console/bundle\"", None),
        (session("GET", "shells/a/log%2F..%2Fattach"), 400, "a path segment must not be", None),
        (session("GET", "shells/a/%ff"), 400, "not UTF-8", None),
        (session("GET", "shells/a/exec/run"), 405, "this route takes POST", Some("POST")),
        (session("PATCH", "workspaces/a/proxy/files"), 405, "takes GET, HEAD", Some("GET, HEAD, PUT, POST, DELETE")),
        (session("GET", "shells%2Fa%2Flog"), 401, "send a bearer token", None),
    ];

    for (line, code, text, allow) in cases {
        let answer = gateway.send(&line, &[]).await;
        assert_eq!(answer.status, code, "for {line}");
        assert_eq!(answer.json()["code"], code, "for {line}");
        assert!(answer.json()["message"].as_str().unwrap().contains(text), "for {line}: {}", answer.body);
        assert_eq!(answer.header("allow"), allow, "for {line}");
        assert_eq!(answer.header("x-content-type-options"), Some("nosniff"), "for {line}");
        assert_eq!(answer.header("content-security-policy"), Some("sandbox; default-src 'none'"), "for {line}");
        assert_eq!(answer.header("cache-control"), Some("no-store"), "for {line}");
    }
}

#[tokio::test]
async fn head_is_not_taken_for_get() {
    let gateway = Fixture::new();
    let cases = [("HEAD /apis".to_owned(), 404), (session("HEAD", "shells/a/log"), 405)];

    for (line, code) in cases {
        let answer = gateway.send(&line, &[]).await;
        assert_eq!(answer.status, code, "for {line}");
        assert_eq!(answer.body, "", "for {line}");
        assert!(answer.header("content-length").is_some_and(|length| length != "0"), "for {line}");
    }
}

#[tokio::test]
async fn only_an_allowed_origin_gets_a_preflight_and_cors_headers() {
    let gateway = Fixture::new();
    let cases = [
        ("OPTIONS", Some(ALLOWED_ORIGIN), 200, Some(ALLOWED_ORIGIN)),
        ("GET", Some(ALLOWED_ORIGIN), 401, Some(ALLOWED_ORIGIN)),
        ("OPTIONS", Some("https://other.example"), 403, None),
        ("GET", Some("https://other.example"), 403, None),
        ("OPTIONS", None, 405, None),
    ];

    for (method, origin, code, allowed) in cases {
        let headers = origin.map(|origin| ("origin", origin));
        let answer = gateway.send(&session(method, "shells/a/log"), headers.as_slice()).await;
        assert_eq!(answer.status, code, "for {method} from {origin:?}");
        assert_eq!(answer.header("access-control-allow-origin"), allowed, "for {method} from {origin:?}");
    }
}

#[tokio::test]
async fn a_refused_upgrade_closes_its_connection() {
    let gateway = Fixture::new();
    let line = session("GET", "shells/a/attach");

    let refused_upgrade = gateway.send(&line, &[("upgrade", "websocket"), ("connection", "upgrade")]).await;
    assert_eq!(refused_upgrade.header("connection"), Some("close"));

    let other_refusal = gateway.send(&line, &[]).await;
    assert_eq!(other_refusal.header("connection"), None);
}

#[tokio::test(start_paused = true)]
async fn a_client_can_finish_sending_a_refused_body_and_then_read_the_refusal() {
    let gateway = Fixture::new();
    let body = vec![b'x'; 256 * PIPE];
    let head =
        format!("{} HTTP/1.1\r\ncontent-length: {}\r\n\r\n", session("PUT", "workspaces/a/proxy/files/x"), body.len());

    let mut connection = gateway.connect();
    connection.write_all(head.as_bytes()).await.unwrap();
    connection.write_all(&body).await.unwrap();

    // The read ends when the idle connection times out.
    let mut answer = String::new();
    connection.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 401"), "{answer}");
}
