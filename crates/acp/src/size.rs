//! How much memory JSON takes once it has been parsed, and copies of it that take less.
//!
//! A value costs about a hundred bytes however short its text is, so a message's length alone says too little.

use ptyard_protocol::agent::Event;
use serde_json::Value;

use crate::rpc::Message;

/// A value or a member's name, with its share of the list or object that holds it.
const VALUE_BYTES: usize = 100;
/// What [`shortened`] keeps of one text, and of each once its room is used up.
const LONG_TEXT: usize = 64 * 1024;
const SHORT_TEXT: usize = 256;

/// About how much memory a value holds.
pub fn of_value(value: &Value) -> usize {
    let content = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(of_value).sum(),
        Value::Object(members) => members.iter().map(of_member).sum(),
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    };
    VALUE_BYTES + content
}

fn of_member((name, value): (&String, &Value)) -> usize {
    VALUE_BYTES + name.len() + of_value(value)
}

/// About how much memory an entry holds.
pub fn of_event(event: &Event) -> usize {
    let content = match event {
        Event::Prompt { prompt, .. } => prompt.iter().map(of_value).sum(),
        Event::Update { update, extra } => of_value(update) + extra.iter().map(of_member).sum::<usize>(),
        Event::PermissionRequested { permission } => of_value(&permission.tool_call),
        _ => 0,
    };
    size_of::<Event>() + content
}

/// About how much memory a message holds.
pub fn of_message(message: &Message) -> usize {
    match message {
        Message::Request { id, method, params } => of_value(id) + method.len() + of_value(params),
        Message::Notification { method, params } => method.len() + of_value(params),
        Message::Response { id, outcome: Ok(value) | Err(value) } => of_value(id) + of_value(value),
    }
}

/// The most memory that parsing this JSON text takes. The text may come in pieces.
pub fn to_parse<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> usize {
    let mut place = Place::Structure;
    let mut values = 1;
    let mut length = 0;

    for mut rest in pieces {
        length += rest.len();
        while let [byte, others @ ..] = rest {
            rest = others;
            match (place, byte) {
                (Place::Structure, b'"') | (Place::Escape, _) => place = Place::Text,
                (Place::Structure, b',' | b':' | b'[' | b'{') => values += 1,
                (Place::Structure, _) => {}
                (Place::Text, b'"') => place = Place::Structure,
                (Place::Text, b'\\') => place = Place::Escape,
                (Place::Text, _) => rest = &rest[memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len())..],
            }
        }
    }
    // The parser collects each text, and then copies it.
    2 * length + values * VALUE_BYTES
}

#[derive(Clone, Copy)]
enum Place {
    Structure,
    Text,
    Escape,
}

/// A copy that takes about `room` bytes at most. It says so wherever it leaves something out.
pub(crate) fn shortened(value: &Value, mut room: usize) -> Value {
    if of_value(value) <= room { value.clone() } else { shorten(value, &mut room) }
}

fn shorten(value: &Value, room: &mut usize) -> Value {
    *room = room.saturating_sub(VALUE_BYTES);
    match value {
        Value::String(text) => {
            let kept = text.floor_char_boundary((*room).clamp(SHORT_TEXT, LONG_TEXT));
            *room = room.saturating_sub(kept);
            match text.len() - kept {
                0 => value.clone(),
                rest => format!("{}\n[ptyard] {rest} more bytes are in the history only.", &text[..kept]).into(),
            }
        }
        Value::Array(_) | Value::Object(_) if *room == 0 => "[ptyard] This is in the history only.".into(),
        Value::Array(items) => items.iter().map(|item| shorten(item, room)).collect(),
        Value::Object(members) => members.iter().map(|(name, member)| (name.clone(), shorten(member, room))).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_separators_outside_texts_count_as_values_however_the_text_is_cut() {
        let json = br#"{"a,\":[":[1,2],"b":"\\"}"#;
        for size in 1..=json.len() {
            assert_eq!(to_parse(json.chunks(size)), 2 * json.len() + 7 * VALUE_BYTES, "in pieces of {size}");
        }
    }

    #[test]
    fn a_shortened_value_keeps_its_shape_and_says_what_is_left_out() {
        let value = json!({"text": "é".repeat(LONG_TEXT), "kind": "edit"});

        assert_eq!(shortened(&value, 3 * LONG_TEXT), value);
        let short = shortened(&value, 2 * LONG_TEXT);
        assert_eq!(short["kind"], "edit");
        assert!(short["text"].as_str().unwrap().ends_with("é\n[ptyard] 65536 more bytes are in the history only."));
    }
}
