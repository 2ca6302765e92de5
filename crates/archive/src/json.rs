//! Parses JSON that a workspace wrote, in memory that does not grow with the number of its values.
//!
//! As a tree, 16 MiB of `[0,0,…]` would take more than 500 MiB.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use ptyard_protocol::agent::Entry;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Clients stop at 128 levels, and a page adds two of its own.
const DEPTH: usize = 120;
/// The most values in an outline.
const VALUES: usize = 2048;
/// The most bytes of a key in an outline.
const KEY_BYTES: usize = 256;

/// The members that an outline keeps below an entry's own: a permission's, and those that make a turn's message.
const KEPT_MEMBERS: &[&str] =
    &["id", "kind", "sinceMs", "toolCall", OPTIONS, "optionId", "name", "sessionUpdate", "content", "text"];
/// The one list whose elements have a type.
const OPTIONS: &str = "options";

/// A list that fails to parse if it has more than `N` elements.
#[derive(Debug, Serialize)]
pub struct AtMost<T, const N: usize>(pub Vec<T>);

impl<T, const N: usize> Default for AtMost<T, N> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>, const N: usize> Deserialize<'de> for AtMost<T, N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(AtMostVisitor(PhantomData))
    }
}

struct AtMostVisitor<T, const N: usize>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const N: usize> Visitor<'de> for AtMostVisitor<T, N> {
    type Value = AtMost<T, N>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a list of at most {N} elements")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = list.next_element()? {
            if elements.len() == N {
                return Err(de::Error::invalid_length(N + 1, &self));
            }
            elements.push(element);
        }
        Ok(AtMost(elements))
    }
}

/// Cuts text to at most this many bytes, between characters.
pub fn cut(text: &mut String, bytes: usize) {
    text.truncate(text.floor_char_boundary(bytes));
}

/// A history entry without the bulk of what the agent wrote, and with its strings cut to `string_bytes`.
///
/// All of it is checked, so `None` means that a client could not parse it. One such entry would hide its whole page.
pub fn outline(json: &[u8], string_bytes: usize) -> Option<Entry> {
    let values_left = Cell::new(VALUES);
    let seed = Outline { keep: Keep::All, depth: 0, string_bytes, values_left: &values_left };

    let mut parser = serde_json::Deserializer::from_slice(json);
    let value = seed.deserialize(&mut parser).ok()?;
    parser.end().ok()?;
    serde_json::from_value(value).ok()
}

#[derive(Clone, Copy, PartialEq)]
enum Keep {
    /// Every member or element.
    All,
    /// Of an object, the [`KEPT_MEMBERS`]. Of a list, only whether it is empty.
    Known,
    Nothing,
}

#[derive(Clone, Copy)]
struct Outline<'a> {
    keep: Keep,
    depth: usize,
    string_bytes: usize,
    values_left: &'a Cell<usize>,
}

impl Outline<'_> {
    fn child(self, keep: Keep) -> Self {
        Self { keep, depth: self.depth + 1, ..self }
    }

    fn keep_of_member(self, key: &str) -> Keep {
        match self.keep {
            Keep::All => Keep::Known,
            Keep::Known if key == OPTIONS => Keep::All,
            Keep::Known if KEPT_MEMBERS.contains(&key) => Keep::Known,
            Keep::Known | Keep::Nothing => Keep::Nothing,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Outline<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.depth > DEPTH {
            return Err(de::Error::custom("it is nested too deeply"));
        }
        if self.keep != Keep::Nothing {
            let left = self.values_left.get().checked_sub(1);
            self.values_left.set(left.ok_or_else(|| de::Error::custom("it has too many values"))?);
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Outline<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        let bytes = if self.keep == Keep::Nothing { 0 } else { self.string_bytes };
        Ok(text[..text.floor_char_boundary(bytes)].into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let keep = if self.keep == Keep::All { Keep::Known } else { Keep::Nothing };
        let mut elements = Vec::new();

        while let Some(element) = list.next_element_seed(self.child(keep))? {
            if self.keep == Keep::All {
                elements.push(element);
            } else if self.keep == Keep::Known && elements.is_empty() {
                // serde takes an empty list for a struct with defaults, and this one is not empty.
                elements.push(Value::Null);
            }
        }
        Ok(elements.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        let mut members = Map::new();

        while let Some(mut key) = object.next_key::<String>()? {
            let keep = self.keep_of_member(&key);
            let value = object.next_value_seed(self.child(keep))?;
            if keep == Keep::Nothing {
                continue;
            }

            cut(&mut key, KEY_BYTES);
            key.shrink_to_fit();
            if members.insert(key, value).is_some() {
                return Err(de::Error::custom("it has a member twice"));
            }
        }
        Ok(members.into())
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::agent::{Event, HistoryPage};
    use serde_json::json;

    use super::*;

    fn entry(members: &str) -> String {
        format!(r#"{{"seq":1,"atMs":2,{members}}}"#)
    }

    #[test]
    fn an_entry_has_an_outline_only_if_a_client_can_parse_its_page() {
        let deep = format!(r#""type":"update","update":{}{}"#, "[".repeat(126), "]".repeat(126));
        let wide = format!(r#""type":"update","update":{{"rawOutput":[{}0]}}"#, "0,".repeat(100_000));
        let cases = [
            (r#""type":"notice","text":"a""#, true),
            (r#""type":"fromALaterRelease","what":[1]"#, true),
            (r#""type":"prompt","turn":"a","by":"b","prompt":[{"type":"text"}]"#, true),
            (r#""type":"permissionRequested","permission":{"id":"a","options":[{"name":"b"}]}"#, true),
            (&wide, true),
            (r#""type":"notice""#, false),
            (r#""type":"notice","text":1"#, false),
            (r#""type":"notice","text":"a","seq":2"#, false),
            (r#""type":"update","update":{"a":1e999}"#, false),
            (r#""type":"update","update":{"a":["\ud800"]}"#, false),
            (r#""type":"permissionRequested","permission":[1]"#, false),
            (r#""type":"permissionRequested","permission":{"options":[{},{"name":1}]}"#, false),
            (&deep, false),
        ];

        for (members, is_good) in cases {
            let entry = entry(members);
            let page = serde_json::from_str::<HistoryPage>(&format!(r#"{{"entries":[{entry}]}}"#));

            assert_eq!(page.is_ok(), is_good, "for a client, {members:.100}");
            assert_eq!(outline(entry.as_bytes(), 64).is_some(), is_good, "for {members:.100}");
        }
    }

    #[test]
    fn an_outline_keeps_what_makes_a_message_and_no_more() {
        let entry = entry(r#""type":"update","update":{"sessionUpdate":"a","content":{"text":"née","b":[1]},"c":2}"#);

        let Event::Update { update, .. } = outline(entry.as_bytes(), 6).unwrap().event else { panic!("another event") };

        assert_eq!(update, json!({"sessionUpdate": "a", "content": {"text": "née"}}));
    }

    #[test]
    fn a_list_has_a_limit() {
        assert_eq!(serde_json::from_str::<AtMost<u8, 2>>("[1,2]").unwrap().0, [1, 2]);
        assert!(serde_json::from_str::<AtMost<u8, 2>>("[1,2,3]").is_err());
    }
}
