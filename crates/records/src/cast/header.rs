//! A segment's first line: asciicast's header, with a `ptyard` member that says how the segment joins the one before.

use std::collections::BTreeMap;
use std::time::Duration;

use ptyard_protocol::attach::Size;
use serde_json::{Value, json};

use crate::error::Error;
use crate::version::{self, VERSION};

const ASCIICAST_VERSION: u32 = 2;

pub(super) struct Header {
    /// The members that players read.
    standard: BTreeMap<String, Value>,
    /// When the segment begins, in seconds since the session's start.
    pub from: f64,
    /// Whether nothing is missing between the segment before and this one.
    pub seamless: bool,
}

impl Header {
    pub fn new(size: Size, started_ms: i64, from: Duration, seamless: bool) -> Self {
        let standard = BTreeMap::from([
            ("version".into(), ASCIICAST_VERSION.into()),
            ("width".into(), size.cols.into()),
            ("height".into(), size.rows.into()),
            ("timestamp".into(), (started_ms / 1000).into()),
        ]);
        Self { standard, from: from.as_secs_f64(), seamless }
    }

    pub fn parse(line: &[u8]) -> Result<Self, Error> {
        let mut standard: BTreeMap<String, Value> = serde_json::from_slice(line)?;
        let ours = standard.remove("ptyard").unwrap_or_default();
        version::check(ours.to_string().as_bytes())?;

        Ok(Self { standard, from: ours["from"].as_f64().unwrap_or(0.0), seamless: ours["seamless"] == true })
    }

    /// The line as a segment stores it.
    pub fn into_stored(mut self) -> Vec<u8> {
        let ours = json!({"version": VERSION, "from": self.from, "seamless": self.seamless});
        self.standard.insert("ptyard".into(), ours);
        line(self.standard)
    }

    /// The line for a player, of a recording whose time 0 is the start of this segment.
    pub fn into_playable(mut self) -> Vec<u8> {
        let started = self.standard.get("timestamp").and_then(Value::as_i64).unwrap_or(0);
        self.standard.insert("timestamp".into(), started.saturating_add(self.from as i64).into());
        line(self.standard)
    }
}

/// Members are sorted by name, whether or not the build has `serde_json` keep their order.
fn line(members: BTreeMap<String, Value>) -> Vec<u8> {
    let mut object = Value::from_iter(members);
    object.sort_all_objects();
    format!("{object}\n").into_bytes()
}
