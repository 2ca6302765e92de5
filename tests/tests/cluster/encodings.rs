//! Manifests and scripts as people save them: with CRLF, a byte-order mark and text in any language.

use ptyard_tests::*;

const TEXT: &str = "Grüße, 世界 🌍 e\u{301}";

fn as_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

fn example(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("examples/{name}.yaml"))).unwrap()
}

fn workspace_manifest() -> String {
    let agent = &agents::scripted(&[])["agent"];
    let more_fields = format!(
        r#"
  env: [{{name: A, value: '{TEXT}'}}]
  agent: {agent}
  setup: |
    mkdir -p 'dö c'
    echo "$A" >'dö c/a'
"#
    );
    example("workspace") + &more_fields
}

fn shells_manifest() -> String {
    let fields = format!(
        r#"workingDir: dö c
  env: [{{name: B, value: '{TEXT}'}}]
  command:
  - sh
  - -c
  - |
    cat a
    echo "$B" '{TEXT}'
    exit 3"#
    );
    example("shells").replace("command: [sh, -c, exit 3]", &fields)
}

/// The agent example's AgentSession, in the workspace `demo` and with another prompt.
fn session_manifest() -> String {
    let session = example("agent").split("---\n").last().unwrap().replace(": agent", ": demo");
    let before_prompt = session.split("  prompt:").next().unwrap();
    format!("{before_prompt}  prompt: |\n    say {TEXT}\n")
}

#[tokio::test]
async fn the_examples_mean_the_same_however_they_were_saved() {
    let ns = Namespace::new("saved").await;
    for manifest in [workspace_manifest(), shells_manifest(), session_manifest()] {
        ns.apply(&as_on_windows(&manifest)).await;
    }

    let exited = ns.phase("Shell", "demo.exit3", "Exited").await;
    assert_eq!(exited["exitCode"], 3);
    assert_eq!(exited["cwd"], "/workspace/dö c");
    assert_eq!(ns.ptyard(&["logs", "demo/exit3"]).await.ok(), format!("{TEXT}\n{TEXT} {TEXT}\n"));

    ns.when("AgentSession", "demo", "Complete").await;
    assert_eq!(ns.answer(&["agent", "wait", "demo"]).await["message"], TEXT);

    let script = as_on_windows(&format!("cd 'dö c'\nif true; then\n  echo '{TEXT}'\nfi\n"));
    assert_eq!(ns.pipe(&["run", "demo", "-"], &script).await.ok(), format!("{TEXT}\n"));
}
