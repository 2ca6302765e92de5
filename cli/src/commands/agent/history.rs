//! `agent history`: a conversation's entries page by page, and with `--follow` the new ones as they come.

use anyhow::{Context, Result};
use futures::TryStreamExt;
use ptyard_client::{Client, Conversation, Error, Sourced};
use ptyard_protocol::ApiError;
use ptyard_protocol::agent::Entry;
use serde_json::json;

use crate::args::HistoryArgs;
use crate::exit::Exit;
use crate::output::{self, Format, compact_json, note, print};
use crate::source;
use crate::transcript::Transcript;

pub async fn run(client: &Client, format: Format, args: HistoryArgs) -> Result<Exit> {
    let conversation = client.conversation(&args.target.name);
    let style = match format {
        Format::Text => Style::Transcript(Transcript::default()),
        Format::Json if args.follow => Style::JsonLines,
        Format::Json => Style::JsonDocument(Vec::new()),
    };
    let mut printer = Printer { style, last_seq: args.after, source: Sourced::default() };

    printer.add_pages(&conversation).await?;
    let stop = if args.follow { Some(follow(&conversation, &mut printer).await?) } else { None };

    printer.finish()?;
    if let Some(cause) = stop {
        note(format!("[nothing more follows: {cause}]"));
    }
    Ok(Exit::SUCCESS)
}

/// Returns, with the cause, once the workspace has no pod and all that the archive has is printed.
async fn follow(conversation: &Conversation, printer: &mut Printer) -> Result<ApiError> {
    let mut entries = conversation.follow(printer.last_seq);

    loop {
        match entries.try_next().await {
            Ok(entry) => printer.add(entry.context("the history ended")?)?,
            Err(Error::Api(refusal)) if refusal.is_for_lack_of_pod() => {
                // This fails where there is no archive, and otherwise tells whether its copy is behind.
                printer.add_pages(conversation).await?;
                return Ok(refusal);
            }
            Err(error) => return Err(error.into()),
        }
    }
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
    /// Where the last page came from.
    source: Sourced<()>,
}

impl Printer {
    async fn add_pages(&mut self, conversation: &Conversation) -> Result<()> {
        let mut pages = conversation.pages(self.last_seq);

        while let Some(page) = pages.try_next().await? {
            if page.archived != self.source.archived {
                source::warn(&page);
            }
            self.source = page.with(());

            for entry in page.value {
                self.add(entry)?;
            }
        }
        Ok(())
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
            Style::Transcript(mut transcript) => print(transcript.end_line())?,
            Style::JsonLines => {}
            Style::JsonDocument(entries) => {
                output::print_json(&source::labelled(self.source.with(json!({"entries": entries}))))?;
            }
        }
        Ok(())
    }
}
