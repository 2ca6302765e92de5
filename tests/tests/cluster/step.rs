//! Interactive programs, one call at a time.

use ptyard_tests::*;

#[tokio::test]
async fn git_add_p_stages_one_of_two_hunks() {
    let ns = Namespace::with_ephemeral_workspace("git").await;
    let two_changes = "
        git init -q; seq 40 >f; git add f
        git -c user.name=t -c user.email=t@example.com commit -qm f
        sed -i 's/^2$/two/; s/^39$/late/' f";
    ns.run("demo", two_changes).await;

    let first = ns.start("demo/git", &["git", "add", "-p"], "]? ").await;
    assert_has!(first, "+two");
    assert_has!(first, "(1/2) Stage this hunk");
    assert_lacks!(first, '\x1b');

    let second = ns.ptyard(&["step", "demo/git", "y", "--until", r"\? $"]).await.ok();
    assert_has!(second, "+late");
    assert_lacks!(second, "+two");

    ns.ptyard(&["step", "demo/git", "n"]).await.ok();
    for _ in 0..2 {
        assert_has!(ns.ptyard(&["wait", "demo/git"]).await.exits(0).stderr, "exited, exit 0");
    }
    assert_eq!(ns.run("demo", "git diff --cached --no-color | grep '^+[a-z]'").await, "+two\n");
}

#[tokio::test]
async fn python_defines_and_calls_a_function_and_silence_is_only_quiet() {
    let ns = Namespace::with_ephemeral_workspace("repl").await;
    assert_eq!(ns.start("demo/py", &["python3", "-q"], ">>> ").await, ">>> ");

    let step = async |text: &str, until: &str| ns.ptyard(&["step", "demo/py", text, "--until", until]).await.ok();
    step("def double(n):", r"^\.\.\. $").await;
    step("    return 2 * n", r"^\.\.\. $").await;
    step("", "^>>> $").await;
    assert_eq!(step("double(21)", "^>>> $").await, "double(21)\n42\n>>> ");
    let long = format!("len('{}')", "é".repeat(200));
    assert_eq!(step(&long, "^>>> $").await, format!("{long}\n200\n>>> "));

    ns.run("demo", "mkfifo go").await;
    let silent = ns.ptyard(&["step", "demo/py", "print(open('go').read())"]).await.exits(0);
    for text in ["quiet, not finished", "| ran ", "| quiet "] {
        assert_has!(silent.stderr, text);
    }
    ns.read_on("demo/py", silent.stdout, "read())\n").await;
    ns.ptyard(&["wait", "demo/py", "--timeout=100ms"]).await.exits(124);
    ns.run("demo", "echo between >go").await;
    assert_eq!(ns.ptyard(&["step", "demo/py", "--until=>>> $"]).await.ok(), "between\n\n>>> ");

    // A program that redraws one line is never quiet, and its answer has that line once.
    let offset = ns.answer(&["step", "demo/py"]).await["offset"].to_string();
    let spinner =
        r"import time; any(print('\rworking', n, end='', flush=True) or time.sleep(0.02) for n in range(99999))";
    step(spinner, r"working \d").await;
    let spinning = ns.answer(&["step", "demo/py", "--offset", &offset, "--timeout=3s", "--quiet=2s"]).await;
    assert_eq!(spinning["status"], "timedOut", "{spinning}");
    assert_eq!(spinning["output"].as_str().unwrap().matches("\nworking").count(), 1, "{spinning}");

    let cancelled = ns.ptyard(&["cancel", "demo/py"]).await.ok();
    assert_has!(ns.read_on("demo/py", cancelled, ">>> ").await, "KeyboardInterrupt");
    ns.ptyard(&["step", "demo/py", "exit(3)"]).await.ok();
    ns.ptyard(&["wait", "demo/py"]).await.exits(3);
}

#[tokio::test]
async fn vim_edits_and_saves_a_file() {
    let ns = Namespace::with_ephemeral_workspace("vim").await;
    ns.ptyard(&["start", "demo/vim", "--", "vim", "notes.txt"]).await.ok();
    eventually_true("vim to open the file", async || ns.ptyard(&["screen", "demo/vim"]).await.ok().contains("[New]"))
        .await;

    ns.ptyard(&["send", "demo/vim", "ifirst\rsécond\x1b"]).await.ok();
    let screen = eventually("the text", async || {
        let screen = ns.answer(&["screen", "demo/vim"]).await;
        let has_left_insert_mode = screen["cursorCol"] == 5 && screen["cursorRow"] == 1;
        has_left_insert_mode.then_some(screen)
    })
    .await;
    assert!(screen["text"].as_str().unwrap().starts_with("first\nsécond\n~\n"), "{screen}");
    assert_eq!(screen["alternate"], true);

    ns.ptyard(&["step", "demo/vim", ":wq"]).await.ok();
    ns.ptyard(&["wait", "demo/vim"]).await.ok();
    assert_eq!(ns.run("demo", "cat notes.txt").await, "first\nsécond\n");
}

#[tokio::test]
async fn a_step_answers_a_runs_question_and_output_between_calls_is_not_missed() {
    let ns = Namespace::with_ephemeral_workspace("between").await;
    ns.ptyard(&["run", "demo", "read -p 'name? ' name; echo hi $name; (exit 2)", "--timeout=100ms"]).await.exits(124);
    ns.printed("demo", r"name\? $").await;

    let answer = ns.answer(&["step", "demo", "you", "--quiet=2m", "--timeout=2m"]).await;
    assert_eq!(answer["status"], "completed");
    assert_eq!(answer["exitCode"], 2);
    assert_eq!(answer["output"], "you\nhi you\n");

    ns.run("demo", "mkfifo go done; (cat go; : >done) &").await;
    ns.run("demo/other", "echo meanwhile >go; cat done").await;
    let next = ns.answer(&["run", "demo", "echo own"]).await;
    assert!(next["output"].as_str().unwrap().starts_with("own\n"), "{next}");
    assert_has!(next["earlierOutput"], "meanwhile");
}
