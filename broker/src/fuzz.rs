//! What must hold of the broker's parsers for any input. `fuzz/` calls these, and the tests replay its inputs.

use std::time::Duration;

use ptyard_protocol::broker::Api;

use crate::git::Push;
use crate::model::{Events, Format, Meter, ModelRequest};

/// Every ref that a server could find among the commands is one that the rules are asked about.
pub fn push(data: &[u8]) {
    let Ok(Some(push)) = Push::parse(data) else { return };

    let mut commands = 0;
    let mut rest = data;
    while !rest.starts_with(b"0000") {
        let length = usize::from_str_radix(str::from_utf8(&rest[..4]).unwrap(), 16).unwrap();
        let line = rest[4..length].split(|byte| *byte == 0).next().unwrap().trim_ascii_end();
        if !line.starts_with(b"shallow ") {
            assert!(line.ends_with(format!(" {}", push.refs[commands]).as_bytes()));
            commands += 1;
        }
        rest = &rest[length..];
    }
    assert_eq!(commands, push.refs.len());

    if push.first_outside(&["refs/heads/wip/*".into()]).is_none() {
        assert!(push.refs.iter().all(|name| name.starts_with("refs/heads/wip/") && !name.contains("/..")));
    }
    if let Some(rejection) = push.rejection("no") {
        assert!(rejection.ends_with(b"0000"));
    }
}

/// No answer is free, and none is charged differently for where its pieces end.
pub fn usage(data: &[u8]) {
    let piece_size = usize::from(data.first().copied().unwrap_or(0)) % 16 + 1;

    for format in [Format::Messages, Format::Chat, Format::Responses, Format::Gemini] {
        let streamed = |size: usize| {
            let mut meter = Meter::new(format, 0);
            let mut events = Events::default();
            for piece in data.chunks(size) {
                events.push(piece);
                while let Some(event) = events.next_event() {
                    meter.read_event(&Events::data(&event));
                }
            }
            meter.total(Duration::ZERO)
        };
        assert_eq!(streamed(piece_size), streamed(data.len().max(1)));

        let mut whole = Meter::new(format, 0);
        whole.read_whole(data);
        for usage in [streamed(piece_size), whole.total(Duration::ZERO)] {
            assert!(usage.total() > 0 && usage.estimated <= usage.total());
        }
    }
}

/// The model that is judged is the one that another parser finds, also once the usage has been asked for.
pub fn model_request(data: &[u8]) {
    for api in [Api::Anthropic, Api::OpenAi, Api::Gemini] {
        let Ok(request) = ModelRequest::parse(api, data) else { continue };
        if let Ok(value) = serde_json::from_slice::<serde_json::Value>(data) {
            assert_eq!(request.model.as_deref(), value["model"].as_str());
        }

        let changed = ModelRequest::asking_for_usage(data).unwrap();
        if let Ok(again) = ModelRequest::parse(api, &changed) {
            assert!(again.asks_for_usage);
            assert_eq!((again.model, again.provider_tools), (request.model, request.provider_tools));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_kept_inputs_pass() {
        let targets = [("push", push as fn(&[u8])), ("usage", usage), ("model-request", model_request)];

        for (name, check) in targets {
            let folder = format!("{}/../fuzz/inputs/{name}", env!("CARGO_MANIFEST_DIR"));
            let inputs: Vec<_> =
                fs::read_dir(folder).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect();
            assert!(!inputs.is_empty(), "{name} has no inputs");
            for input in inputs {
                check(&input);
            }
        }
    }
}
