//! Looks for a step's `until` pattern in the text that follows its input, and never in the echo of that input.

use ptyard_protocol::{ApiError, limits};
use ptyard_terminal::Terminal;
use ptyard_terminal::text::Cleaner;
use regex_lite::{Regex, RegexBuilder};

/// How much earlier text a match can span.
const MATCH_WINDOW: usize = 16 * 1024;
/// The most memory that a compiled pattern may take.
const COMPILED_PATTERN: usize = 256 * 1024;

pub fn compile(pattern: &str) -> Result<Regex, ApiError> {
    if pattern.len() > limits::PATTERN {
        return Err(ApiError::bad_request(format!("until is longer than {} bytes", limits::PATTERN)));
    }
    let compiled = RegexBuilder::new(pattern).multi_line(true).size_limit(COMPILED_PATTERN).build();
    compiled.map_err(|error| ApiError::bad_request(format!("until is not a valid regular expression: {error}")))
}

pub struct Matcher {
    offset: u64,
    cleaner: Cleaner,
    /// The whole lines so far. The cleaner has the unfinished one.
    lines: String,
    /// The input whose echo has neither passed nor failed to come.
    awaited_echo: String,
}

impl Matcher {
    pub fn new(terminal: &Terminal, offset: u64, input: Option<&str>) -> Self {
        Self {
            offset,
            cleaner: Cleaner::new(terminal.size().cols, 0),
            lines: String::new(),
            awaited_echo: input.unwrap_or_default().replace('\r', "\n"),
        }
    }

    pub fn finds(&mut self, pattern: &Regex, terminal: &Terminal) -> bool {
        self.read(terminal);
        self.skip_echo();

        let open_line = self.cleaner.open();
        if self.awaited_echo.is_empty() {
            return pattern.is_match(&format!("{}{open_line}", self.lines));
        }

        let (typed, _) = split_line(&self.awaited_echo);
        let is_echo = typed.starts_with(&open_line) || (!typed.is_empty() && open_line.ends_with(typed));
        !is_echo && pattern.is_match(&open_line)
    }

    fn read(&mut self, terminal: &Terminal) {
        let too_old = self.lines.floor_char_boundary(self.lines.len().saturating_sub(MATCH_WINDOW));
        self.lines.drain(..too_old);

        let ring = terminal.ring();
        for bytes in ring.slices(self.offset, ring.end()) {
            self.cleaner.feed(bytes, &mut self.lines);
        }
        self.offset = ring.end();
    }

    /// Each line of input comes back as one line, perhaps behind a prompt. Any other line means that there is no echo.
    fn skip_echo(&mut self) {
        while !self.awaited_echo.is_empty()
            && let Some((line, _)) = self.lines.split_once('\n')
        {
            let (typed, rest) = split_line(&self.awaited_echo);
            let is_echo = line.trim_end().ends_with(typed.trim_end()) && (line.is_empty() || !typed.is_empty());
            if is_echo {
                self.awaited_echo = rest.into();
                self.lines.drain(..=line.len());
            } else {
                self.awaited_echo.clear();
            }
        }
    }
}

/// The first line, and what follows its end.
fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::attach::Size;

    use super::*;

    fn check(input: &str, pattern: &str, timeline: &[(&str, bool)]) {
        let pattern = compile(pattern).unwrap();
        let mut terminal = Terminal::new(Size::default());
        let mut matcher = Matcher::new(&terminal, 0, Some(input));
        for (printed, found) in timeline {
            terminal.print(printed.as_bytes(), &mut Vec::new());
            assert_eq!(matcher.finds(&pattern, &terminal), *found, "after {printed:?}");
        }
    }

    #[test]
    fn a_pattern_does_not_match_the_echo_of_the_input() {
        check("print('done')\r", "done", &[("print('done", false), ("')\r\n", false), ("do", false), ("ne\r\n", true)]);
    }

    #[test]
    fn later_lines_of_input_echo_behind_a_prompt() {
        check("if x:\r  done\r", "done", &[("if x:\r\n...   done", false), ("\r\n", false), ("done\r\n", true)]);
    }

    #[test]
    fn a_program_that_does_not_echo_matches_at_once() {
        check("secret\r", "^ok$", &[("ok\r\n", true)]);
        check("secret\r", "> $", &[("> ", true)]);
    }
}
