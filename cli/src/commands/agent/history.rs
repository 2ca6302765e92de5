//! `agent history`: a conversation's entries page by page, and with `--follow` the new ones as they come.

use anyhow::Result;
use futures::TryStreamExt;
use ptyard_client::Client;
use ptyard_protocol::agent::Entry;
use serde_json::json;

use crate::args::HistoryArgs;
use crate::exit::Exit;
use crate::output::{self, Format, compact_json, note, print};
use crate::transcript::Transcript;

pub async fn run(client: &Client, format: Format, args: HistoryArgs) -> Result<Exit> {
    let conversation = client.conversation(&args.target.name);
    let style = match format {
        Format::Text => Style::Transcript(Transcript::default()),
        Format::Json if args.follow => Style::JsonLines,
        Format::Json => Style::JsonDocument(Vec::new()),
    };
    let mut printer = Printer { style, last_seq: args.after };

    loop {
        let page = conversation.history(printer.last_seq, None).await?;
        for entry in page.entries {
            printer.add(entry)?;
        }
        if !page.more {
            break;
        }
    }

    if args.follow {
        let mut entries = conversation.follow(printer.last_seq);
        while let Some(entry) = entries.try_next().await? {
            printer.add(entry)?;
        }
    }

    printer.finish()?;
    Ok(Exit::SUCCESS)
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
}

impl Printer {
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
            Style::JsonDocument(entries) => output::print_json(&json!({"entries": entries}))?,
        }
        Ok(())
    }
}
