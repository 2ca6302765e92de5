//! The limits of calls to a shell and to files, and of what a shell keeps.

use futures::future::join_all;
use ptyard_client::Shell;
use ptyard_protocol::attach::{AttachQuery, LogQuery};
use ptyard_protocol::{drive, limits};
use ptyard_tests::*;
use serde_json::{Value, json};

use super::support::{assert_survived, capped, code, text};

#[derive(Debug, Clone, Copy)]
enum Verb {
    Run,
    Step,
    Resize,
}

/// The HTTP status of a call.
async fn call(shell: &Shell, verb: Verb, body: Value) -> u16 {
    match verb {
        Verb::Run => code(shell.run(&serde_json::from_value(body).unwrap()).await),
        Verb::Step => code(shell.step(&serde_json::from_value(body).unwrap()).await),
        Verb::Resize => code(shell.resize(&serde_json::from_value(body).unwrap()).await),
    }
}

#[tokio::test]
async fn calls_take_their_limits_and_refuse_more() {
    let ns = capped("limits-calls", 128).await;

    fields_are_limited(&ns).await;
    the_largest_screen_is_filled_and_drawn(&ns).await;
    input_and_grace_are_limited(&ns).await;
    bodies_are_limited(&ns).await;

    assert_survived(&ns).await;
}

/// Leaves the terminal at its largest size.
async fn fields_are_limited(ns: &Namespace) {
    /// A call's body, with one field of this size.
    type Body = fn(usize) -> Value;

    let day = limits::TIMEOUT.as_millis() as usize;
    let cases: [(Verb, usize, u16, Body); _] = [
        (Verb::Run, limits::COMMAND, 413, |n| json!({"command": format!("#{}", text(n - 1))})),
        (Verb::Run, limits::ID, 400, |n| json!({"command": "true", "id": text(n)})),
        (Verb::Run, limits::OUTPUT, 400, |n| json!({"command": "seq 2000000", "maxBytes": n, "raw": true})),
        (Verb::Run, day, 400, |n| json!({"command": "true", "timeoutMs": n})),
        (Verb::Step, day, 400, |n| json!({"quietMs": n, "timeoutMs": 1})),
        (Verb::Step, limits::PATTERN, 400, |n| json!({"until": text(n), "timeoutMs": 1})),
        (Verb::Resize, limits::COLS.into(), 400, |n| json!({"cols": n, "rows": 500})),
        (Verb::Resize, limits::ROWS.into(), 400, |n| json!({"cols": 1000, "rows": n})),
    ];
    let shell = ns.client.shell("demo");
    for (verb, limit, refusal, body) in cases {
        for (size, expected) in [(limit, 200), (limit + 1, refusal), (10 * limit, refusal)] {
            assert_eq!(call(&shell, verb, body(size)).await, expected, "{verb:?} {} at {size}", body(2));
        }
    }

    // A short pattern that would compile to a huge one.
    assert_eq!(call(&shell, Verb::Step, json!({"until": "((a{99}){99}){99}"})).await, 400);
}

async fn the_largest_screen_is_filled_and_drawn(ns: &Namespace) {
    let shell = ns.client.shell("demo");
    assert_eq!(call(&shell, Verb::Run, json!({"command": "seq -f %0999.0f 3000"})).await, 200);

    // The last row is the prompt's, which comes after the run's answer.
    eventually_true("every row to be used", async || shell.screen().await.unwrap().text.lines().count() == 500).await;

    let snapshot = ns.attach("demo", AttachQuery::default()).await.drawn.len();
    assert!((500_000..520_000 + limits::SCROLLBACK_BYTES).contains(&snapshot), "{snapshot}");

    let log = shell.log(&LogQuery { raw: true, ..LogQuery::default() }).await.unwrap();
    assert_eq!(log.offset - log.start, limits::RING as u64);
}

async fn input_and_grace_are_limited(ns: &Namespace) {
    ns.script("lines", "echo ready; exec cat >/dev/null", json!({})).await;
    ns.script("raw", "stty raw -echo; echo ready; exec cat >/dev/null", json!({})).await;

    for (name, limit, refusal) in [("lines", 4094, 400), ("raw", limits::INPUT_MESSAGE - 1, 413)] {
        ns.printed(&format!("demo/{name}"), "ready").await;
        let shell = ns.client.shell(&format!("demo.{name}"));
        for (length, expected) in [(limit, 200), (limit + 2, refusal), (10 * limit, refusal)] {
            let request = drive::Send { text: text(length) + "\n", wait_ms: Some(0), ..Default::default() };
            assert_eq!(code(shell.send(&request).await), expected, "{name} at {length}");
        }
    }

    for (grace_ms, expected) in [(u64::MAX, 400), (300_001, 400), (300_000, 200)] {
        let request = drive::Stop { grace_ms: Some(grace_ms), ..Default::default() };
        assert_eq!(code(ns.client.shell("demo.lines").stop(&request).await), expected, "at {grace_ms}");
    }
}

async fn bodies_are_limited(ns: &Namespace) {
    let user = ns.user("user", json!("ptyard-use")).await;
    let route = user.gateway.route(ns, "shells/demo/exec/run");
    let request = r#"{"command":"true"}"#;

    for (size, expected) in [(limits::JSON_BODY, 200), (limits::JSON_BODY + 1, 413), (10 * limits::JSON_BODY, 413)] {
        let body = format!("{request}{}", " ".repeat(size - request.len()));
        // Without a length, the gateway cannot refuse it at once.
        for framing in ["Accept: */*", "Transfer-Encoding: chunked"] {
            let options = ["-H", &user.bearer(), "-H", framing, "--data-binary", "@-"];
            assert_eq!(user.gateway.curl(&route, &options, &body).await.code, expected, "{size} with {framing}");
        }
    }
}

#[tokio::test]
async fn files_take_their_limits_and_refuse_more() {
    let ns = capped("limits-files", 128).await;
    let setup = "
        mkdir many links
        (cd many; seq 25000 | xargs touch)
        (cd links; echo end >0; for n in $(seq 400); do ln -s $((n - 1)) $n; done)
        for n in 255 600; do mkdir -p deep$n/$(printf 'd/%.0s' $(seq $n)); done";
    ns.run("demo", setup).await;
    let files = ns.client.files("demo");

    let mut after = None;
    for (entries, more) in [(limits::LISTING, true), (limits::LISTING, true), (5000, false)] {
        let page = files.list("many", after).await.unwrap();
        assert_eq!(page.entries.len(), entries);
        assert_eq!(page.more, more);
        after = page.entries.last().map(|entry| entry.name.clone());
    }

    for (links, expected) in [(40, 200), (41, 409), (400, 409)] {
        assert_eq!(code(files.read(&format!("links/{links}"), None).await), expected, "through {links} links");
    }

    let folder = tempfile::tempdir().unwrap();
    let destination = folder.path().to_str().unwrap();
    ns.ptyard(&["cp", "demo:deep255", destination]).await.ok();
    assert_has!(ns.ptyard(&["cp", "demo:deep600", destination]).await.refused(), "deep");

    assert_survived(&ns).await;
}

#[tokio::test]
async fn what_a_shell_keeps_stays_within_its_limits() {
    let ns = capped("limits-kept", 128).await;

    only_the_latest_runs_keep_their_output(&ns).await;
    only_the_first_4096_different_characters_keep_their_marks(&ns).await;
    input_that_nobody_reads_is_limited(&ns).await;

    assert_survived(&ns).await;
}

async fn only_the_latest_runs_keep_their_output(ns: &Namespace) {
    let run = async |id: usize| {
        let request = drive::Run {
            command: "echo $((++runs)); seq -f %0999.0f 1000".into(),
            id: Some(id.to_string()),
            options: drive::Options { max_bytes: Some(limits::OUTPUT), ..Default::default() },
            ..Default::default()
        };
        ns.client.shell("demo").run(&request).await.unwrap()
    };

    // Together these are more than the pod's memory.
    for id in 1..=150 {
        assert!(run(id).await.output.starts_with(&format!("{id}\n")));
    }

    let recent = run(149).await;
    assert!(recent.output.starts_with("149\n"));
    assert!(recent.output.len() > 1_000_000);

    let old = run(1).await;
    assert_eq!(old.exit_code, Some(0));
    assert!(old.output.len() < 1000);
}

async fn only_the_first_4096_different_characters_keep_their_marks(ns: &Namespace) {
    for (count, is_kept) in [(4096, true), (50_000, false)] {
        let marked = format!("(chr(0x4e00 + n // 10) + chr(0x300 + n % 10) for n in range({count}))");
        ns.run("demo", &format!("python3 -c 'print(*{marked})'")).await;

        let screen = ns.client.shell("demo").screen().await.unwrap().text;
        let last_row = screen.lines().rfind(|row| !row.is_ascii()).unwrap();
        let is_mark = |character| ('\u{300}'..'\u{30a}').contains(&character);
        assert_eq!(last_row.contains(is_mark), is_kept, "{screen}");
    }
}

async fn input_that_nobody_reads_is_limited(ns: &Namespace) {
    ns.script("deaf", "stty raw -echo; echo ready; exec sleep 600", json!({})).await;
    ns.printed("demo/deaf", "ready").await;

    let deaf = ns.client.shell("demo.deaf");
    let request = drive::Send { text: text(limits::INPUT_QUEUE), ..Default::default() };
    assert_eq!(code(deaf.send(&request).await), 200);

    let further = join_all((0..10).map(async |_| code(deaf.send(&request).await))).await;
    assert_eq!(further, [409; 10]);
}
