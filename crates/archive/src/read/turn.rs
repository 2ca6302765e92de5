//! A conversation's `exec/wait`, for a turn that has ended.

use ptyard_protocol::agent::{FinalMessage, Turn, TurnStatus, WaitTurn};

use super::call::{Call, check_timeout};
use super::history::History;
use super::reply::{NoAnswer, Reply, json};
use crate::json::outline;

/// Beyond this much of the agent's text, a call takes the place for a large answer.
const ORDINARY_BYTES: usize = 512 * 1024;

pub async fn wait(call: &mut Call) -> Reply {
    let WaitTurn { id, timeout_ms } = call.body()?;
    check_timeout(timeout_ms)?;

    let records = call.conversation().await?;
    let turn = match records.index.turn(id.as_deref()) {
        Some(turn) if turn.status == TurnStatus::Completed => turn.clone(),
        _ => return Err(NoAnswer::NotArchived),
    };

    let mut history = History::new(call.store.clone(), records, turn.seq);
    let mut message = FinalMessage::of(&turn);
    let mut text_bytes = 0;
    while !message.is_complete()
        && let Some(segment) = history.next_segment()
    {
        if segment.is_one_large_entry() || text_bytes > ORDINARY_BYTES {
            call.place.enlarge().await?;
        }

        let content = history.read(&segment).await?;
        if segment.is_one_large_entry() {
            let entry = outline(&content, usize::MAX);
            // Its text is about to be copied once more.
            drop(content);
            if let Some(entry) = entry {
                message.read(&entry);
            }
            continue;
        }

        for line in history.lines(&segment, &content)? {
            if !message.is_complete()
                && let Some(entry) = outline(line.json, usize::MAX)
            {
                text_bytes += FinalMessage::chunk(&entry).map_or(0, str::len);
                message.read(&entry);
            }
        }
    }

    json(&Turn { message: Some(message.into_text()), ..turn })
}
