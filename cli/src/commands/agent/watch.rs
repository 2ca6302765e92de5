//! `agent watch`: the agent's commands and their output, as a terminal would have shown them.

use anyhow::Result;
use futures::TryStreamExt;
use ptyard_client::{Client, Error, Target};
use ptyard_protocol::agent::{AgentCommand, CommandEntry, CommandEvent, StopCause};
use serde_json::json;

use crate::exit::Exit;
use crate::output::{Colour, Format, coloured, compact_json, note, print, sanitize};

pub async fn run(client: &Client, format: Format, target: &Target, follows: bool) -> Result<Exit> {
    let conversation = client.conversation(&target.name);
    let mut screen = Screen::new(coloured);
    let mut after = 0;

    let mut page = conversation.commands(after).await?;
    if page.entries.is_empty() && matches!(format, Format::Text) {
        note("[no command yet in this pod; those of opencode and of ACP's terminals show here]");
    }
    loop {
        for entry in &page.entries {
            show(format, &mut screen, entry)?;
            after = entry.seq;
        }
        if follows || !page.more || page.entries.is_empty() {
            break;
        }
        page = conversation.commands(after).await?;
    }

    let mut stop = None;
    let mut entries = conversation.follow_commands(after);
    while follows && stop.is_none() {
        match entries.try_next().await {
            Ok(Some(entry)) => show(format, &mut screen, &entry)?,
            Ok(None) => break,
            Err(Error::Api(refusal)) if refusal.is_for_lack_of_pod() => stop = Some(refusal),
            Err(error) => return Err(error.into()),
        }
    }

    print(screen.end_line())?;
    if let Some(cause) = stop {
        note(format!("[nothing more follows: {cause}]"));
    }
    Ok(Exit::SUCCESS)
}

fn show(format: Format, screen: &mut Screen, entry: &CommandEntry) -> Result<()> {
    match format {
        Format::Json => print(compact_json(json!(entry)) + "\n")?,
        Format::Text => print(screen.render(&entry.event))?,
    }
    Ok(())
}

struct Screen {
    paint: fn(&str, Colour) -> String,
    /// The id of the command that was shown last.
    current: Option<String>,
    is_mid_line: bool,
}

impl Screen {
    fn new(paint: fn(&str, Colour) -> String) -> Self {
        Self { paint, current: None, is_mid_line: false }
    }

    /// What to print for an event. The workspace's programs can reach the sidecar, so all of it is sanitized here too.
    fn render(&mut self, event: &CommandEvent) -> String {
        match event {
            CommandEvent::Started(AgentCommand { id, command, cwd }) => {
                self.current = Some(id.clone());
                self.line(&format!("[{id}] {cwd}$ {command}"), Colour::Green)
            }
            CommandEvent::Output { id, text } => {
                let is_other = self.current.replace(id.clone()).as_ref() != Some(id);
                let heading = if is_other { self.line(&format!("[{id}] goes on"), Colour::Dim) } else { String::new() };
                self.is_mid_line = !text.ends_with('\n');
                heading + &sanitize(text)
            }
            CommandEvent::Ended { id, exit_code, stopped, by } => {
                self.current = None;
                let (outcome, colour) = match stopped {
                    None if *exit_code == 0 => ("exit 0".into(), Colour::Dim),
                    None => (format!("exit {exit_code}"), Colour::Red),
                    Some(StopCause::Interrupted) => {
                        (format!("interrupted by {}", by.as_deref().unwrap_or("someone")), Colour::Yellow)
                    }
                    Some(StopCause::Cancelled) => ("cancelled".into(), Colour::Yellow),
                    Some(StopCause::Lost) => ("lost with the pod".into(), Colour::Yellow),
                };
                self.line(&format!("[{id}] {outcome}"), colour)
            }
            CommandEvent::Dropped => {
                self.current = None;
                self.line("[ptyard: some commands or output are no longer kept]", Colour::Yellow)
            }
            CommandEvent::Unknown => String::new(),
        }
    }

    fn line(&mut self, text: &str, colour: Colour) -> String {
        format!("{}{}\n", self.end_line(), (self.paint)(&sanitize(text), colour))
    }

    fn end_line(&mut self) -> &'static str {
        if std::mem::take(&mut self.is_mid_line) { "\n" } else { "" }
    }
}

#[test]
fn commands_that_overlap_are_told_apart_and_cannot_act_on_the_terminal() {
    let events = json!([
        {"type": "started", "id": "a", "command": "make\u{1b}[2J", "cwd": "/w"},
        {"type": "output", "id": "a", "text": "one"},
        {"type": "started", "id": "b", "command": "ls", "cwd": "/w"},
        {"type": "output", "id": "a", "text": "two\u{9b}\n"},
        {"type": "ended", "id": "b", "exitCode": 2},
        {"type": "ended", "id": "a", "exitCode": 143, "stopped": "interrupted", "by": "ada"},
    ]);
    let events: Vec<CommandEvent> = serde_json::from_value(events).unwrap();

    let mut screen = Screen::new(|text, _| text.into());
    let text = String::from_iter(events.iter().map(|event| screen.render(event)));

    let lines = [
        "[a] /w$ make\u{fffd}[2J",
        "one",
        "[b] /w$ ls",
        "[a] goes on",
        "two\u{fffd}",
        "[b] exit 2",
        "[a] interrupted by ada",
    ];
    assert_eq!(Vec::from_iter(text.lines()), lines);
}
