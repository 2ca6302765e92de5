//! A sidecar that is short of file descriptors, by every count from none up.
//!
//! The limit is the whole process's, so this is a program of its own with one test. Its calls go over a connection that
//! was opened beforehand, as the gateway's do.

#[expect(dead_code, unused_imports, reason = "it serves the other tests too")]
#[path = "sidecar/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};

use bytes::Bytes;
use http::Request;
use http::request::Builder;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use ptyard_protocol::drive::{Answer, Outcome};
use ptyard_protocol::files::Listing;
use ptyard_protocol::link::SessionPhase;
use ptyard_protocol::routes::{Operation, Target};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use support::orders::{self, WORKSPACE};
use support::{Pod, Response, within};

const LIMIT: u64 = 128;
/// Every call works with this many.
const ENOUGH: usize = 14;

/// Takes all descriptors but `spare`, until the result is dropped.
fn leave_spare(spare: usize) -> Vec<File> {
    let mut taken: Vec<File> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
    taken.truncate(taken.len() - spare);
    taken
}

struct Connection(SendRequest<Full<Bytes>>);

impl Connection {
    async fn open(pod: &Pod) -> Self {
        let stream = TokioIo::new(pod.client().connect().await.unwrap());
        let (sender, connection) = http1::handshake(stream).await.unwrap();
        tokio::spawn(connection);
        Self(sender)
    }

    async fn send(&mut self, spare: usize, request: Builder, body: String) -> Response {
        let request = request.header("host", "sidecar").body(Full::from(body)).unwrap();
        let what = format!("the answer to {} with {spare} descriptors", request.uri());
        self.0.ready().await.unwrap();

        let _taken = leave_spare(spare);
        let (head, body) = within(&what, self.0.send_request(request)).await.unwrap().into_parts();
        let body = within(&what, body.collect()).await.unwrap().to_bytes();
        Response { status: head.status.as_u16(), headers: head.headers, body }
    }

    async fn call(&mut self, spare: usize, operation: Operation, body: Value) -> Response {
        self.send(spare, Request::post(Target::from(operation).sidecar_path("main")), body.to_string()).await
    }
}

/// Whether the call was refused for want of descriptors, in words that say so.
#[track_caller]
fn is_refused(response: &Response, spare: usize) -> bool {
    if response.status != 503 {
        return false;
    }
    assert!(response.error().message.contains("too many open files"), "{response:?}");
    assert!(spare < ENOUGH, "{response:?}");
    true
}

async fn a_run_is_refused_whole_or_runs_once(pod: &Pod, connection: &mut Connection, spare: usize) {
    let file = format!("ran-{spare}");
    let request = json!({"id": file, "command": format!("echo x >>{file}; echo out; (exit 3)")});

    let mut response = connection.call(spare, Operation::ShellRun, request.clone()).await;
    if is_refused(&response, spare) {
        assert!(response.error().message.contains("nothing was run"), "{response:?}");
        assert_eq!(pod.read(&file), "");
        response = connection.call(2 * ENOUGH, Operation::ShellRun, request).await;
    }

    let answer: Answer = response.json();
    assert_eq!(answer.status, Outcome::Completed);
    assert_eq!(answer.exit_code, Some(3));
    assert_eq!(answer.output, "out\n");
    assert_eq!(pod.read(&file), "x\n");
}

async fn the_other_verbs_answer_truly(connection: &mut Connection, spare: usize) {
    let waited = connection.call(spare, Operation::ShellWait, json!({})).await;
    if !is_refused(&waited, spare) {
        let answer: Answer = waited.json();
        assert!(answer.exit_code == Some(3) || answer.status == Outcome::Quiet, "{answer:?}");
    }

    let step = json!({"text": "echo $((6*7))", "until": "42\n. $"});
    assert_eq!(connection.call(spare, Operation::ShellStep, step).await.json::<Answer>().status, Outcome::Matched);

    let cancelled = connection.call(spare, Operation::ShellCancel, json!({})).await;
    if !is_refused(&cancelled, spare) {
        assert_ne!(cancelled.json::<Answer>().status, Outcome::Running);
    }
}

async fn no_file_is_overlooked(pod: &Pod, connection: &mut Connection, spare: usize) {
    let path = |name: &str| Target::file(["folder", name]).sidecar_path(WORKSPACE);

    let create = Request::put(path("a")).header("if-none-match", "*");
    let created = connection.send(spare, create, "new".into()).await;
    assert!(is_refused(&created, spare) || created.status == 412, "{created:?}");

    let moved = connection.send(spare, Request::post(path("b") + "?op=move&to=folder/a"), String::new()).await;
    assert!(is_refused(&moved, spare) || moved.status == 409, "{moved:?}");

    let written = connection.send(spare, Request::put(path("b")), "b".into()).await;
    assert!(is_refused(&written, spare) || written.status == 200, "{written:?}");

    let read = connection.send(spare, Request::get(path("a")), String::new()).await;
    assert!(is_refused(&read, spare) || read.text() == "a", "{read:?}");

    let list = Request::get(Target::file(["folder"]).sidecar_path(WORKSPACE));
    let listed = connection.send(spare, list, String::new()).await;
    assert!(is_refused(&listed, spare) || listed.json::<Listing>().entries.len() == 2, "{listed:?}");
    assert_eq!(fs::read_dir(pod.path("folder")).unwrap().count(), 2, "with {spare}");
}

async fn a_finished_jobs_log_is_whole_or_refused(connection: &mut Connection, spare: usize) {
    let request = Request::get(Target::from(Operation::ShellLog).sidecar_path("job"));
    let log = connection.send(spare, request, String::new()).await;
    assert!(is_refused(&log, spare) || log.text() == "last words\n", "{log:?}");
}

#[tokio::test]
async fn each_call_works_or_says_that_it_did_nothing_and_the_next_one_works() {
    let pod = Pod::start();
    fs::create_dir(pod.path("folder")).unwrap();
    fs::write(pod.path("folder/a"), "a").unwrap();
    fs::write(pod.path("folder/b"), "b").unwrap();
    let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let mut link = pod.configured_link().await;
    link.start(orders::shell("main")).await;
    link.session("main", SessionPhase::Running).await;
    link.start(orders::script("job", "echo last words")).await;
    link.session("job", SessionPhase::Exited).await;
    link.setup_done().await;
    let mut connection = Connection::open(&pod).await;
    setrlimit(Resource::Nofile, Rlimit { current: Some(LIMIT), ..getrlimit(Resource::Nofile) }).unwrap();

    let tunnel = Request::get(Target::port(server.local_addr().unwrap().port()).sidecar_path(WORKSPACE));
    let tunnelled = connection.send(0, tunnel, String::new()).await;
    // A write behind the scenes may have given one back, and then only the missing upgrade is wrong.
    assert!(is_refused(&tunnelled, 0) || tunnelled.status == 400, "{tunnelled:?}");

    for spare in 0..=ENOUGH {
        a_run_is_refused_whole_or_runs_once(&pod, &mut connection, spare).await;
        the_other_verbs_answer_truly(&mut connection, spare).await;
        no_file_is_overlooked(&pod, &mut connection, spare).await;
        a_finished_jobs_log_is_whole_or_refused(&mut connection, spare).await;
    }
}
