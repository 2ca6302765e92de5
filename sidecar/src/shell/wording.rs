//! Words that the sidecar itself shows to people at a terminal.

use jiff::Timestamp;
use ptyard_protocol::link::Drain;

/// The most characters of someone else's text.
const LONGEST: usize = 200;

pub fn drain_notice(drain: Drain) -> String {
    let until = match time(drain.deadline_ms) {
        Some(deadline) => format!("until it ends, or {deadline} at the latest"),
        None => "until it ends".into(),
    };
    format!("This workspace's node is being drained. Running work holds that back {until}.")
}

/// `None` for a time that was not given, or is none.
pub fn time(ms: i64) -> Option<String> {
    let time = Timestamp::from_millisecond(ms).ok().filter(|_| ms > 0)?;
    let time = jiff::tz::Offset::UTC.to_datetime(time);
    Some(format!("{} {:.0} UTC", time.date(), time.time()))
}

/// Text that can neither leave its line nor control the terminal.
pub fn one_line(text: &str) -> String {
    text.chars().take(LONGEST).map(|ch| if ch.is_control() { ' ' } else { ch }).collect()
}
