//! Shows the server's notices, such as that a drain is waiting, in a terminal that a remote program is drawing on.
//!
//! Nothing is drawn until the output has paused, since it could otherwise land inside an escape sequence. A notice then
//! goes into the window's title, and on a line of its own above the cursor's. That line waits while a full-screen
//! program shows, and at the latest it follows the end of the attachment.

use std::io::{self, IsTerminal};
use std::time::Duration;

use ptyard_client::Shell;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::output::note;
use crate::tty;

/// How long the output must have paused.
const PAUSE: Duration = Duration::from_millis(500);
/// The most characters of a notice that are shown.
const LENGTH: usize = 400;

const SAVE_TITLE: &str = "\x1b[22;2t";
const RESTORE_TITLE: &str = "\x1b[23;2t";

pub struct Notices {
    latest: watch::Receiver<String>,
    shell: Shell,
    is_terminal: bool,
    /// The notice as it is shown. It is empty while there is none.
    text: String,
    step: Step,
    has_saved_title: bool,
}

/// What is still to be drawn.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Title,
    Line,
    Nothing,
}

impl Notices {
    pub fn new(mut latest: watch::Receiver<String>, shell: Shell) -> Self {
        // One may have come with the first connection.
        latest.mark_changed();

        let is_terminal = io::stdout().is_terminal();
        Self { latest, shell, is_terminal, text: String::new(), step: Step::Nothing, has_saved_title: false }
    }

    /// What to write to the terminal next. Drop the future whenever there is output, which starts the pause anew.
    pub async fn next_drawing(&mut self) -> String {
        loop {
            let step = self.step;
            tokio::select! {
                biased;
                Ok(()) = self.latest.changed() => self.take_latest(),
                () = until_drawable(step, &self.shell) => return self.draw(),
            }
        }
    }

    /// What to write once the terminal's modes have been restored.
    pub fn finish(mut self) -> String {
        self.take_latest();

        let mut drawing = String::new();
        if self.has_saved_title {
            drawing += RESTORE_TITLE;
        }
        if self.step != Step::Nothing && !self.text.is_empty() {
            drawing += &format!("{}\r\n", self.text);
        }
        drawing
    }

    fn take_latest(&mut self) {
        let text = as_shown(&self.latest.borrow_and_update());
        if text == self.text {
            return;
        }
        self.text = text;

        if self.is_terminal {
            self.step = Step::Title;
        } else if !self.text.is_empty() {
            note(&self.text);
        }
    }

    fn draw(&mut self) -> String {
        if self.step == Step::Line {
            self.step = Step::Nothing;
            return lines_above_cursor(&self.text, tty::size().unwrap_or_default().cols);
        }

        let had_saved_title = self.has_saved_title;
        self.has_saved_title = !self.text.is_empty();
        self.step = if self.text.is_empty() { Step::Nothing } else { Step::Line };

        let mut drawing = String::new();
        if had_saved_title {
            drawing += RESTORE_TITLE;
        }
        if self.has_saved_title {
            // The first bell ends the title, and the second rings.
            drawing += &format!("{SAVE_TITLE}\x1b]2;{}\x07\x07", self.text);
        }
        drawing
    }
}

async fn until_drawable(step: Step, shell: &Shell) {
    if step == Step::Nothing {
        return std::future::pending().await;
    }
    sleep(PAUSE).await;

    // The sidecar knows which screen shows. Working that out here would take a look at every byte of output.
    if step == Step::Line && !Box::pin(shell.screen()).await.is_ok_and(|screen| !screen.alternate) {
        std::future::pending().await
    }
}

/// One line of ASCII, so that it cannot act on the terminal, and each character takes one column.
fn as_shown(message: &str) -> String {
    if message.is_empty() {
        return String::new();
    }

    let printable = |character: char| if character.is_ascii_graphic() { character } else { ' ' };
    let text: String = message.chars().take(LENGTH).map(printable).collect();
    format!("[ptyard: {text}]")
}

/// Moves the cursor's line down, with the cursor where it was in it, and writes the text in the room that this makes.
fn lines_above_cursor(text: &str, cols: u16) -> String {
    let mut drawing = String::new();

    for line in text.as_bytes().chunks(cols.into()) {
        // Going down and up again scrolls at the bottom, so that inserting a line pushes nothing off the screen.
        drawing += "\x1bD\x1b[A\x1b7\x1b[0m\x1b[L\r\x1b[7m";
        drawing += &String::from_utf8_lossy(line);
        drawing += "\x1b8\x1b[B";
    }
    drawing
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::attach::Size;
    use ptyard_terminal::Terminal;

    use super::*;

    #[test]
    fn a_notice_cannot_act_on_the_terminal() {
        assert_eq!(as_shown("a\x07\x1b[2J\r\nb"), "[ptyard: a  [2J  b]");
        assert_eq!(as_shown(&"x".repeat(10_000)).len(), LENGTH + "[ptyard: ]".len());
        assert_eq!(as_shown(""), "");
    }

    #[test]
    fn a_notice_goes_above_the_line_that_is_being_typed() {
        let cases = [
            ("one\r\n$ ec", "one\n0123456789\nabc\n$ echo\n"),
            ("1\r\n2\r\n3\r\n4\r\n$ ec", "3\n4\n0123456789\nabc\n$ echo\n"),
        ];

        for (before, expected) in cases {
            let output = format!("{before}{}ho", lines_above_cursor("0123456789abc", 10));
            let mut terminal = Terminal::new(Size { cols: 10, rows: 5 });
            terminal.print(output.as_bytes(), &mut Vec::new());
            assert_eq!(terminal.screen().text, expected);
        }
    }
}
