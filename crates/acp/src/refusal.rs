//! Why a caller's request was refused, and the HTTP status that goes with it.

use ptyard_protocol::{ApiError, limits};

/// Content blocks in one prompt.
pub(crate) const PROMPT_BLOCKS: usize = 4096;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the agent session was deleted")]
    Deleted,
    #[error("{} prompts are queued, which is the limit", limits::QUEUED_PROMPTS)]
    QueueFull,
    #[error("prompt must be a list")]
    PromptNotAList,
    #[error("a prompt may have {PROMPT_BLOCKS} content blocks at most")]
    TooManyBlocks,
    #[error("no permission request {id:?} is pending; the history says if it was answered")]
    NotPending { id: String },
    #[error("optionId {given:?} is not one of {offered:?}")]
    UnknownOption { given: String, offered: Vec<String> },
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        let message = refusal.to_string();
        match refusal {
            Refusal::Deleted => Self::not_found(message),
            Refusal::QueueFull => Self::too_many(message),
            Refusal::PromptNotAList | Refusal::TooManyBlocks | Refusal::UnknownOption { .. } => {
                Self::bad_request(message)
            }
            Refusal::NotPending { .. } => Self::conflict(message),
        }
    }
}
