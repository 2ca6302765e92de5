//! Output on the volume: what a person sees and can read after the pod has gone.

use ptyard_protocol::attach::AttachQuery;
use ptyard_tests::*;
use serde_json::json;

#[tokio::test]
async fn after_deleted_pods_a_person_sees_the_old_scrollback_why_it_ended_and_the_new_prompt() {
    let ns = Namespace::with_workspace("scrollback", json!({})).await;
    ns.script("job", "echo building; echo failed; exit 3", json!({})).await;
    ns.run("demo", "echo first-$((1+1)); seq 100").await;
    let editor = r"printf '\033[?1049h\033[?1002hedit%s' or; sleep 600";
    ns.ptyard(&["step", "demo", editor, "--until=editor"]).await.ok();
    ns.when("Shell", "demo.job", "Failed").await;

    ns.replace_pod("demo").await;
    assert_eq!(ns.run("demo", "echo second-$((1+1))").await, "second-2\n");
    assert_has!(ns.ptyard(&["logs", "demo", "--previous"]).await.ok(), "first-2\n1\n2\n");
    assert_lacks!(ns.ptyard(&["logs", "demo"]).await.ok(), "first-2");
    assert_eq!(ns.ptyard(&["logs", "demo/job"]).await.ok(), "building\nfailed\n");
    assert_eq!(ns.client.shell("demo.job").screen().await.unwrap().text, "building\nfailed\n");

    ns.replace_pod("demo").await;
    ns.run("demo", "echo third-$((1+1))").await;
    let drawn = ns.attach("demo", AttachQuery::default()).await.drawn;
    let drawn = String::from_utf8(drawn).unwrap();
    assert_lacks!(drawn, "\x1b[?1002h");
    assert_lacks!(drawn, "\x1b[?1049h");

    let mut rest = drawn.as_str();
    for expected in
        ["first-2", "[ptyard: session ended 2", "deleted", "second-2", "[ptyard: session ended 2", "third-2"]
    {
        let Some((_, after)) = rest.split_once(expected) else { panic!("no {expected:?} in its place: {drawn:?}") };
        rest = after;
    }
}

#[tokio::test]
async fn with_keep_output_false_no_output_reaches_the_volume() {
    let ns = Namespace::with_workspace("unkept", json!({"keepOutput": false})).await;
    ns.script("job", "echo secret-$((1+1))", json!({})).await;
    ns.when("Shell", "demo.job", "Complete").await;
    assert_eq!(ns.ptyard(&["logs", "demo/job"]).await.ok(), "secret-2\n");

    ns.replace_pod("demo").await;

    assert_has!(ns.ptyard(&["logs", "demo/job"]).await.refused(), "its output is not kept");
    assert_eq!(ns.run("demo", "grep -rl secret-2 /.ptyard/state; find /.ptyard/state -name output").await, "");
}
