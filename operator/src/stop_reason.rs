//! Why an agent's turn ended.

use strum::{Display, EnumString};

/// The stop reasons that the operator tells apart. An agent can give any other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum StopReason {
    EndTurn,
    MaxTokens,
    MaxTurnRequests,
    Refusal,
    Cancelled,
    Error,
    Timeout,
    Budget,
    Lost,
    Other,
}

impl StopReason {
    /// Reads a stop reason from a status or a report. Nothing if no turn has ended.
    pub fn read(word: &Option<String>) -> Option<Self> {
        word.as_ref().map(|word| word.parse().unwrap_or(Self::Other))
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::agent::stop_reason;

    use super::*;

    #[test]
    fn the_words_are_the_protocols() {
        let cases = [
            (stop_reason::END_TURN, StopReason::EndTurn),
            (stop_reason::CANCELLED, StopReason::Cancelled),
            (stop_reason::ERROR, StopReason::Error),
            (stop_reason::TIMEOUT, StopReason::Timeout),
            (stop_reason::BUDGET, StopReason::Budget),
            (stop_reason::LOST, StopReason::Lost),
            ("made_up", StopReason::Other),
        ];
        for (word, reason) in cases {
            assert_eq!(StopReason::read(&Some(word.into())), Some(reason));
        }
    }
}
