//! What a session has used, by opencode's own books. Over ACP it reports only a turn's last model call.

use ptyard_protocol::agent::{Cost, Usage};
use serde::Deserialize;

/// A session as `GET /session/{id}` describes it. Its subagents' sessions are counted apart.
#[derive(Debug, Deserialize)]
pub struct Spending {
    pub id: String,
    cost: f64,
    tokens: Tokens,
}

#[derive(Debug, Deserialize)]
struct Tokens {
    input: u64,
    output: u64,
    reasoning: u64,
    cache: CacheTokens,
}

#[derive(Debug, Deserialize)]
struct CacheTokens {
    read: u64,
    write: u64,
}

impl Spending {
    pub fn usage(&self) -> Usage {
        let Tokens { input, output, reasoning, ref cache } = self.tokens;
        let all = [input, output, reasoning, cache.read, cache.write];
        Usage {
            input_tokens: input,
            output_tokens: output,
            total_tokens: all.into_iter().fold(0, u64::saturating_add),
            cost: Cost::from_dollars(self.cost),
            partial: false,
        }
    }
}
