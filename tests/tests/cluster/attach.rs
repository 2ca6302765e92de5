//! Terminals: the CLI under a PTY, and the protocol itself.

use ptyard_protocol::attach::{AttachQuery, close};
use ptyard_tests::*;
use rustix::process::Signal;
use serde_json::{Value, json};

pub fn from_start() -> AttachQuery {
    AttachQuery { offset: Some(0), ..AttachQuery::default() }
}

/// What a script puts on its terminal with `echo ready; seq COUNT`.
pub fn ready_and_numbers(count: u32) -> Vec<u8> {
    let mut output = String::from("ready\r\n");
    output.extend((1..=count).map(|number| format!("{number}\r\n")));
    output.into_bytes()
}

#[tokio::test]
async fn python_outlives_a_killed_client() {
    let ns = Namespace::with_ephemeral_workspace("python").await;
    let mut first = ns.terminal(&["attach", "demo"]);
    first.shows("$").await;
    first.enter("python3 -q\r", ">>>").await;
    first.signal(Signal::KILL);
    assert_eq!(first.exit_code().await, None);

    let mut second = ns.terminal(&["attach", "demo"]);
    second.shows("python3 -q\n>>>").await;
    second.enter("print(2+2)\r", "\n4\n").await;
}

#[tokio::test]
async fn it_is_a_real_terminal() {
    let ns = Namespace::with_ephemeral_workspace("terminal").await;
    let mut terminal = ns.terminal(&["attach", "demo"]);
    terminal.shows("$").await;

    // The shell's line editing.
    terminal.enter("cho hélloX\x7f 世界\x01e\r", "\nhéllo 世界\n").await;

    // Job control.
    terminal.enter("sh -c 'echo job$((1+1)); exec sleep 600'\r", "job2").await;
    terminal.enter("\x1a", "Stopped").await;
    terminal.enter("trap 'echo size $(stty size)' WINCH; fg; echo no\r", "sleep 600'\n\n").await;
    ns.run("demo/other", "until ps -o stat= -C sleep | grep -q S+; do :; done").await;
    terminal.enter("\x03", "^C").await;

    // The kernel's line editing, which must erase both bytes of a character.
    terminal.enter("clear; echo code $?; cat\r", "code 0").await;
    terminal.enter("é\x7fe\r\x04", "e\ne\n").await;

    terminal.resize(100, 30);
    eventually_true("the new size", async || ns.answer(&["screen", "demo"]).await["cols"] == 100).await;
    terminal.enter("stty size\r", "30 100").await;

    terminal.type_in("exit 7\r");
    assert_eq!(terminal.exit_code().await, Some(7));
    assert!(terminal.is_cooked());
}

#[derive(Debug)]
enum Ending {
    Detach,
    Signal(Signal),
    PodDeleted,
}

#[tokio::test]
async fn the_local_terminal_is_restored_however_attach_ends() {
    let ns = Namespace::with_ephemeral_workspace("restore").await;
    ns.ptyard(&["start", "demo/vim", "--", "vim", "-c", "set mouse=a", "-c", "normal imarker"]).await.ok();
    let fresh = peers::xterm(b"").await;

    for (ending, code) in [
        (Ending::Detach, 0),
        (Ending::Signal(Signal::TERM), 143),
        (Ending::Signal(Signal::HUP), 129),
        (Ending::PodDeleted, 125),
    ] {
        let mut terminal = ns.terminal(&["attach", "demo/vim"]);
        terminal.shows("marker").await;
        // A snapshot sets the modes after it has drawn the text.
        while peers::xterm(&terminal.bytes).await["modes"] == fresh["modes"] {
            terminal.read_on("vim's modes").await;
        }
        assert!(!terminal.is_cooked());

        match ending {
            Ending::Detach => terminal.type_in("\x1d"),
            Ending::Signal(signal) => terminal.signal(signal),
            Ending::PodDeleted => ns.delete("Pod", "ws-demo").await,
        }
        assert_eq!(terminal.exit_code().await, Some(code), "for {ending:?}");
        terminal.shows("demo/vim").await;

        assert!(terminal.is_cooked(), "after {ending:?}");
        let state = peers::xterm(&terminal.bytes).await;
        for key in ["modes", "buffer", "cursorHidden"] {
            assert_eq!(state[key], fresh[key], "{key} after {ending:?}");
        }
    }
}

#[tokio::test]
async fn resuming_by_offset_loses_and_repeats_nothing() {
    let ns = Namespace::with_ephemeral_workspace("resume").await;
    let ten_batches = "for i in $(seq 0 9); do read x; seq $((i*9000+1)) $((i*9000+9000)); done";
    ns.script("count", &format!("stty -echo; echo ready; {ten_batches}; exit 3"), json!({})).await;
    ns.printed("demo/count", "ready").await;

    let mut query = from_start();
    let mut received = Vec::new();
    for round in 1..10 {
        let mut viewer = ns.attach("demo.count", query.clone()).await;
        viewer.type_in("\n").await;
        viewer.sees(&format!("\n{}\r", round * 9000 - 200)).await;
        assert_eq!(viewer.count("snapshot"), 0);

        // Leave in the middle of a frame, as a client that died there would.
        received.extend(&viewer.bytes[..viewer.bytes.len() - 1000 - round]);
        query.session_id = viewer.hello["sessionId"].as_str().map(String::from);
        query.offset = Some(received.len() as u64);
    }

    let mut last = ns.attach("demo.count", query).await;
    last.type_in("\n").await;
    assert_eq!(last.closed().await, close::EXITED);
    assert_eq!(last.frames.last(), Some(&json!({"type": "exit", "exitCode": 3})));
    assert_eq!(last.count("snapshot"), 0);

    received.extend(last.bytes);
    assert!(received == ready_and_numbers(90_000));
}

struct Program {
    name: &'static str,
    command: &'static str,
    /// On the screen once it has drawn everything.
    drawn: &'static str,
    quit: &'static str,
}

const PROGRAMS: [Program; 4] = [
    Program {
        name: "vim",
        command: "vim -c 'set mouse=a number' -c 'syntax on' +250 file.py",
        drawn: "250,1",
        quit: ":q\r",
    },
    Program { name: "less", command: "less +/250 file.py", drawn: "272 é", quit: "q" },
    Program {
        name: "flood",
        command: concat!(
            r"printf '\e[?1049h\e[?1002;1006;1004h\e[?1h\e=\e[?25l\e]2;title\a\e[4;38;2;1;2;3m'; seq 700000; ",
            r"printf '\e[3;20r\e[5;78HEND'; read x; printf '\e[?1049l'",
        ),
        drawn: "END",
        quit: "\r",
    },
    Program {
        name: "plain",
        command: r"printf '\e[31m%s\e[0m\n' $(seq 3000); printf '\e(0lqk\e(B%074dEND' 0; read x",
        drawn: "END",
        quit: "\r",
    },
];

/// A client that comes late must end up as one that never left, in xterm.js, before and after the program quits.
#[tokio::test]
async fn a_snapshot_matches_a_client_that_never_left() {
    let ns = Namespace::with_ephemeral_workspace("snapshot").await;
    ns.run("demo", r#"seq 500 | sed 's/$/ é 世界 e\xcc\x81 "text"/' >file.py"#).await;

    for Program { name, command, drawn, quit } in PROGRAMS {
        let shell = format!("demo.{name}");
        ns.run(&shell, "true").await;
        let mut stayed = ns.attach(&shell, from_start()).await;
        stayed.type_in(&format!("seq 40; {command}; echo over$((1+1))\r")).await;

        let is_drawn = async || match ns.client.shell(&shell).screen().await {
            Ok(screen) => screen.text.contains(drawn) && !screen.text.contains("seq 40"),
            Err(_) => false,
        };
        let keep_reading = async {
            loop {
                stayed.read().await;
            }
        };
        tokio::select! {
            () = eventually_true(name, is_drawn) => {}
            () = keep_reading => {}
        }

        let mut late = ns.attach(&shell, AttachQuery::default()).await;
        assert_eq!(stayed.count("snapshot"), 0);
        assert_eq!(late.count("snapshot"), 1);
        assert_same_terminal(&ns, &shell, &mut stayed, &mut late).await;

        stayed.type_in(quit).await;
        tokio::join!(stayed.sees("over2"), late.sees("over2"));
        assert_same_terminal(&ns, &shell, &mut stayed, &mut late).await;
    }
}

async fn assert_same_terminal(ns: &Namespace, shell: &str, stayed: &mut Viewer, late: &mut Viewer) {
    let end = ns.answer(&["step", shell, "--max-bytes=1"]).await["offset"].as_u64().unwrap();
    stayed.reaches(end).await;
    // More may have been printed since, and both must stop at the same byte.
    while late.offset() != stayed.offset() {
        late.reaches(stayed.offset()).await;
        stayed.reaches(late.offset()).await;
    }

    let (mut expected, mut actual) = tokio::join!(peers::xterm(&stayed.drawn), peers::xterm(&late.drawn));
    let whole_scrollback = take_scrollback(&mut expected);
    let kept_scrollback = take_scrollback(&mut actual);
    assert_eq!(actual, expected, "for {shell}");
    assert_eq!(actual["replies"], "", "for {shell}");
    assert!(kept_scrollback.len() >= whole_scrollback.len().min(2000), "{shell} kept too little scrollback");
    assert!(whole_scrollback.ends_with(&kept_scrollback), "{shell} has other scrollback");
}

fn take_scrollback(state: &mut Value) -> Vec<Value> {
    serde_json::from_value(state["scrollback"].take()).unwrap()
}

#[tokio::test]
async fn a_query_gets_one_answer_with_any_number_of_clients() {
    let ns = Namespace::with_ephemeral_workspace("queries").await;
    let ask = r"printf '\e[H\e[2Jab\e[6n\e[5n' >/dev/tty; IFS= read -rsd n answer; clear; echo ${answer//$'\e'/}";
    assert_has!(ns.run("demo", ask).await, "[1;3R[0\n");

    let viewers = [ns.attach("demo", from_start()).await, ns.attach("demo", from_start()).await];
    let answer = ns.answer(&["run", "demo", ask]).await;
    assert_has!(answer["output"], "[1;3R[0\\n");

    for mut viewer in viewers {
        viewer.reaches(answer["offset"].as_u64().unwrap()).await;
        assert_eq!(peers::xterm(&viewer.drawn).await["replies"], "");
    }
}

#[tokio::test]
async fn viewers_share_the_terminal_and_the_last_writer_sets_its_size() {
    let ns = Namespace::with_ephemeral_workspace("viewers").await;
    let sized = |cols, rows| AttachQuery { cols: Some(cols), rows: Some(rows), ..AttachQuery::default() };
    let mut small = ns.attach("demo", sized(60, 20)).await;
    let mut large = ns.attach("demo", sized(120, 40)).await;
    let mut watcher = Viewer::new(ns.client.shell("demo").socket(&sized(10, 5), true).await.unwrap()).await;
    ns.until_status("Shell", "demo", |status| status["clients"] == 3).await;

    // Nothing orders one connection's frames after another's, so the watcher's refusal is awaited.
    watcher.tell(json!({"type": "resize", "cols": 10, "rows": 5})).await;
    watcher.type_in("touch watched\r").await;
    while watcher.count("error") == 0 {
        watcher.read().await;
    }

    large.tell(json!({"type": "unheard-of"})).await;
    large.tell(json!({"type": "resize", "cols": 0, "rows": 5})).await;
    large.type_in("stty size\r").await;
    small.sees("40 120").await;

    small.type_in("stty size\r").await;
    tokio::join!(large.sees("20 60"), watcher.sees("20 60"));
    assert!(watcher.frames.contains(&json!({"type": "resize", "cols": 60, "rows": 20})));
    assert_eq!(watcher.count("error"), 1);
    assert_eq!(large.count("error"), 1);
    assert_eq!(ns.run("demo", "ls").await, "");

    drop([small, large, watcher]);
    let status = ns.until_status("Shell", "demo", |status| status["clients"] == 0).await;
    assert_eq!(status["restarts"], 0);
}

#[tokio::test]
async fn a_large_paste_arrives_whole_and_cancel_works_behind_one() {
    let ns = Namespace::with_ephemeral_workspace("paste").await;
    let paste: String = (0..131_072).map(|number| format!("{number:07}\n")).collect();
    ns.script("tee", "echo ready; tee f", json!({})).await;
    ns.printed("demo/tee", "ready").await;
    ns.pipe(&["attach", "demo/tee"], &format!("{paste}\x04")).await.ok();
    ns.run("demo", "seq -f %07g 0 131071 | cmp - f").await;

    ns.ptyard(&["run", "demo", "sh -c 'echo begun; exec sleep 600'", "--timeout=100ms"]).await.exits(124);
    ns.printed("demo", "^begun").await;
    let request = ptyard_protocol::drive::Send { text: "touch leaked\n".repeat(80_000), ..Default::default() };
    ns.client.shell("demo").send(&request).await.unwrap();
    assert_eq!(ns.answer(&["cancel", "demo"]).await["exitCode"], 130);
    assert_eq!(ns.run("demo", "ls").await, "f\n");
}
