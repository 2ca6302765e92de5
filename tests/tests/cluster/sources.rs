//! Sources and setup, against a real git server in the cluster.

use ptyard_tests::*;
use serde_json::json;

#[tokio::test]
async fn a_branch_a_tag_and_a_commit_are_cloned_and_can_be_pushed() {
    let ns = Namespace::new("clone").await;
    let repository = git::Repository::new(&ns).await;
    let sources = [
        repository.source("https", json!({"path": "branch", "ref": "feature"})),
        repository.source("token", json!({"path": "deep/tag", "ref": "v1"})),
        repository.source("ssh", json!({"path": "commit", "ref": repository.first_commit})),
        repository.source("ssh", json!({})),
    ];
    let odd_uid = json!({"spec": {"securityContext": {"runAsUser": 1_000_730_000}}});
    let setup = "
        cat branch/version.txt >>~/setups
        git config --global user.name t
        git config --global user.email t@example.com";
    ns.create("Shell", "demo.in", json!({"workspace": "demo", "workingDir": "commit", "restartPolicy": "Never"})).await;
    ns.workspace("demo", json!({"sources": sources, "setup": setup, "podTemplate": odd_uid})).await;

    assert_eq!(ns.run("demo", "echo $(cat {branch,deep/tag,commit,.}/version.txt)").await, "feature 1 1 2\n");
    assert_eq!(ns.run("demo/in", "cat version.txt").await, "1\n");

    ns.run("demo", "echo mine >branch/version.txt").await;
    ns.replace_pod("demo").await;
    assert_eq!(ns.run("demo", "cat ~/setups branch/version.txt").await, "feature\nmine\n");

    ns.run("demo", "git -C branch commit -qam https && git -C branch push -q").await;
    ns.run("demo", "git -C deep/tag push -q origin HEAD:refs/heads/token").await;
    ns.run("demo", "git -C commit push -q origin HEAD:refs/heads/ssh").await;
    assert_eq!(repository.git("log -1 --format=%s feature").await, "https\n");
    assert_eq!(repository.git("branch --format=%(refname:short)").await, "feature\nmain\nssh\ntoken\n");

    let secrets = r#"-e "$(cat /.ptyard/git/https/password)" -e "$(cat /.ptyard/git/token/bearerToken)""#;
    let find_leaks = format!("grep -rlF {secrets} /workspace ~ /.ptyard/state");
    ns.ptyard(&["run", "demo", &find_leaks]).await.exits(1);
}

#[tokio::test]
async fn an_interrupted_clone_is_retried_and_replaces_no_file() {
    let ns = Namespace::new("interrupted").await;
    let repository = git::Repository::new(&ns).await;

    // The server holds the clone until this file goes.
    repository.in_server("touch hold").await;
    ns.create("Workspace", "demo", json!({"sources": [repository.source("https", json!({}))]})).await;
    repository.in_server("until [ -e held ]; do sleep 0.1; done").await;
    ns.client.files("demo").write("version.txt", "mine", Default::default()).await.unwrap();
    faults::kill(&ns.running_pod("ws-demo").await).await;
    repository.in_server("rm hold").await;

    assert_has!(ns.reason("Workspace", "demo", "CloneFailed").await, "\"version.txt\" is there already");
    ns.run("demo", "mv version.txt mine.txt").await;
    ns.when("Workspace", "demo", "Ready").await;
    let state = ns.run("demo", "git fsck --no-progress; git status --porcelain; cat mine.txt").await;
    assert_eq!(state, "?? mine.txt\nmine");
}

#[tokio::test]
async fn work_waits_for_a_failed_setup_that_a_person_can_repair() {
    let ns = Namespace::new("setup").await;
    let mut spec = agents::scripted(&[]);
    spec["setup"] = json!("echo looking for the tool\ntest -e tool\necho done >state");
    ns.create("Workspace", "demo", spec).await;
    ns.script("job", "cat state", json!({})).await;
    ns.create("AgentSession", "demo", json!({"workspace": "demo", "prompt": "read /workspace/state"})).await;

    assert_has!(ns.reason("Workspace", "demo", "SetupFailed").await, "ptyard logs demo --setup");
    assert_has!(ns.ptyard(&["logs", "demo", "--setup"]).await.ok(), "looking for the tool");
    for (kind, name) in [("Shell", "demo.job"), ("AgentSession", "demo")] {
        ns.reason(kind, name, "SetupFailed").await;
        assert_eq!(ns.status(kind, name).await["phase"], "Pending");
    }

    let mut person = ns.attach("demo", Default::default()).await;
    person.type_in("touch tool\r").await;
    let (job, turn) = tokio::join!(ns.ptyard(&["wait", "demo/job"]), ns.ptyard(&["agent", "wait", "demo"]));
    assert_eq!(job.ok(), "done\n");
    assert_eq!(turn.ok(), "done\n");
    ns.when("AgentSession", "demo", "Complete").await;

    ns.patch("Workspace", "demo", json!({"spec": {"setup": "echo hanging; sleep 600"}})).await;
    eventually_true("the new setup", async || ns.client.setup_log("demo").await.unwrap().contains("hanging")).await;
    ns.patch("Workspace", "demo", json!({"spec": {"setup": "true"}})).await;
    ns.ptyard(&["run", "demo", "pgrep sleep"]).await.exits(1);

    let source = json!({"git": "https://localhost/a.git", "path": "a", "secretRef": {"name": "absent"}});
    ns.patch("Workspace", "demo", json!({"spec": {"sources": [source]}})).await;
    assert_has!(ns.reason("Workspace", "demo", "CloneFailed").await, "the Secret absent is missing");
}
