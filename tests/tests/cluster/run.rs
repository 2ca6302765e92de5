//! `run`, in each of the four shells, with rc files and prompts of the user's own.

use ptyard_protocol::drive::Run;
use ptyard_tests::*;
use serde_json::json;

/// It is slow, reads the terminal, prints, and sets a coloured prompt of two lines.
const RC: &str = r#"sleep 1; [ -n "$BASH_VERSION$ZSH_VERSION" ] && read -t 1 x
echo welcome; alias hello='echo aliased'
PS1="$(printf 'first line\n\033[32mmine\033[0m> ')"
"#;

const SHELL: &str = "demo/a";

/// A workspace whose shells read `RC`, in this image and with this `$SHELL` if they are not the default ones.
async fn workspace(topic: &str, image: Option<&str>, shell: Option<&str>) -> Namespace {
    let mut env = vec![json!({"name": "ENV", "value": "/home/workspace/.shrc"})];
    if let Some(shell) = shell {
        env.push(json!({"name": "SHELL", "value": shell}));
    }

    let setup = format!("cat >~/.shrc <<'END'\n{RC}END\ncp ~/.shrc ~/.bashrc; cp ~/.shrc ~/.zshrc");
    let spec =
        json!({"image": image, "env": env, "setup": setup, "defaultShell": false, "storage": {"ephemeral": true}});
    Namespace::with_workspace(topic, spec).await
}

async fn expect(ns: &Namespace, command: &str, output: &str, code: i32) {
    let result = ns.pipe(&["run", SHELL, "-"], command).await;
    let context = format!("for {:?}: {}", &command[..command.len().min(200)], result.stderr);
    assert_eq!(result.stdout, output, "{context}");
    assert_eq!(result.code, code, "{context}");
}

/// Starts a command that goes on, and returns once it has printed a line that starts with `marker`.
async fn leave_running(ns: &Namespace, command: &str, marker: &str) {
    ns.ptyard(&["run", SHELL, command, "--timeout=100ms", "--id", marker]).await.exits(124);
    ns.printed(SHELL, &format!("^{marker}")).await;
}

async fn state_lasts_and_answers_are_exact(ns: &Namespace) {
    expect(ns, "hello", "aliased\n", 0).await;
    expect(ns, "mkdir 'a b'; cd 'a b'; export E=1; V=2; f() { echo $E$V; return 3; }", "", 0).await;
    expect(ns, "f", "12\n", 3).await;
    assert_eq!(ns.answer(&["run", SHELL, "sh -c 'echo $E$V'"]).await["cwd"], "/workspace/a b");
    assert_eq!(ns.run("demo/b", "echo $E$V$PWD").await, "/workspace\n");

    expect(ns, "printf 'no newline'", "no newline", 0).await;
    expect(ns, "echo é世 >&2; printf 'a\\tb \\n\\n'; (exit 255)", "é世\na\tb \n\n", 255).await;
    expect(ns, "# note", "", 0).await;
    expect(ns, "", "", 0).await;
    expect(ns, "cat >doc <<'END'\n\ta!b $V \x03 `x`\nEND", "", 0).await;
    expect(ns, "printf '\\ta!b $V \\003 `x`\\n' | cmp - doc", "", 0).await;
    expect(ns, &format!("wc -c <<END\n{}\nEND", "x".repeat(1_200_000)), "1200001\n", 0).await;
    expect(ns, "printf '10%%\\r50%%\\r100%%\\n'; printf '\\033[31mred\\033[0m\\n'", "100%\nred\n", 0).await;

    for broken in ["fi )", "echo 'unclosed", "echo ${nope?}", "cd /absent", "absent"] {
        let answer = ns.answer(&["run", SHELL, broken]).await;
        assert_eq!(answer["status"], "completed", "{answer}");
        assert_ne!(answer["exitCode"], 0, "{answer}");
        assert_lacks!(answer["output"], "first line");
    }

    assert_has!(ns.run(SHELL, "setsid sleep 600 & echo hi").await, "hi\n");
    ns.run(SHELL, "wait 2>/dev/null & true").await;
    ns.ptyard(&["reset", SHELL]).await.ok();
}

async fn nothing_that_a_command_prints_fakes_completion(ns: &Namespace) {
    let shown = ns.ptyard(&["logs", SHELL, "--raw"]).await.ok();
    ns.client.files("demo").write("shown", shown, Default::default()).await.unwrap();

    // All that the terminal has ever shown, the wrapper itself, a prompt, and a string that never ends. The pause gives
    // a run that has been fooled the time to answer early.
    let mimic = concat!(
        r#"cat shown /.ptyard/run/x/*/r; printf '\033]133;D;0\007%s' "$PS1"; "#,
        r"sleep 0.5; echo end; printf '\033]0;'; (exit 6)",
    );
    let answer = ns.answer(&["run", SHELL, mimic]).await;
    assert_eq!(answer["exitCode"], 6, "{answer}");
    assert!(answer["output"].as_str().unwrap().ends_with("end\n"), "{answer}");
}

async fn nothing_that_a_command_sets_hides_completion(ns: &Namespace) {
    let settings =
        "PS1= PROMPT_COMMAND=true; stty -echo; set -Cu; umask 777; IFS=x; exec 9>/dev/null 3</dev/null; trap : EXIT";
    expect(ns, settings, "", 0).await;

    let overrides = "printf() { :; }; eval 'echo() { :; }'; alias cat=false command=false; PATH=/absent";
    expect(ns, &format!("{overrides}; return 4; /bin/echo no"), "", 4).await;
    expect(ns, "exec >/dev/null; /bin/echo hidden; (exit 5)", "", 5).await;
    expect(ns, "exec >/dev/tty; /bin/echo shown", "shown\n", 0).await;

    let reset = ns.ptyard(&["reset", SHELL]).await.exits(0);
    assert_has!(reset.stderr, "variables, functions and background jobs are lost");
}

async fn a_command_can_read_the_terminal(ns: &Namespace) {
    leave_running(ns, "echo reading; cat >typed", "reading").await;
    assert_has!(ns.ptyard(&["run", SHELL, "true"]).await.exits(125).stderr, "busy");
    ns.ptyard(&["send", SHELL, "a line\n\x04"]).await.ok();
    ns.ptyard(&["wait", SHELL]).await.ok();

    ns.ptyard(&["run", SHELL, "echo twice >typed", "--id=reading"]).await.ok();
    expect(ns, "cat typed", "a line\n", 0).await;
}

async fn a_command_can_end_or_replace_the_shell(ns: &Namespace) {
    let ended = ns.answer(&["run", SHELL, "cd /tmp; exit 4"]).await;
    assert_eq!(ended["status"], "exited");
    assert_eq!(ended["exitCode"], 4);
    assert_eq!(ended["cwd"], "/tmp");

    assert!(ns.run(SHELL, "exec $SHELL").await.ends_with("welcome\n"));
    expect(ns, "hello", "aliased\n", 0).await;
}

async fn interrupts_keep_the_shell(ns: &Namespace) {
    expect(ns, "V=kept; cd /", "", 0).await;
    for (command, marker) in [
        ("echo sleeping; sleep 600; echo no", "sleeping"),
        ("echo looping; while :; do :; done", "looping"),
        ("echo asking; read x", "asking"),
        (r#"sh -c 'trap "" INT TERM; echo deaf; sleep 600'"#, "deaf"),
    ] {
        leave_running(ns, command, marker).await;
        let answer = ns.answer(&["cancel", SHELL]).await;
        assert_eq!(answer["status"], "cancelled", "for {command}");
        assert_eq!(answer["exitCode"], 130, "for {command}");
        assert_lacks!(answer["output"], "no\\n");
        assert_lacks!(answer["output"], "first line");
        ns.ptyard(&["wait", SHELL]).await.exits(130);
    }

    let late = ns.answer(&["run", SHELL, "sleep 600", "--timeout=1s", "--on-timeout=interrupt"]).await;
    assert_eq!(late["status"], "timedOut");

    // This call joins a run that has printed already, so its output does not depend on when the time is up.
    let command = "echo begun; sleep 600";
    leave_running(ns, command, "begun").await;
    let late = ns.answer(&["run", SHELL, command, "--id=begun", "--timeout=100ms", "--on-timeout=interrupt"]).await;
    assert_eq!(late["status"], "timedOut");
    assert_eq!(late["output"], "begun\n");
    assert_eq!(ns.answer(&["cancel", SHELL]).await["status"], "quiet");

    // A person's Ctrl-C ends a run too.
    leave_running(ns, "sh -c 'echo pressing; exec sleep 600'", "pressing").await;
    ns.ptyard(&["send", SHELL, "\x03"]).await.ok();
    ns.ptyard(&["wait", SHELL]).await.exits(130);
    expect(ns, "echo $V$PWD", "kept/\n", 0).await;

    leave_running(ns, "trap '' INT TERM HUP; echo stuck; while :; do :; done", "stuck").await;
    assert_has!(ns.ptyard(&["reset", SHELL]).await.exits(0).stderr, "ended in /:");
    expect(ns, "echo $V$PWD", "/workspace\n", 0).await;
}

async fn people_and_programs_share_it(ns: &Namespace) {
    let mut person = ns.attach("demo.a", Default::default()).await;
    for (index, half_typed) in ["touch joined ", "touch 'joined\rmore", "touch joined\x01"].iter().enumerate() {
        person.type_in(half_typed).await;
        ns.ptyard(&["step", SHELL, "--until=joined"]).await.ok();

        let command = format!("echo clean{index}");
        expect(ns, &command, &format!("clean{index}\n"), 0).await;
        person.sees(&command).await;
    }
    expect(ns, "ls | grep joined", "", 1).await;

    person.type_in("echo \"[${PAGER-unset}]\"; cd /etc; sleep 600\r").await;
    person.sees("[unset]").await;
    ns.until_status("Shell", "demo.a", |status| status["busy"] == true && status["cwd"] == "/etc").await;
    assert_has!(ns.ptyard(&["run", SHELL, "true"]).await.exits(125).stderr, "busy");
    assert_eq!(ns.answer(&["cancel", SHELL]).await["exitCode"], 130);
    ns.until_status("Shell", "demo.a", |status| status["busy"] == false).await;

    person.type_in("echo asking$((1+1)); read answer\r").await;
    person.sees("asking2").await;
    assert_has!(ns.ptyard(&["run", SHELL, "true"]).await.exits(125).stderr, "busy");
}

async fn try_everything(ns: &Namespace) {
    state_lasts_and_answers_are_exact(ns).await;
    nothing_that_a_command_prints_fakes_completion(ns).await;
    nothing_that_a_command_sets_hides_completion(ns).await;
    a_command_can_read_the_terminal(ns).await;
    a_command_can_end_or_replace_the_shell(ns).await;
    interrupts_keep_the_shell(ns).await;
    people_and_programs_share_it(ns).await;
}

#[tokio::test]
async fn bash() {
    try_everything(&workspace("bash", None, Some("/bin/bash")).await).await;
}

#[tokio::test]
async fn zsh() {
    try_everything(&workspace("zsh", None, Some("/bin/zsh")).await).await;
}

#[tokio::test]
async fn dash() {
    try_everything(&workspace("dash", None, Some("/bin/dash")).await).await;
}

#[tokio::test]
async fn busybox() {
    try_everything(&workspace("busybox", Some(BUSYBOX), None).await).await;
}

#[tokio::test]
async fn long_output_keeps_its_head_and_tail_and_no_pager_opens() {
    let ns = Namespace::with_ephemeral_workspace("long").await;
    let answer = ns.answer(&["run", "demo", "seq 1 2000000"]).await;
    let output = answer["output"].as_str().unwrap();
    assert!(output.starts_with("1\n2\n"));
    assert!(output.ends_with("\n1999999\n2000000\n"));
    assert!(output.len() <= 65_536);
    assert_eq!(answer["exitCode"], 0);
    assert_eq!(answer["truncated"], true);

    let omitted = answer["omittedBytes"].as_u64().unwrap();
    let kept = output.replace(&format!("[ptyard: {omitted} bytes omitted]\n"), "").len() as u64;
    assert_eq!(kept + omitted, 14_888_896);

    assert_eq!(ns.ptyard(&["run", "demo", "--raw", r"printf '\e[1ma\n'"]).await.ok(), "\x1b[1ma\r\n");

    ns.run("demo", "python3 -m venv --without-pip env; . env/bin/activate; git init -q; seq 200 >f; git add f").await;
    assert_eq!(ns.run("demo", "which python3").await, "/workspace/env/bin/python3\n");
    assert!(ns.run("demo", "git diff --cached").await.ends_with("+200\n"));

    // Each of many calls in a row gets its own output.
    for n in 0..300 {
        let code = n % 256;
        let request = Run { command: format!("echo {n}; (exit {code})"), ..Run::default() };
        let answer = ns.client.shell("demo").run(&request).await.unwrap();
        assert_eq!(answer.output, format!("{n}\n"));
        assert_eq!(answer.exit_code, Some(code));
    }
}

#[tokio::test]
async fn bad_input_gets_a_4xx_that_names_the_cause() {
    let ns = Namespace::with_ephemeral_workspace("bad").await;
    ns.ptyard(&["start", "demo/cat", "--", "sh", "-c", "echo ready; cat"]).await.ok();
    let user = ns.user("user", json!("ptyard-use")).await;

    for (route, body, code, cause) in [
        ("demo/exec/step", json!({"until": "("}), 400, "regular expression"),
        ("demo/exec/resize", json!({"cols": 0, "rows": 0}), 400, "cols must be"),
        ("demo/exec/run", json!({"command": "true", "maxBytes": 0}), 400, "maxBytes"),
        ("demo/exec/run", json!({"command": "true", "timeoutMs": u64::MAX}), 400, "timeoutMs"),
        ("demo/exec/run", json!({"command": "true", "offset": 1u64 << 40}), 400, "offset"),
        ("demo/exec/run", json!({"command": "a\0"}), 400, "NUL"),
        ("demo/exec/run", json!({"cmd": "true"}), 400, "command"),
        ("demo/exec/run", json!({"command": "#".repeat(3 << 20)}), 413, "longer than"),
        ("demo/exec/run", json!({"command": "#".repeat(30 << 20)}), 413, "larger than"),
        ("demo/exec/run", json!({"command": "true", "sessionId": "other"}), 409, "is unknown"),
        ("demo/exec/wait", json!({"id": "absent"}), 404, "no run"),
        ("demo.cat/exec/run", json!({"command": "true"}), 409, "use step"),
        ("demo.cat/exec/step", json!({"text": "x".repeat(5000)}), 400, "4095"),
        ("absent/exec/run", json!({"command": "true"}), 404, "not found"),
    ] {
        let url = user.gateway.route(&ns, &format!("shells/{route}"));
        let response = user.gateway.curl(&url, &["-H", &user.bearer(), "--data-binary", "@-"], &body.to_string()).await;
        assert_eq!(response.code, code, "for {route} and {cause}: {response:?}");
        assert_has!(response.text, cause);
    }

    assert_has!(ns.ptyard(&["run", "absent", "true"]).await.exits(125).stderr, "ptyard create absent");
}
