//! Serves the editor until it closes stdin or stops reading stdout.

use anyhow::Result;
use futures::TryStreamExt;
use ptyard_client::{Client, Target};
use ptyard_protocol::limits;
use serde_json::Value;
use tokio_util::codec::{FramedRead, LinesCodec};

use super::editor::Editor;
use super::relay::Relay;
use super::rpc::ErrorCode;
use crate::exit::Exit;

pub async fn serve(client: Client, target: Target, working_dir: Option<String>) -> Result<Exit> {
    let (editor, writing) = Editor::on_stdout();
    let relay = Relay::new(client, target, working_dir, editor.clone());

    tokio::select! {
        result = writing => result?,
        result = read_messages(relay, &editor) => result?,
    }
    Ok(Exit::SUCCESS)
}

async fn read_messages(mut relay: Relay, editor: &Editor) -> Result<()> {
    let mut lines = FramedRead::new(tokio::io::stdin(), LinesCodec::new_with_max_length(limits::ACP_MESSAGE));

    while let Some(line) = lines.try_next().await? {
        if line.trim().is_empty() {
            continue;
        }
        match serde_json::from_str::<Value>(&line) {
            Ok(message) if message.is_object() => relay.handle(message).await,
            _ => editor.refuse(&Value::Null, ErrorCode::Parse, "send one JSON-RPC message per line").await,
        }
    }
    Ok(())
}
