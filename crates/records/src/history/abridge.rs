//! Reads a long line as an entry whose large parts are references to the segment. It copies none of those parts.

use std::fmt;

use ptyard_protocol::agent::Entry;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::excerpt::{Excerpt, Kind};

/// The values in an abridged entry. It has room for each block of the longest prompt.
const VALUES: usize = 8192;
/// How deep anything looks into an entry: at the members of a permission's options.
const DEPTH: usize = 4;
/// The longest text that stays. It fits an id with every byte escaped.
const TEXT_BYTES: usize = 300;

/// A line, and where it is.
pub(super) struct Source<'a> {
    pub line: &'a [u8],
    pub segment: u64,
    pub offset: u64,
}

impl Source<'_> {
    /// Nothing where the line is not an entry.
    pub fn abridged(&self) -> Option<Entry> {
        let json = str::from_utf8(self.line).ok()?;
        serde_json::from_value(self.abridge(json, VALUES, DEPTH)?).ok()
    }

    fn abridge(&self, json: &str, values: usize, depth: usize) -> Option<Value> {
        if !is_container(json) && json.len() <= TEXT_BYTES {
            return serde_json::from_str(json).ok();
        }
        if let Some(text) = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            return Some(self.reference(text, Kind::Text));
        }
        let members = if depth > 0 && is_container(json) { members(json, values) } else { None };
        let Some(members) = members else { return Some(self.reference(json, Kind::Value)) };

        let containers = members.iter().filter(|member| is_container(member.value)).count();
        let share = (values - members.len()) / containers.max(1);
        let abridged =
            members.into_iter().map(|member| Some((member.name, self.abridge(member.value, share, depth - 1)?)));
        if json.starts_with('{') { abridged.collect() } else { abridged.map(|member| Some(member?.1)).collect() }
    }

    /// `part` must be a slice of the line.
    fn reference(&self, part: &str, kind: Kind) -> Value {
        let start = self.offset + (part.as_ptr().addr() - self.line.as_ptr().addr()) as u64;
        Excerpt { segment: self.segment, kind, bytes: start..start + part.len() as u64 }.reference().into()
    }
}

fn is_container(json: &str) -> bool {
    json.starts_with(['{', '['])
}

struct Member<'a> {
    /// Empty in a list.
    name: String,
    value: &'a str,
}

/// What an object or a list holds. Nothing if that is more than `most` members, or one has a long name.
fn members(json: &str, most: usize) -> Option<Vec<Member<'_>>> {
    let mut parser = serde_json::Deserializer::from_str(json);
    let members = parser.deserialize_any(Members { most }).ok()?;
    parser.end().is_ok().then_some(members)
}

struct Members {
    most: usize,
}

impl<'a> Visitor<'a> for Members {
    type Value = Vec<Member<'a>>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "at most {} members with short names", self.most)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((name, value)) = object.next_entry::<String, &RawValue>()? {
            if members.len() == self.most || name.len() > TEXT_BYTES {
                return Err(de::Error::invalid_length(members.len(), &self));
            }
            members.push(Member { name, value: value.get() });
        }
        Ok(members)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some(value) = list.next_element::<&RawValue>()? {
            if members.len() == self.most {
                return Err(de::Error::invalid_length(members.len(), &self));
            }
            members.push(Member { name: String::new(), value: value.get() });
        }
        Ok(members)
    }
}
