//! `record: true`, and what asciinema makes of it.

use ptyard_tests::*;
use serde_json::{Value, json};

/// What the real player writes to its terminal.
async fn played(cast: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().display();
    let file = format!("{home}/a.cast");
    std::fs::write(&file, cast).unwrap();

    let command = format!("ASCIINEMA_CONFIG_HOME={home} LC_ALL=C.UTF-8 asciinema play --speed 1000 {file}");
    program("script", &["--quiet", "--return", "--command", &command, "/dev/null"], "").await.ok()
}

/// Each is a time, a kind and a text.
fn events(cast: &str) -> Vec<Value> {
    cast.lines().skip(1).map(|line| line.parse().unwrap()).collect()
}

#[tokio::test]
async fn output_is_recorded_and_keystrokes_are_not_and_it_outlasts_the_pod() {
    let ns = Namespace::with_workspace("record", json!({})).await;
    let script = r#"stty -echo; echo 'pass€word?'; read x; stty echo; echo "${#x} letters"; read x"#;
    ns.ptyard(&["start", "demo/talk", "--record", "--", "sh", "-c", script]).await.ok();
    ns.printed("demo/talk", "word").await;
    ns.ptyard(&["step", "demo/talk", "hunter2", "--until", "letters"]).await.ok();

    let mut viewer = ns.attach("demo.talk", Default::default()).await;
    viewer.tell(json!({"type": "resize", "cols": 100, "rows": 30})).await;
    viewer.type_in("last").await;
    viewer.sees("last").await;

    let cast = ns.ptyard(&["logs", "demo/talk", "--cast"]).await.ok();
    assert_lacks!(cast, "hunter2");
    assert!(events(&cast).iter().any(|event| event[1] == "r" && event[2] == "100x30"));
    assert!(events(&cast).is_sorted_by_key(|event| event[0].as_f64()));

    let shown = played(&cast).await;
    for text in ["pass€word?", "7 letters", "last"] {
        assert_has!(shown, text);
    }

    ns.replace_pod("demo").await;
    ns.phase("Shell", "demo.talk", "Lost").await;
    assert_eq!(ns.ptyard(&["logs", "demo/talk", "--cast"]).await.ok(), cast);

    ns.ptyard(&["reset", "demo/talk"]).await.ok();
    assert_eq!(ns.ptyard(&["logs", "demo/talk", "--cast", "--previous"]).await.ok(), cast);
    assert_has!(ns.ptyard(&["logs", "demo", "--cast"]).await.refused(), "has no recording");

    ns.ptyard(&["delete", "demo/talk"]).await.ok();
    ns.run("demo", "while ls /.ptyard/state/shells/*/casts >/dev/null 2>&1; do sleep 0.1; done").await;
}

#[tokio::test]
async fn a_long_recording_keeps_its_end_within_the_bound() {
    let ns = Namespace::with_ephemeral_workspace("record-long").await;
    ns.script("long", "seq -f %099.0f 400000; echo end", json!({"record": true})).await;
    ns.when("Shell", "demo.long", "Complete").await;

    let cast = ns.ptyard(&["logs", "demo/long", "--cast"]).await.ok();
    let stored: usize = ns.run("demo", "cat /.ptyard/state/shells/*/casts/* | wc -c").await.trim().parse().unwrap();
    assert!((8 << 20..24 << 20).contains(&stored), "{stored} bytes");

    // After the opening redraw, and but for marked gaps, no line is missing or repeated.
    let events = events(&cast);
    assert_eq!(events[0][0], 0.0);
    for stretch in events[1..].split(|event| event[1] == "m") {
        let texts = stretch.iter().filter_map(|event| event[2].as_str()).filter(|text| !text.contains('\x1b'));
        let text: String = texts.collect();
        let numbers: Vec<u32> =
            text.split("\r\n").filter(|line| line.len() == 99).map(|line| line.parse().unwrap()).collect();
        assert!(numbers.windows(2).all(|pair| pair[1] == pair[0] + 1));
    }
    assert!(cast.contains("400000"));
    assert!(cast.contains("end"));
    assert!(!cast.contains(&format!("{:099}", 1000)));
}
