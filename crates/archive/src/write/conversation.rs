//! Appends to a conversation. Its segments come first, and the index then takes entries, turns and state in one write.

use bytes::Bytes;
use ptyard_cluster::archive::Error;

use super::workspace::Workspace;
use crate::format::{ConversationIndex, Cursor, Document, ObjectFolder, SegmentDraft};
use crate::messages::Append;

pub async fn cursor(workspace: &Workspace, conversation: &ObjectFolder) -> Result<Cursor, Error> {
    let index: Option<ConversationIndex> = workspace.store.document(&conversation.index()).await?;
    Ok(index.unwrap_or_default().cursor)
}

/// `entries` has one a line.
pub async fn append(
    workspace: &Workspace,
    conversation: &ObjectFolder,
    append: Append,
    entries: Bytes,
) -> Result<(), Error> {
    let mut drafts = SegmentDraft::split(&entries).ok_or_else(out_of_order)?;
    let starts_after = drafts.first().is_none_or(|draft| draft.first > append.after);
    let last = drafts.last().map_or(append.after, |draft| draft.last);
    if !starts_after || last != append.cursor.last {
        return Err(out_of_order());
    }

    let _lock = workspace.lock_object(conversation).await?;
    let stored: Option<ConversationIndex> = workspace.store.document(&conversation.index()).await?;
    let mut index = stored.clone().unwrap_or_default();
    if index.cursor.last != append.after {
        return Err(Error::Conflict("another collector has added to this history".into()));
    }

    if let Some(draft) = drafts.first_mut()
        && !draft.is_one_large_entry()
        && let Some(open) = index.segments.pop_if(|segment| segment.is_open())
    {
        let content = workspace.store.blob(&conversation.history(open.first), &open.content).await?;
        draft.prepend(&open, &content);
    }
    for draft in drafts {
        index.segments.push(draft.segment());
        workspace.put(&conversation.history(draft.first), draft.content).await?;
    }

    index.cursor = append.cursor;
    index.update(append.events, append.records);
    if stored.as_ref() == Some(&index) {
        return Ok(());
    }
    workspace.put(&conversation.index(), index.encode().into()).await
}

fn out_of_order() -> Error {
    Error::Refused("entries must be whole lines, in order, and follow the history's last".into())
}
