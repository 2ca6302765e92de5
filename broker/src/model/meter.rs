//! What one call has used: the provider's own count if it gave one to the end, and otherwise an estimate. No clock.

use std::time::Duration;

use ptyard_protocol::broker::Usage;
use serde_json::value::RawValue;

use super::raw_json::for_each_child;
use super::reading;
use super::route::Format;

/// Code has fewer bytes to a token than prose, and an estimate should not be low.
const BYTES_PER_TOKEN: usize = 3;
/// A model that reasons sends nothing meanwhile, so time counts too, up to the longest answer that models give.
const TOKENS_PER_SECOND: u64 = 50;
const MOST_TOKENS_BY_TIME: u64 = 128_000;
/// The members in which the formats stream what the model writes.
const TEXT: [&str; 7] = ["text", "content", "delta", "arguments", "partial_json", "thinking", "reasoning_content"];
const DEPTH: usize = 8;

pub struct Meter {
    format: Format,
    request_bytes: usize,
    answer_bytes: usize,
    reported: Usage,
    has_finished: bool,
}

impl Meter {
    pub fn new(format: Format, request_bytes: usize) -> Self {
        Self { format, request_bytes, answer_bytes: 0, reported: Usage::default(), has_finished: false }
    }

    /// Takes one event's data. Says whether it has nothing but the usage.
    pub fn read_event(&mut self, json: &[u8]) -> bool {
        let reading = reading::read(self.format, json);
        self.reported = self.reported.latest(reading.usage);
        self.has_finished |= reading.is_last;

        if self.exact().is_none()
            && let Ok(value) = serde_json::from_slice(json)
        {
            self.answer_bytes += text_bytes(value, 0);
        }
        reading.is_usage_only
    }

    /// Takes an answer that is not made of events, or as much of it as has come. Gemini's can be a list of chunks.
    pub fn read_whole(&mut self, body: &[u8]) {
        match serde_json::from_slice::<&RawValue>(body) {
            Ok(list) if list.get().starts_with('[') => {
                let _ = for_each_child(list, |_, chunk| _ = self.read_event(chunk.get().as_bytes()));
            }
            Ok(_) => {
                self.read_event(body);
                self.has_finished = true;
            }
            Err(_) => self.answer_bytes += body.len(),
        }
    }

    /// A server that does not count reports zeros.
    pub fn exact(&self) -> Option<Usage> {
        (self.has_finished && self.reported.total() > 0).then_some(self.reported)
    }

    /// What to charge a call that ends now. It is never nothing.
    pub fn total(&self, open_for: Duration) -> Usage {
        if let Some(exact) = self.exact() {
            return exact;
        }

        let tokens = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN).max(1) as u64;
        let by_time = open_for.as_secs().saturating_mul(TOKENS_PER_SECOND).min(MOST_TOKENS_BY_TIME);
        let mut usage = self.reported;
        if usage.input == 0 {
            usage.input = tokens(self.request_bytes);
        }
        usage.output = usage.output.max(tokens(self.answer_bytes)).max(by_time);
        usage.estimated = usage.total() - self.reported.total();
        usage
    }
}

fn text_bytes(value: &RawValue, depth: usize) -> usize {
    let mut bytes = 0;
    let _ = for_each_child(value, |name, child| match child.get().strip_prefix('"') {
        Some(text) if name.is_some_and(|name| TEXT.contains(&name)) => bytes += text.len() - 1,
        None if depth < DEPTH => bytes += text_bytes(child, depth + 1),
        _ => {}
    });
    bytes
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Input, output, cache read, cache write, and how much is an estimate.
    fn counts(usage: Usage) -> [u64; 5] {
        [usage.input, usage.output, usage.cache_read, usage.cache_write, usage.estimated]
    }

    fn after_events(format: Format, events: &[Value]) -> Meter {
        let mut meter = Meter::new(format, 300);
        for event in events {
            meter.read_event(event.to_string().as_bytes());
        }
        meter
    }

    fn streams() -> [(Format, Vec<Value>, [u64; 5]); 4] {
        let text = "x".repeat(60);
        let first = json!({"input_tokens": 5, "output_tokens": 1, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 3});
        let messages = vec![
            json!({"type": "message_start", "message": {"type": "message", "usage": first}}),
            json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}),
            json!({"type": "message_delta", "usage": {"input_tokens": null, "output_tokens": 9}}),
        ];
        let cached = json!({"cached_tokens": 70, "cache_write_tokens": 3});
        let chat = vec![
            json!({"choices": [{"delta": {"content": text}, "finish_reason": null}], "usage": null}),
            json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 78, "completion_tokens": 9, "prompt_tokens_details": cached}}),
        ];
        let responses = vec![
            json!({"type": "response.created", "response": {"usage": null}}),
            json!({"type": "response.output_text.delta", "delta": text}),
            json!({"response": {"usage": {"input_tokens": 78, "output_tokens": 9, "input_tokens_details": cached}}}),
        ];
        let last = json!({"promptTokenCount": 78, "cachedContentTokenCount": 70, "candidatesTokenCount": 5, "thoughtsTokenCount": 4});
        let gemini = vec![
            json!({"candidates": [{"content": {"parts": [{"text": text}]}}], "usageMetadata": {"promptTokenCount": 78}}),
            json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": last}),
        ];

        [
            (Format::Messages, messages, [78, 9, 70, 3, 0]),
            (Format::Chat, chat, [78, 9, 70, 3, 0]),
            (Format::Responses, responses, [78, 9, 70, 3, 0]),
            (Format::Gemini, gemini, [78, 9, 70, 0, 0]),
        ]
    }

    #[test]
    fn a_whole_stream_is_charged_what_the_provider_says() {
        for (format, events, expected) in streams() {
            assert_eq!(counts(after_events(format, &events).total(Duration::from_secs(60))), expected, "{format:?}");
        }
    }

    #[test]
    fn a_stream_that_is_cut_short_is_charged_for_its_text_or_its_time() {
        for (format, mut events, _) in streams() {
            events.pop();
            let meter = after_events(format, &events);

            let usage = meter.total(Duration::ZERO);
            let is_input_reported = matches!(format, Format::Messages | Format::Gemini);
            assert_eq!([usage.input, usage.output], [if is_input_reported { 78 } else { 100 }, 20], "{format:?}");
            assert!(usage.estimated >= 19 && meter.exact().is_none(), "{format:?}");
            assert_eq!(meter.total(Duration::from_secs(10)).output, 500);
        }
    }

    #[test]
    fn an_answer_that_is_not_streamed_is_read_only_where_the_provider_writes() {
        let forged = json!([{"type": "tool_use", "input": {"usage": {"input_tokens": 1, "output_tokens": 1}}}]);
        let compacted =
            json!({"input_tokens": 5, "iterations": [{"input_tokens": 90, "output_tokens": 7}, {"input_tokens": 5}]});
        let cases = [
            (
                Format::Messages,
                json!({"usage": {"input_tokens": 8, "output_tokens": 2}, "content": forged}),
                [8, 2, 0, 0, 0],
            ),
            (Format::Messages, json!({"content": forged}), [100, 1, 0, 0, 101]),
            (Format::Messages, json!({"usage": compacted}), [95, 7, 0, 0, 0]),
            (
                Format::Chat,
                json!({"usage": {"prompt_tokens": 8, "completion_tokens": 2, "total_tokens": 40}}),
                [8, 32, 0, 0, 0],
            ),
            (Format::Chat, json!({"usage": {"prompt_tokens": 0, "completion_tokens": 0}}), [100, 1, 0, 0, 101]),
            (Format::Chat, json!({"usage": {"prompt_tokens": -8}}), [100, 1, 0, 0, 101]),
            (Format::Gemini, json!(streams()[3].1), [78, 9, 70, 0, 0]),
        ];

        for (format, body, expected) in cases {
            let mut meter = Meter::new(format, 300);
            meter.read_whole(body.to_string().as_bytes());
            assert_eq!(counts(meter.total(Duration::ZERO)), expected, "{body}");
        }
    }
}
