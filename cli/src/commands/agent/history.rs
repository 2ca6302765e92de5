//! `agent history`: a conversation's entries page by page, and with `--follow` the new ones as they come.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use ptyard_client::{Client, Conversation, Error, Sourced};
use ptyard_protocol::ApiError;
use ptyard_protocol::agent::Entry;
use serde_json::json;
use tokio::time::timeout;

use crate::args::HistoryArgs;
use crate::exit::Exit;
use crate::output::{self, Format, compact_json, note, print};
use crate::source;
use crate::transcript::Transcript;

/// How long a hint about the archive may hold the command up.
const HINT_TIMEOUT: Duration = Duration::from_secs(3);

pub async fn run(client: &Client, format: Format, args: HistoryArgs) -> Result<Exit> {
    let mut conversation = client.conversation(&args.target.name);
    if args.archived {
        conversation = conversation.archived();
    }
    let style = match format {
        Format::Text => Style::Transcript(Transcript::default()),
        Format::Json if args.follow => Style::JsonLines,
        Format::Json => Style::JsonDocument(Vec::new()),
    };
    let mut printer = Printer { style, last_seq: args.after, last_paged: None, source: Sourced::default() };

    printer.add_pages(&conversation).await?;
    let is_empty_in_pod = printer.last_seq == 0 && printer.source.archived.is_none();
    if is_empty_in_pod && archive_has_entries(&conversation).await {
        note("[the pod has no history, but the archive has earlier entries; `--archived` shows them]");
    }

    let stop = if args.follow { Some(follow(&conversation, &mut printer).await?) } else { None };

    printer.finish()?;
    if let Some(cause) = stop {
        note(format!("[nothing more follows: {cause}]"));
    }
    Ok(Exit::SUCCESS)
}

/// False after any failure, since only a hint depends on it.
async fn archive_has_entries(conversation: &Conversation) -> bool {
    let archived = conversation.clone().archived();
    let answer = timeout(HINT_TIMEOUT, archived.history(0, Some(1))).await;
    matches!(answer, Ok(Ok(page)) if !page.entries.is_empty())
}

/// Returns, with the cause, once the workspace has no pod and all that the archive has is printed.
async fn follow(conversation: &Conversation, printer: &mut Printer) -> Result<ApiError> {
    // The stream may have another source than the pages had, so it starts with their last entry, to compare.
    let last_paged = printer.last_paged.take();
    let start = last_paged.as_ref().map_or(printer.last_seq, |last| last.seq.saturating_sub(1));
    let mut entries = conversation.follow(start);

    loop {
        match entries.try_next().await {
            Ok(entry) => {
                let entry = entry.context("the history ended")?;
                if is_new(&entry, last_paged.as_ref())? {
                    printer.add(entry)?;
                }
            }
            Err(Error::Api(refusal)) if refusal.is_for_lack_of_pod() => {
                // This fails where there is no archive, and otherwise tells whether its copy is behind.
                printer.note_source(&conversation.history_sourced(printer.last_seq, Some(1)).await?);
                return Ok(refusal);
            }
            Err(error) => return Err(error.into()),
        }
    }
}

fn is_new(entry: &Entry, last_paged: Option<&Entry>) -> Result<bool> {
    let Some(last) = last_paged.filter(|last| last.seq == entry.seq) else { return Ok(true) };

    ensure!(
        entry == last,
        "entry {} has changed, as when a history starts over; read it again from its start",
        last.seq
    );
    Ok(false)
}

enum Style {
    Transcript(Transcript),
    JsonLines,
    /// Collected, and printed at the end.
    JsonDocument(Vec<Entry>),
}

struct Printer {
    style: Style,
    last_seq: u64,
    /// The last entry that came in a page.
    last_paged: Option<Entry>,
    /// Where the last page came from.
    source: Sourced<()>,
}

impl Printer {
    async fn add_pages(&mut self, conversation: &Conversation) -> Result<()> {
        let mut pages = conversation.pages(self.last_seq);

        while let Some(page) = pages.try_next().await? {
            self.note_source(&page);
            if let Some(last) = page.value.last() {
                self.last_paged = Some(last.clone());
            }

            for entry in page.value {
                self.add(entry)?;
            }
        }
        Ok(())
    }

    fn note_source<T>(&mut self, answer: &Sourced<T>) {
        if answer.archived != self.source.archived {
            source::warn(answer);
        }
        self.source = answer.with(());
    }

    fn add(&mut self, entry: Entry) -> Result<()> {
        let expected = self.last_seq.saturating_add(1);
        if entry.seq > expected {
            note(format!("[entries {expected} to {} are no longer kept]", entry.seq - 1));
        }
        self.last_seq = entry.seq;

        match &mut self.style {
            Style::Transcript(transcript) => print(transcript.render(&entry.event))?,
            Style::JsonLines => print(compact_json(json!(entry)) + "\n")?,
            Style::JsonDocument(entries) => entries.push(entry),
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        match self.style {
            Style::Transcript(mut transcript) => print(transcript.finish())?,
            Style::JsonLines => {}
            Style::JsonDocument(entries) => {
                output::print_json(&source::labelled(self.source.with(json!({"entries": entries}))))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::agent::Event;

    use super::*;

    #[test]
    fn following_goes_on_only_from_the_entry_that_was_printed() {
        let entry = |seq, at_ms| Entry { seq, at_ms, event: Event::Unknown };
        let last = entry(2, 20);

        assert!(is_new(&entry(1, 10), None).unwrap());
        assert!(is_new(&entry(3, 30), Some(&last)).unwrap());
        assert!(!is_new(&last, Some(&last)).unwrap());
        assert!(is_new(&entry(2, 5), Some(&last)).is_err());
    }
}
