//! Puts each prompt in front of its own work. The history has a prompt where it was queued, which may be in the middle
//! of an earlier turn.

use std::mem::take;

/// Beyond this many, prompts are shown out of place. A conversation queues far fewer.
const MAX_HELD: usize = 256;

/// Holds the text of prompts back. Each method gives what is to be shown now.
#[derive(Default)]
pub struct Queue {
    waiting: Vec<Waiting>,
    running: Option<String>,
    /// Prompts that ended without running while another turn ran, each with its end.
    dropped: Vec<String>,
}

struct Waiting {
    turn: String,
    prompt: String,
}

impl Queue {
    pub fn queued(&mut self, turn: &str, prompt: String) -> String {
        let is_full = self.waiting.len() + self.dropped.len() >= MAX_HELD;
        let overflow = if is_full { self.release("") } else { String::new() };

        self.waiting.push(Waiting { turn: turn.into(), prompt });
        overflow
    }

    pub fn started(&mut self, turn: &str) -> String {
        self.running = Some(turn.into());
        take(&mut self.dropped).concat() + &self.remove(turn).unwrap_or_default()
    }

    pub fn is_waiting(&self, turn: &str) -> bool {
        self.waiting.iter().any(|waiting| waiting.turn == turn)
    }

    pub fn ended(&mut self, turn: &str, ending: String) -> String {
        let Some(prompt) = self.remove(turn) else {
            self.running.take_if(|running| running == turn);
            return ending + &take(&mut self.dropped).concat();
        };

        if self.running.is_none() {
            return prompt + &ending;
        }
        self.dropped.push(prompt + &ending);
        String::new()
    }

    /// All that is held, with `remark` after each prompt that still waits.
    pub fn release(&mut self, remark: &str) -> String {
        let mut text = take(&mut self.dropped).concat();
        for waiting in take(&mut self.waiting) {
            text += &waiting.prompt;
            text += remark;
        }
        text
    }

    fn remove(&mut self, turn: &str) -> Option<String> {
        let index = self.waiting.iter().position(|waiting| waiting.turn == turn)?;
        Some(self.waiting.remove(index).prompt)
    }
}
