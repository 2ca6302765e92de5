//! Calls on a default Shell that the operator has yet to make. They go through the client crate, which neither waits
//! nor tries again by itself.

use ptyard_client::Error;
use ptyard_protocol::drive::{Answer, Run};
use ptyard_tests::*;
use serde_json::{Value, json};

fn ephemeral() -> Value {
    json!({"storage": {"ephemeral": true}})
}

async fn echo(ns: &Namespace, shell: &str) -> Result<Answer, Error> {
    let run = Run { command: "echo hello".into(), ..Run::default() };
    ns.client.shell(shell).run(&run).await
}

#[tokio::test]
async fn a_call_made_at_once_waits_for_the_default_shell() {
    let ns = Namespace::new("early").await;
    let shell = ns.client.shell("demo");

    ns.create("Workspace", "demo", ephemeral()).await;
    let (answer, ticket) = tokio::join!(echo(&ns, "demo"), shell.ticket(false));

    assert_eq!(answer.unwrap().output, "hello\n");
    assert!(!ticket.unwrap().ticket.is_empty());
}

#[tokio::test]
async fn a_call_waits_for_the_template_that_decides_on_its_shell() {
    let ns = Namespace::new("early-template").await;
    ns.create("Workspace", "with", json!({"template": "with"})).await;
    ns.create("Workspace", "without", json!({"template": "without"})).await;

    let create_templates = async {
        // Until its template exists, a workspace gets no Shell.
        ns.reason("Workspace", "with", "TemplateNotFound").await;
        ns.reason("Workspace", "without", "TemplateNotFound").await;

        let no_shell = json!({"defaultShell": false, "storage": {"ephemeral": true}});
        ns.create("WorkspaceTemplate", "with", json!({"workspace": ephemeral()})).await;
        ns.create("WorkspaceTemplate", "without", json!({"workspace": no_shell})).await;
    };
    let (with, without, ()) = tokio::join!(echo(&ns, "with"), echo(&ns, "without"), create_templates);

    assert_eq!(with.unwrap().output, "hello\n");
    assert_eq!(without.unwrap_err().code(), Some(404));
}

#[tokio::test]
async fn a_workspace_that_can_have_no_shell_says_why() {
    let ns = Namespace::new("early-invalid").await;

    ns.create("Workspace", "demo", json!({"podTemplate": {"spec": {"toleration": []}}})).await;
    let error = echo(&ns, "demo").await.unwrap_err();

    assert_eq!(error.code(), Some(409), "{error}");
    assert_has!(error, "spec.toleration");
}

#[tokio::test]
async fn a_shell_that_nobody_will_make_is_not_found() {
    let ns = Namespace::new("early-absent").await;
    ns.create("Workspace", "bare", json!({"defaultShell": false, "suspend": true})).await;
    ns.create("Workspace", "demo", json!({"suspend": true})).await;

    // A call that waited would end in 504.
    for shell in ["absent", "bare", "demo.absent"] {
        let error = echo(&ns, shell).await.unwrap_err();
        assert_eq!(error.code(), Some(404), "for {shell}: {error}");
    }
}
