//! A capture of output whose memory counts against the sidecar's budget.
//!
//! Runs and calls collect output with it. When memory is short it keeps less than it was asked to, and its answer
//! counts what it left out, as for any other limit.

use ptyard_protocol::drive::{Answer, Options};
use ptyard_protocol::{ApiError, limits};
pub use ptyard_terminal::capture::Format;
use ptyard_terminal::{Ring, Terminal, capture};

use crate::budget::{Budget, Purpose, Reservation};

/// What it keeps however short memory is.
const SMALLEST: usize = 4096;

pub fn format_of(options: &Options) -> Result<Format, ApiError> {
    let limit = options.max_bytes.unwrap_or(limits::OUTPUT_DEFAULT);
    if !(1..=limits::OUTPUT).contains(&limit) {
        return Err(ApiError::bad_request(format!("maxBytes must be 1 to {}", limits::OUTPUT)));
    }
    Ok(Format { limit, raw: options.raw })
}

pub struct Capture {
    output: capture::Capture,
    asked: Format,
    budget: Budget,
    reservation: Reservation,
}

impl Capture {
    pub fn new(terminal: &Terminal, from: u64, format: Format, budget: &Budget) -> Self {
        let output = capture::Capture::new(terminal, from, format.limit);
        Self { output, asked: format, budget: budget.clone(), reservation: budget.reserve(0) }
    }

    pub fn offset(&self) -> u64 {
        self.output.offset()
    }

    pub fn asked_limit(&self) -> usize {
        self.asked.limit
    }

    pub fn memory(&self) -> usize {
        self.reservation.bytes()
    }

    pub fn read(&mut self, ring: &Ring, to: u64) {
        self.output.read(ring, to);
        self.fit_budget();
    }

    pub fn drop_prompt(&mut self, lines: usize) {
        self.output.drop_prompt(lines);
    }

    /// Nothing more will be read.
    pub fn close(&mut self) {
        self.output.close();
        self.fit_budget();
    }

    pub fn render(&self, format: Format) -> Answer {
        self.output.render(format)
    }

    fn fit_budget(&mut self) {
        if self.reservation.try_resize(self.output.memory()) {
            return;
        }
        // The raw bytes are then kept only in case a later call asks for them.
        if !self.asked.raw {
            self.output.shrink_raw(SMALLEST);
        }

        // Others' large outputs do not cut an ordinary one short, until work is about to crowd the terminals out.
        let is_crowded = self.budget.held_for(Purpose::Work) > self.budget.total() / 4 * 3;
        let least = if is_crowded { SMALLEST } else { limits::OUTPUT_DEFAULT };
        while !self.reservation.try_resize(self.output.memory()) && self.output.limit() > least {
            self.output.shrink(least.max(self.output.limit() / 2));
        }
        self.reservation.resize(self.output.memory());
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::attach::Size;

    use super::*;

    #[test]
    fn captures_share_the_budget_and_count_what_it_costs_them() {
        let budget = Budget::default();
        budget.limit_changed(Some(0));
        let format = Format { limit: limits::OUTPUT, raw: false };
        let line = format!("{}\n", "x".repeat(99));
        let mut terminal = Terminal::new(Size::default());
        terminal.print(format!("{}end\r\n", line.replace('\n', "\r\n").repeat(6000)).as_bytes(), &mut Vec::new());
        let printed = line.len() * 6000 + "end\n".len();

        let mut captures = Vec::new();
        for _ in 0..48 {
            let mut capture = Capture::new(&terminal, 0, format, &budget);
            capture.read(terminal.ring(), terminal.ring().end());
            capture.close();
            captures.push(capture);
        }

        assert!(budget.held_for(Purpose::Work) < budget.total());
        assert_eq!(captures[0].render(format).output.len(), printed);
        let last = captures[47].render(format);
        let notice = format!("[ptyard: {} bytes omitted]\n", last.omitted_bytes);
        assert!(last.truncated && last.output.starts_with(&line) && last.output.ends_with("x\nend\n"));
        assert_eq!(last.output.len() - notice.len() + last.omitted_bytes as usize, printed);

        drop(captures);
        assert_eq!(budget.held_for(Purpose::Work), 0);
    }
}
