//! `diff` and `undo`.

use std::io::{self, IsTerminal};

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ptyard_client::{Client, Patch, Sourced};
use ptyard_protocol::checkpoint::{CheckpointList, TurnChanges, Undo};
use serde_json::json;

use crate::args::{DiffArgs, UndoArgs};
use crate::exit::Exit;
use crate::output::{self, Format, note};
use crate::{source, table};

pub async fn diff(client: &Client, format: Format, args: DiffArgs) -> Result<Exit> {
    let mut conversation = client.conversation(&args.target.name);
    if args.archived {
        conversation = conversation.archived();
    }
    if !args.list {
        return show_patch(format, conversation.diff_sourced(args.turn).await?);
    }

    let list = conversation.checkpoints_sourced().await?;
    let text = list_text(&list.value);
    source::show(format, list, &text)
}

pub async fn undo(client: &Client, format: Format, args: UndoArgs) -> Result<Exit> {
    let undo = client.conversation(&args.target.name).undo(&Undo { turn: args.turn, id: args.id }).await?;

    print_notices(&undo.notices);
    let undone = undo.undoes.unwrap_or_default();
    let way_back = format!("ptyard undo {} --turn {}", args.target, undo.number);
    format.confirm(&undo, format!("turn {undone} is undone ({}); `{way_back}` brings it back", size(&undo)))
}

/// A pipe or a file gets the patch's exact bytes, and a terminal gets harmless text.
pub fn show_patch(format: Format, patch: Sourced<Patch>) -> Result<Exit> {
    let Patch { bytes, notices, .. } = &patch.value;
    if format == Format::Json {
        let answer = match str::from_utf8(bytes) {
            Ok(text) => json!({"patch": text, "notices": notices}),
            Err(_) => json!({"patchBase64": BASE64_STANDARD.encode(bytes), "notices": notices}),
        };
        return source::show(format, patch.with(answer), "");
    }

    if io::stdout().is_terminal() {
        output::print(output::sanitize(&String::from_utf8_lossy(bytes)))?;
    } else {
        output::print(bytes)?;
    }
    if bytes.is_empty() {
        note("[the diff is empty]");
    }
    print_notices(notices);
    source::warn(&patch);
    Ok(Exit::SUCCESS)
}

fn print_notices(notices: &[String]) {
    for notice in notices {
        note(format!("[{notice}]"));
    }
}

fn list_text(list: &CheckpointList) -> String {
    let mut rows = vec![["TURN", "ID", "CHANGES", "NOTES"].map(String::from)];
    for turn in &list.turns {
        let undoes = turn.undoes.map(|number| format!("undoes turn {number}"));
        let notes: Vec<String> = undoes.into_iter().chain(turn.notices.iter().cloned()).collect();
        rows.push([turn.number.to_string(), turn.id.clone(), size(turn), notes.join("; ")]);
    }

    table::text(rows.iter().map(|row| &row[..]))
}

fn size(turn: &TurnChanges) -> String {
    match turn.changes {
        Some(changes) => changes.to_string(),
        None if turn.running => "running".into(),
        None => "unknown".into(),
    }
}
