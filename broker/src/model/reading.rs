//! What one answer, or one event of a stream, says about usage, in each format.
//!
//! Only the places that the provider fills are read. The model's own output may have a `usage` in it too.

use ptyard_protocol::broker::Usage;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::route::Format;

/// Counts are for the whole call so far.
#[derive(Debug, Default)]
pub struct Reading {
    pub usage: Usage,
    /// Whether the model has finished.
    pub is_last: bool,
    /// A chat stream's extra chunk, which has nothing but the usage.
    pub is_usage_only: bool,
}

/// What cannot be read says nothing.
pub fn read(format: Format, json: &[u8]) -> Reading {
    let reading = match format {
        Format::Messages => serde_json::from_slice(json).map(Message::reading),
        Format::Chat => serde_json::from_slice(json).map(Completion::reading),
        Format::Responses => serde_json::from_slice(json).map(ResponseEvent::reading),
        Format::Gemini => serde_json::from_slice(json).map(Generation::reading),
    };
    reading.unwrap_or_default()
}

fn sum(counts: &[Option<u64>]) -> u64 {
    counts.iter().flatten().fold(0, |total, count| total.saturating_add(*count))
}

/// Anthropic's whole message, or an event. `message_start` has the message inside.
#[derive(Deserialize)]
struct Message {
    #[serde(rename = "type")]
    kind: Option<String>,
    usage: Option<MessageUsage>,
    message: Option<Box<Message>>,
}

/// `input_tokens` leaves out what was cached.
#[derive(Deserialize)]
struct MessageUsage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    /// They also cover a compaction, which the counts above leave out.
    iterations: Option<Vec<MessageUsage>>,
}

impl Message {
    fn reading(self) -> Reading {
        let is_last = self.usage.is_some() && self.kind.as_deref() != Some("message_start");
        let usage = self.usage.or(self.message.and_then(|message| message.usage));
        Reading { usage: usage.as_ref().map(MessageUsage::counts).unwrap_or_default(), is_last, is_usage_only: false }
    }
}

impl MessageUsage {
    fn counts(&self) -> Usage {
        let own = Usage {
            input: sum(&[self.input_tokens, self.cache_read_input_tokens, self.cache_creation_input_tokens]),
            output: sum(&[self.output_tokens]),
            cache_read: sum(&[self.cache_read_input_tokens]),
            cache_write: sum(&[self.cache_creation_input_tokens]),
            ..Usage::default()
        };
        let iterations = self.iterations.iter().flatten().map(Self::counts);
        own.latest(iterations.fold(Usage::default(), Usage::plus))
    }
}

/// A chat completion, or a chunk of one.
#[derive(Deserialize)]
struct Completion {
    choices: Option<Vec<Choice>>,
    usage: Option<OpenAiUsage>,
}

#[derive(Deserialize)]
struct Choice {
    finish_reason: Option<IgnoredAny>,
}

/// The input includes what was cached, and the output includes reasoning. Chat and responses name them differently.
#[derive(Deserialize)]
struct OpenAiUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_tokens_details: Option<InputDetails>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<InputDetails>,
    total_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
struct InputDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl Completion {
    fn reading(self) -> Reading {
        let choices = self.choices.unwrap_or_default();
        let is_usage_only = choices.is_empty() && self.usage.is_some();
        let is_last = is_usage_only || choices.iter().any(|choice| choice.finish_reason.is_some());
        Reading { usage: self.usage.map(OpenAiUsage::counts).unwrap_or_default(), is_last, is_usage_only }
    }
}

impl OpenAiUsage {
    fn counts(self) -> Usage {
        let input = self.prompt_tokens.or(self.input_tokens).unwrap_or(0);
        let output = self.completion_tokens.or(self.output_tokens).unwrap_or(0);
        let details = self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();

        Usage {
            input,
            // Some servers that speak this format count reasoning in the total alone.
            output: output.max(sum(&[self.total_tokens]).saturating_sub(input)),
            cache_read: sum(&[details.cached_tokens]),
            cache_write: sum(&[details.cache_write_tokens]),
            ..Usage::default()
        }
    }
}

/// A whole response, or an event. The last event has the response inside.
#[derive(Deserialize)]
struct ResponseEvent {
    usage: Option<OpenAiUsage>,
    response: Option<Box<ResponseEvent>>,
}

impl ResponseEvent {
    fn reading(self) -> Reading {
        let usage = self.usage.or(self.response.and_then(|response| response.usage));
        let usage = usage.map(OpenAiUsage::counts).unwrap_or_default();
        Reading { usage, is_last: usage.total() > 0, is_usage_only: false }
    }
}

/// Gemini's whole answer, or a chunk of one.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Generation {
    candidates: Option<Vec<Candidate>>,
    prompt_feedback: Option<PromptFeedback>,
    usage_metadata: Option<UsageMetadata>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    finish_reason: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PromptFeedback {
    block_reason: Option<IgnoredAny>,
}

/// The prompt includes what was cached, and the candidates leave out the thoughts.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct UsageMetadata {
    prompt_token_count: Option<u64>,
    tool_use_prompt_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
}

impl Generation {
    fn reading(self) -> Reading {
        let counts = self.usage_metadata.unwrap_or_default();
        let usage = Usage {
            input: sum(&[counts.prompt_token_count, counts.tool_use_prompt_token_count]),
            output: sum(&[counts.candidates_token_count, counts.thoughts_token_count]),
            cache_read: sum(&[counts.cached_content_token_count]),
            ..Usage::default()
        };

        let is_blocked = self.prompt_feedback.is_some_and(|feedback| feedback.block_reason.is_some());
        let has_finished = self.candidates.iter().flatten().any(|candidate| candidate.finish_reason.is_some());
        Reading { usage, is_last: is_blocked || has_finished, is_usage_only: false }
    }
}
