//! A program as a user would write it on the client crate: `client-program NAMESPACE WORKSPACE NAME`.
//!
//! `hack/released` builds this file on the last release's crates, and the upgrade test runs that build. `cargo test`
//! compiles it on today's crates, so a change that breaks a user's source fails there. Use only what was released.
//!
//! The workspace must have the scripted agent. Whatever the program makes in it is named after NAME.

use std::error::Error;
use std::time::Duration;

use futures::TryStreamExt;
use kube::api::ListParams;
use ptyard_api::{AgentSession, Shell, ShellSpec, WorkspacePhase, WorkspaceTemplate};
use ptyard_client::{AttachOptions, Client, End, Event, Input, Settings, Target, WriteOptions};
use ptyard_protocol::agent::{self, Prompt, WaitTurn};
use ptyard_protocol::attach::{CastQuery, LogQuery};
use ptyard_protocol::drive::{Options, Outcome, Run, Step};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const PATIENCE: Duration = Duration::from_secs(150);

/// Prints its port, then answers one connection with what it sent, in capitals.
const SERVER: &str = "\
import socket
server = socket.create_server(('127.0.0.1', 0))
print('port', server.getsockname()[1], 'is open')
peer = server.accept()[0]
peer.sendall(peer.makefile('rb').read().upper())";

#[tokio::main]
async fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [namespace, workspace, name] = arguments.as_slice() else {
        return Err("usage: client-program NAMESPACE WORKSPACE NAME".into());
    };
    let client = Client::connect(Settings { namespace: Some(namespace.clone()), ..Settings::default() }).await?;
    let target: Target = format!("{workspace}/{name}").parse()?;

    run_commands(&client, &target).await?;
    attach(&client, &target).await?;
    use_files(&client, &target).await?;
    use_tunnel(&client, &target).await?;
    talk_to_agent(&client, &target).await?;
    read_resources(&client, &target).await?;

    assert!(client.delete_shell(&target.name).await?);
    let refusal = client.shell("absent").screen().await.expect_err("there is no such shell");
    assert_eq!(refusal.code(), Some(404));
    Ok(())
}

async fn run_commands(client: &Client, target: &Target) -> Result {
    let run = &Run { command: "echo $((6 * 7)); (exit 3)".into(), id: Some("once".into()), ..Run::default() };
    let answer = client.with_shell(target, |shell| async move { shell.run(run).await }).await?;
    assert_eq!(answer.status, Outcome::Completed);
    assert_eq!(answer.exit_code, Some(3));
    assert_eq!(answer.output, "42\n");

    let shell = client.shell(&target.name);
    assert!(shell.screen().await?.text.contains("\n42\n"));

    let log: Vec<_> = shell.log(&LogQuery::default()).await?.body.try_collect().await?;
    assert!(String::from_utf8(log.concat())?.contains("\n42\n"));
    Ok(())
}

async fn attach(client: &Client, target: &Target) -> Result {
    let target: Target = format!("{target}-attach").parse()?;
    let command = ["sh", "-c", "echo ready; read word; echo got $word; exit 4"].map(String::from);
    let spec = ShellSpec { command: Some(command.into()), record: Some(true), ..ShellSpec::default() };
    client.start(&target, spec, None, Options::default()).await?;

    let shell = client.shell(&target.name);
    let mut attachment = shell.attach(AttachOptions::default()).await?;
    attachment.input.send(Input::Bytes("this\r".into())).await?;

    let mut output = Vec::new();
    let end = loop {
        match attachment.events.recv().await.ok_or("the events stopped before the end")? {
            Event::Output(bytes) => output.extend(bytes),
            Event::Snapshot(drawing) => output.extend(drawing.bytes()),
            Event::End(end) => break end,
            Event::Connected { .. } | Event::Resized(_) | Event::Reconnecting(_) => {}
        }
    };
    assert!(matches!(end, End::Exited { code: 4, signal: None }), "{end:?}");
    assert!(String::from_utf8(output)?.contains("got this"));

    let cast: Vec<_> = shell.cast(&CastQuery::default()).await?.try_collect().await?;
    assert!(String::from_utf8(cast.concat())?.contains("got this"));
    Ok(())
}

async fn use_files(client: &Client, target: &Target) -> Result {
    let files = client.files(&target.workspace);
    let folder = &target.name;
    let path = format!("{folder}/file");
    files.write(&path, "content", WriteOptions::default()).await?;

    let content: Vec<_> = files.read(&path, None).await?.body.try_collect().await?;
    assert_eq!(content.concat(), b"content");
    assert_eq!(files.stat(&path).await?.size, 7);
    assert_eq!(files.list(folder, None).await?.entries.len(), 1);

    files.delete(folder, true).await?;
    Ok(())
}

async fn use_tunnel(client: &Client, target: &Target) -> Result {
    let target: Target = format!("{target}-server").parse()?;
    let command = ["python3", "-c", SERVER].map(String::from);
    let spec = ShellSpec { command: Some(command.into()), ..ShellSpec::default() };
    client.start(&target, spec, None, Options::default()).await?;

    let from_start = Options { offset: Some(0), ..Options::default() };
    let listening = Step { until: Some("is open".into()), options: from_start, ..Step::default() };
    let output = client.shell(&target.name).step(&listening).await?.output;
    let port = output.split(' ').nth(1).ok_or("the server named no port")?.parse()?;

    let (mut ours, theirs) = tokio::io::duplex(1024);
    ours.write_all(b"hello").await?;
    ours.shutdown().await?;
    client.tunnel(&target.workspace, port).await?.carry(theirs).await?;

    let mut answer = String::new();
    ours.read_to_string(&mut answer).await?;
    assert_eq!(answer, "HELLO");
    Ok(())
}

async fn talk_to_agent(client: &Client, target: &Target) -> Result {
    let conversation = client.ensure_conversation(target, None).await?;
    let queued = conversation.prompt(&Prompt { text: "say hello".into(), id: None }).await?;
    let turn = conversation.wait(&WaitTurn { id: Some(queued.id), timeout_ms: None }).await?;
    assert_eq!(turn.message.as_deref(), Some("hello"));
    assert_eq!(conversation.status().await?.turns, 1);

    let history = conversation.history(0, None).await?.entries;
    assert!(history.iter().any(|entry| matches!(entry.event, agent::Event::Prompt { .. })));
    assert_eq!(conversation.follow(0).try_next().await?.as_ref(), history.first());
    Ok(())
}

/// Every kind must decode into this build's types, with whatever the operator has written to its status.
async fn read_resources(client: &Client, target: &Target) -> Result {
    let workspace = client.workspace_ready(&target.workspace, PATIENCE, |_| {}).await?;
    assert_eq!(workspace.status.and_then(|status| status.phase), Some(WorkspacePhase::Running));

    let all = ListParams::default();
    assert!(!client.api::<Shell>()?.list(&all).await?.items.is_empty());
    assert!(!client.api::<AgentSession>()?.list(&all).await?.items.is_empty());
    assert!(!client.api::<WorkspaceTemplate>()?.list(&all).await?.items.is_empty());
    Ok(())
}
