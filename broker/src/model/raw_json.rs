//! Looks through JSON without building it. A body of a million empty lists would take gigabytes as a tree.
//!
//! Each function takes text that is known to be valid JSON.

use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// Calls `visit` for each member of an object, or for each item of a list, which has no name. Nothing else has any.
pub fn for_each_child<'a>(
    value: &'a RawValue,
    visit: impl FnMut(Option<&str>, &'a RawValue),
) -> Result<(), serde_json::Error> {
    if value.get().starts_with(['{', '[']) { value.deserialize_any(Children(visit)) } else { Ok(()) }
}

/// Google takes a field in camelCase and in snake_case, and servers written in Go take it in any case.
pub fn normalized(name: &str) -> String {
    name.to_uppercase().to_lowercase().replace('_', "")
}

/// Whether it asks for nothing.
pub fn is_unset(value: &RawValue) -> bool {
    matches!(value.get(), "null" | "false" | "[]")
}

struct Children<F>(F);

impl<'a, F: FnMut(Option<&str>, &'a RawValue)> Visitor<'a> for Children<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object or a list")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((name, value)) = members.next_entry::<String, _>()? {
            self.0(Some(&name), value);
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.0(None, item);
        }
        Ok(())
    }
}
