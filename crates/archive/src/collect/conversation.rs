//! Pulls one conversation: the entries that the archive lacks, and then its state and turns.
//!
//! The state is read first and stored last, so that the archive never shows a turn as ended without its entries.

use ptyard_cluster::archive;
use ptyard_protocol::agent::{ConversationState, Turn, Usage};
use ptyard_protocol::limits;
use ptyard_protocol::records::{CONVERSATION_PATTERN, ConversationRecords};
use ptyard_protocol::routes::Operation;
use serde::Deserialize;

use super::error::CollectError;
use super::page::Page;
use super::pull::Pull;
use super::source::{Download, Resource};
use super::splice::{self, Batch, Finding, Search, Splice, TURN_TEXT_BYTES};
use crate::format::{Cursor, digest};
use crate::json::{AtMost, cut};
use crate::messages::Mark;

/// A page of 1 MiB that ends in the largest entry. A state can be as large, with a request for permission in it.
const ANSWER_BYTES: usize = limits::ACP_MESSAGE + 2 * 1024 * 1024;
/// The most JSON of the turns that are taken from a sidecar's records. The oldest are left to the history.
const TURNS_BYTES: usize = 1024 * 1024;
/// Several times what a sidecar keeps. One that never ends its history is not followed for ever.
const PAGES: usize = 4096;
/// How often a pull starts again because another collector came first.
const CONFLICTS: usize = 64;

/// `ConversationRecords`, within limits.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Records {
    state: State,
    turns: AtMost<Turn, { 2 * limits::TURN_IDS }>,
}

/// What stays true of a `ConversationState` when there is no pod.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct State {
    acp_session_id: Option<String>,
    turns: u32,
    usage: Usage,
    last_progress_ms: Option<i64>,
    last_stop_reason: Option<String>,
    last_error: Option<String>,
}

pub async fn pull(pull: &Pull<'_>, uid: &str, mark: Option<&Mark>) -> Result<Option<Mark>, CollectError> {
    let Some(records) = read_records(pull, uid).await? else { return Ok(None) };
    let digest = digest(&serde_json::to_vec(&records).unwrap_or_default());
    let copier = Copier { pull, uid, records, are_records_new: mark.is_none_or(|mark| mark.digest != digest) };

    let mut cursor = match mark {
        Some(mark) => mark.cursor.clone(),
        None => pull.sink.cursor(uid).await?,
    };
    for _ in 0..CONFLICTS {
        match copier.copy(cursor.clone()).await {
            Ok(cursor) => return Ok(cursor.map(|cursor| Mark { digest, cursor })),
            Err(CollectError::Archive(conflict @ archive::Error::Conflict(_))) => {
                let current = pull.sink.cursor(uid).await?;
                if current == cursor {
                    return Err(conflict.into());
                }
                cursor = current;
            }
            Err(error) => return Err(error),
        }
    }
    Err(CollectError::Unfinished("another collector is adding to a history".into()))
}

/// `None` if it has been deleted since the pull began.
async fn read_records(pull: &Pull<'_>, uid: &str) -> Result<Option<ConversationRecords>, CollectError> {
    let what = "a conversation's state";
    let has_records = pull.inventory.has_records;
    let resource = if has_records {
        Resource::records(what, CONVERSATION_PATTERN, uid, ANSWER_BYTES)
    } else {
        Resource::route(what, Operation::ConversationStatus, uid, ANSWER_BYTES)
    };

    let Some(mut download) = pull.source.get_if_kept(resource).await? else { return Ok(None) };
    let json = download.bytes().await?;
    let records = if has_records {
        download.parse(&json)?
    } else {
        Records { state: download.parse(&json)?, ..Records::default() }
    };

    Ok(Some(ConversationRecords { state: records.state.bounded(), turns: bounded_turns(records.turns.0) }))
}

impl State {
    fn bounded(self) -> ConversationState {
        ConversationState {
            acp_session_id: bounded_text(self.acp_session_id),
            turns: self.turns,
            usage: self.usage,
            last_progress_ms: self.last_progress_ms,
            last_stop_reason: bounded_text(self.last_stop_reason),
            last_error: bounded_text(self.last_error),
            ..ConversationState::default()
        }
    }
}

fn bounded_turns(turns: Vec<Turn>) -> Vec<Turn> {
    let mut kept = Vec::new();
    let mut bytes = 0;

    for turn in turns.into_iter().rev().filter(|turn| turn.id.len() <= limits::ID) {
        let turn = Turn {
            stop_reason: bounded_text(turn.stop_reason),
            error: bounded_text(turn.error),
            stderr: bounded_text(turn.stderr),
            message: None,
            ..turn
        };

        bytes += serde_json::to_vec(&turn).map_or(0, |json| json.len());
        if bytes > TURNS_BYTES {
            break;
        }
        kept.push(turn);
    }

    kept.reverse();
    kept
}

fn bounded_text(text: Option<String>) -> Option<String> {
    let mut text = text?;
    cut(&mut text, TURN_TEXT_BYTES);
    text.shrink_to_fit();
    Some(text)
}

struct Copier<'a> {
    pull: &'a Pull<'a>,
    uid: &'a str,
    records: ConversationRecords,
    are_records_new: bool,
}

/// How far one page has brought a copy.
enum Progress {
    /// The archive has reached this, and the sidecar has more.
    More(Cursor),
    Done(Cursor),
    /// The sidecar's history does not go on from the archive's last entry.
    Apart,
    /// The conversation has been deleted since the pull began.
    Deleted,
}

impl<'a> Copier<'a> {
    /// Returns where the archive's history now ends, unless the sidecar's has nothing to join to it.
    async fn copy(&self, cursor: Cursor) -> Result<Option<Cursor>, CollectError> {
        let mut progress = self.copy_page(Splice::after(cursor.clone()), Some(&cursor)).await?;

        if matches!(progress, Progress::Apart) {
            let splice = match self.search(&cursor).await? {
                Some(Finding::StartsOver { base, origin }) => Splice::starting_over(cursor, base, origin),
                Some(Finding::GoesOn) => Splice::after(cursor),
                None => {
                    self.mark_lost_end(cursor).await?;
                    return Ok(None);
                }
            };
            progress = self.copy_page(splice, None).await?;
        }

        for _ in 0..PAGES {
            progress = match progress {
                Progress::More(cursor) => self.copy_page(Splice::after(cursor), None).await?,
                Progress::Done(cursor) => return Ok(Some(cursor)),
                Progress::Deleted => return Ok(None),
                Progress::Apart => return Err(CollectError::Unfinished("a history changed while it was read".into())),
            };
        }
        Err(too_many_pages())
    }

    /// It sends no state: a new volume's empty one must not replace the one that goes with the archive's history.
    async fn mark_lost_end(&self, cursor: Cursor) -> Result<(), CollectError> {
        if let Some(Batch { append, entries }) = Splice::lost_end(cursor) {
            self.pull.sink.append(self.uid, &append, entries).await?;
        }
        Ok(())
    }

    /// With `check`, the page begins with that cursor's own entry, to see whether the sidecar still has the same.
    async fn copy_page(&self, mut splice: Splice, check: Option<&Cursor>) -> Result<Progress, CollectError> {
        let after = splice.position().saturating_sub(check.is_some().into());
        let Some(mut download) = self.page_after(after).await? else { return Ok(Progress::Deleted) };
        let json = download.bytes().await?;

        let Page { lines, more } = Page::parse(&json, after).ok_or_else(|| download.malformed())?;
        if check.is_some_and(|cursor| !splice::follows(cursor, lines.first())) {
            return Ok(Progress::Apart);
        }
        for line in lines {
            splice.push(&line);
        }
        drop(json);

        let records = (!more).then(|| self.records.clone());
        let Some(Batch { append, entries }) = splice.finish(records) else { return Ok(Progress::Apart) };
        if !entries.is_empty() || (!more && self.are_records_new) {
            self.pull.sink.append(self.uid, &append, entries).await?;
        }
        Ok(if more { Progress::More(append.cursor) } else { Progress::Done(append.cursor) })
    }

    async fn search(&self, cursor: &Cursor) -> Result<Option<Finding>, CollectError> {
        let mut search = Search::new(cursor);
        let mut after = 0;

        for _ in 0..PAGES {
            let Some(mut download) = self.page_after(after).await? else { return Ok(None) };
            let json = download.bytes().await?;
            let page = Page::parse(&json, after).ok_or_else(|| download.malformed())?;

            for line in &page.lines {
                if let Some(finding) = search.read(line) {
                    return Ok(Some(finding));
                }
                after = line.seq;
            }
            if !page.more {
                return Ok(None);
            }
        }
        Err(too_many_pages())
    }

    async fn page_after(&self, seq: u64) -> Result<Option<Download<'a>>, CollectError> {
        let resource = Resource::route("a history", Operation::ConversationHistory, self.uid, ANSWER_BYTES);
        self.pull.source.get_if_kept(resource.with_query(&format!("after={seq}"))).await
    }
}

fn too_many_pages() -> CollectError {
    CollectError::Unfinished(format!("a pull takes at most {PAGES} pages of a history"))
}
