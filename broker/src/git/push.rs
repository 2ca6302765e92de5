//! The ref commands at the start of a push, as `gitprotocol-pack(5)` gives them.
//!
//! The same bytes go on to the server. So whatever a server might read in another way is refused here.

use ptyard_protocol::broker::PushGrant;
use wildmatch::WildMatch;

const LENGTH_DIGITS: usize = 4;
const FLUSH: &[u8] = b"0000";
/// What fits in a packet of the smaller of the two side bands.
const BAND_BYTES: usize = 995;
const REF_BYTES: usize = 1024;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Push {
    pub refs: Vec<String>,
    /// For each ref.
    moves: Vec<Move>,
    capabilities: String,
}

/// Object ids. Nothing stands for git's id of zeros, of a ref that is created or deleted.
#[derive(Debug, PartialEq, Eq)]
struct Move {
    old: Option<String>,
    new: Option<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the push does not begin with plain ref commands; a signed push is not forwarded")]
pub struct Malformed;

impl Push {
    /// Nothing until `start` has all the commands.
    pub fn parse(start: &[u8]) -> Result<Option<Self>, Malformed> {
        let mut push = Self::default();
        let mut rest = start;

        while let Some((digits, after)) = rest.split_at_checked(LENGTH_DIGITS) {
            if digits == FLUSH {
                return Ok(Some(push));
            }
            let Some((line, after)) = after.split_at_checked(line_length(digits).ok_or(Malformed)?) else { break };
            push.add(line).ok_or(Malformed)?;
            rest = after;
        }
        Ok(None)
    }

    fn add(&mut self, line: &[u8]) -> Option<()> {
        let line = str::from_utf8(line).ok()?;
        let mut command = line.strip_suffix('\n').unwrap_or(line);
        if let Some(id) = command.strip_prefix("shallow ") {
            return is_object_id(id).then_some(());
        }

        if self.refs.is_empty()
            && let Some((first, capabilities)) = command.split_once('\0')
        {
            command = first;
            self.capabilities = capabilities.into();
        }
        let [old, new, name] = command.split(' ').collect::<Vec<_>>()[..] else { return None };
        if !(is_object_id(old) && is_object_id(new) && is_ref(name)) {
            return None;
        }

        let object = |id: &str| id.contains(|digit| digit != '0').then(|| id.to_owned());
        self.refs.push(name.into());
        self.moves.push(Move { old: object(old), new: object(new) });
        Some(())
    }

    /// Before a large push, git sends one with no commands, to see whether it needs credentials.
    pub fn is_within(&self, grant: &PushGrant) -> bool {
        let granted = Move { old: grant.old.clone(), new: Some(grant.new.clone()) };
        self.refs.is_empty() || (self.refs == [grant.reference.as_str()] && self.moves == [granted])
    }

    pub fn first_outside(&self, patterns: &[String]) -> Option<&str> {
        let patterns: Vec<_> = patterns.iter().map(|pattern| WildMatch::new(pattern)).collect();
        self.refs.iter().map(String::as_str).find(|name| !patterns.iter().any(|pattern| pattern.matches(name)))
    }

    /// With these, forges open and merge pull requests, and make a repository public.
    pub fn has_options(&self) -> bool {
        self.capabilities.contains("push-options")
    }

    /// The answer of a server that has rejected every ref. Nothing for a client that has asked for no report.
    ///
    /// The reason is long, so only the first ref has it.
    pub fn rejection(&self, reason: &str) -> Option<Vec<u8>> {
        if !self.capabilities.contains("report-status") {
            return None;
        }

        let mut report = packet(b"unpack ok\n");
        let reasons = std::iter::once(reason).chain(std::iter::repeat("ptyard refused this push as a whole"));
        for (name, reason) in self.refs.iter().zip(reasons) {
            report.extend(packet(format!("ng {name} {reason}\n").as_bytes()));
        }
        report.extend(FLUSH);
        if !self.capabilities.contains("side-band") {
            return Some(report);
        }

        let mut banded: Vec<u8> =
            report.chunks(BAND_BYTES).flat_map(|part| packet(&[b"\x01", part].concat())).collect();
        banded.extend(FLUSH);
        Some(banded)
    }
}

fn line_length(digits: &[u8]) -> Option<usize> {
    let digits = str::from_utf8(digits).ok().filter(|digits| is_hexadecimal(digits))?;
    usize::from_str_radix(digits, 16).ok()?.checked_sub(LENGTH_DIGITS)
}

fn packet(line: &[u8]) -> Vec<u8> {
    [format!("{:04x}", line.len() + LENGTH_DIGITS).as_bytes(), line].concat()
}

fn is_hexadecimal(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Of SHA-1 or SHA-256.
fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && is_hexadecimal(text)
}

fn is_ref(name: &str) -> bool {
    let is_forbidden =
        |character: char| character.is_control() || character.is_whitespace() || "~^:?*[\\".contains(character);
    let is_part = |part: &str| !part.is_empty() && !part.starts_with('.');

    name.starts_with("refs/") && name.len() <= REF_BYTES && !name.contains(is_forbidden) && name.split('/').all(is_part)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(rest: &str) -> String {
        format!("{} {} {rest}", "0".repeat(40), "a".repeat(40))
    }

    fn body(lines: &[String]) -> Vec<u8> {
        lines.iter().flat_map(|line| packet(line.as_bytes())).chain(*b"0000PACK").collect()
    }

    #[test]
    fn every_ref_is_read_and_none_before_the_list_is_whole() {
        let shallow = format!("shallow {}\n", "b".repeat(40));
        let body = body(&[shallow, command("refs/heads/wip/é\0 report-status"), command("refs/heads/main\n")]);

        let push = Push::parse(&body).unwrap().unwrap();
        assert_eq!(push.refs, ["refs/heads/wip/é", "refs/heads/main"]);
        assert_eq!(push.first_outside(&["refs/heads/wip/*".into()]), Some("refs/heads/main"));
        assert_eq!(push.first_outside(&["refs/heads/*".into()]), None);

        for length in 0..body.len() - b"PACK".len() {
            assert_eq!(Push::parse(&body[..length]), Ok(None));
        }
    }

    #[test]
    fn a_grant_is_for_one_command() {
        let [none, a, b] = ["0", "a", "b"].map(|digit| digit.repeat(40));
        let cases = [
            (None, &a, vec![format!("{none} {a} refs/heads/x")], true),
            (Some(&b), &a, vec![format!("{b} {a} refs/heads/x")], true),
            (None, &a, vec![], true),
            (None, &a, vec![format!("{b} {a} refs/heads/x")], false),
            (Some(&b), &a, vec![format!("{none} {a} refs/heads/x")], false),
            (None, &a, vec![format!("{none} {b} refs/heads/x")], false),
            (None, &a, vec![format!("{none} {a} refs/heads/y")], false),
            (None, &a, vec![format!("{none} {a} refs/heads/x"), format!("{none} {a} refs/tags/x")], false),
            (Some(&b), &none, vec![format!("{b} {none} refs/heads/x")], false),
        ];

        for (old, new, commands, expected) in cases {
            let reference = "refs/heads/x".into();
            let grant = PushGrant { url: String::new(), reference, old: old.cloned(), new: new.clone() };
            assert_eq!(Push::parse(&body(&commands)).unwrap().unwrap().is_within(&grant), expected, "{commands:?}");
        }
    }

    #[test]
    fn what_a_server_might_read_in_another_way_is_refused() {
        let allowed = command("refs/heads/wip/a\0report-status");
        let lines = [
            command("refs/heads/wip/../main"),
            command("refs/heads/wip//a"),
            command("refs/heads/wip/a refs/heads/main"),
            command(&format!("refs/heads/wip/a\n{}", command("refs/heads/main"))),
            command("refs/heads/wip/b\0push-options"),
            command("HEAD"),
            "push-cert\0report-status".into(),
            "shallow x".into(),
            String::new(),
        ];
        for line in lines {
            assert_eq!(Push::parse(&body(&[allowed.clone(), line.clone()])), Err(Malformed), "{line:?}");
        }

        for start in ["0001", "0002", "0003", "+005a", "\u{1f}\u{8b}\u{8}"] {
            assert_eq!(Push::parse(start.as_bytes()), Err(Malformed), "{start:?}");
        }
    }

    #[test]
    fn a_rejection_is_in_the_form_that_the_client_asked_for() {
        let rejection = |capabilities: &str| {
            let push = Push::parse(&body(&[command(&format!("refs/heads/a\0{capabilities}"))])).unwrap().unwrap();
            push.rejection("no").map(|bytes| String::from_utf8(bytes).unwrap())
        };

        let report = "000eunpack ok\n0017ng refs/heads/a no\n0000";
        assert_eq!(rejection("report-status").unwrap(), report);
        assert_eq!(rejection("report-status-v2 side-band-64k").unwrap(), format!("002e\u{1}{report}0000"));
        assert_eq!(rejection("quiet"), None);
    }
}
