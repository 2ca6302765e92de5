//! Finds names and lines in a tree. It blocks, and stops at a limit on matches, their size and its time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::{Duration, Instant};

use cap_std::fs::Dir;
use memchr::memmem::Finder;
use ptyard_protocol::files::{SearchMatch, SearchQuery, SearchResult};
use ptyard_protocol::{ApiError, limits};
use ptyard_tree::{Exclude, Found, Unreadable, Walk, open};
use regex_lite::{Regex, RegexBuilder};
use wildmatch::WildMatch;

use super::metadata;
use super::tree::{IsAbandoned, note_unreadable};

/// What is left out where the call does not say.
pub const DEFAULT_EXCLUDE: &str = ".git";

const TIME_LIMIT: Duration = Duration::from_secs(30);
const ANSWER_BYTES: usize = 4 * 1024 * 1024;
const COMPILED_BYTES: usize = 64 * 1024;
const GROUPS: usize = 16;
/// A longer line is searched in parts.
const LINE_BYTES: u64 = 1024 * 1024;
/// The most of a line that is sent.
const EXCERPT_BYTES: usize = 512;
/// A NUL in so many first bytes makes a file binary.
const SNIFFED_BYTES: usize = 8 * 1024;
const READ_BUFFER: usize = 64 * 1024;

pub struct Search {
    name: Option<NameGlob>,
    content: Option<Content>,
    limit: usize,
}

struct NameGlob {
    glob: WildMatch,
    is_for_whole_path: bool,
}

enum Content {
    Text(Box<Finder<'static>>),
    /// In lower case.
    TextInAnyCase(Box<Finder<'static>>),
    Pattern(Regex),
}

impl Content {
    fn parse(query: &SearchQuery) -> Result<Option<Self>, ApiError> {
        let finder = |text: &str| Box::new(Finder::new(text).into_owned());

        match (&query.text, &query.pattern) {
            (None, None) => Ok(None),
            (Some(_), Some(_)) => Err(ApiError::bad_request("give text or pattern, but not both")),
            (Some(text), _) | (_, Some(text))
                if text.is_empty() || text.len() > limits::PATTERN || text.contains('\n') =>
            {
                Err(ApiError::bad_request(format!(
                    "text or pattern must be one line of 1 to {} bytes",
                    limits::PATTERN
                )))
            }
            (Some(text), None) if query.ignore_case => Ok(Some(Self::TextInAnyCase(finder(&text.to_lowercase())))),
            (Some(text), None) => Ok(Some(Self::Text(finder(text)))),
            (None, Some(pattern)) => Ok(Some(Self::Pattern(compile(pattern, query.ignore_case)?))),
        }
    }

    /// About where the first match starts.
    fn find(&self, line: &str) -> Option<usize> {
        match self {
            Self::Text(finder) => finder.find(line.as_bytes()),
            Self::TextInAnyCase(finder) => finder.find(line.to_lowercase().as_bytes()),
            Self::Pattern(regex) => regex.find(line).map(|found| found.start()),
        }
    }
}

/// Matching takes memory for each group in each state, which the library's own limit does not count.
fn compile(pattern: &str, ignore_case: bool) -> Result<Regex, ApiError> {
    let compiled = RegexBuilder::new(pattern).case_insensitive(ignore_case).size_limit(COMPILED_BYTES).build();
    let regex = compiled.map_err(|error| ApiError::bad_request(format!("pattern cannot be used: {error}")))?;

    if regex.captures_len() > GROUPS + 1 {
        return Err(ApiError::bad_request(format!("pattern may have {GROUPS} groups; write more as (?:…)")));
    }
    Ok(regex)
}

impl Search {
    pub fn new(query: &SearchQuery) -> Result<Self, ApiError> {
        let content = Content::parse(query)?;
        if content.is_none() && query.name.is_none() {
            return Err(ApiError::bad_request("a search needs name, text or pattern"));
        }
        let limit = query.limit.unwrap_or(limits::MATCHES_DEFAULT);
        if !(1..=limits::MATCHES).contains(&limit) {
            return Err(ApiError::bad_request(format!("limit must be 1 to {}", limits::MATCHES)));
        }

        let name = query.name.as_deref().map(|glob| {
            // A star crosses slashes already, so this only has to match at the top too.
            let glob = glob.trim_start_matches("./");
            let is_for_whole_path = glob.trim_start_matches("**/").contains('/');
            let glob = if is_for_whole_path { glob.replace("**/", "*") } else { glob.replace("**/", "") };
            let glob = if query.ignore_case { WildMatch::new_case_insensitive(&glob) } else { WildMatch::new(&glob) };
            NameGlob { glob, is_for_whole_path }
        });
        Ok(Self { name, content, limit })
    }

    pub fn run(&self, top: Dir, exclude: Exclude, is_abandoned: IsAbandoned) -> Result<SearchResult, ApiError> {
        let deadline = Instant::now() + TIME_LIMIT;
        let must_stop = || is_abandoned() || Instant::now() > deadline;
        let mut matches = Matches { result: SearchResult::default(), limit: self.limit, bytes: 0 };

        for entry in Walk::new(top, exclude) {
            let searched = entry.and_then(|found| {
                self.search(&found, &mut matches, &must_stop).map_err(|cause| Unreadable { path: found.path, cause })
            });
            match searched {
                Ok(Continue(())) => {}
                Ok(Break(())) => return Ok(SearchResult { truncated: true, ..matches.result }),
                Err(unreadable) if unreadable.cause.kind() == io::ErrorKind::NotFound => {}
                Err(unreadable) => note_unreadable(&mut matches.result.skipped, unreadable)?,
            }
        }
        Ok(matches.result)
    }

    fn search(&self, found: &Found, matches: &mut Matches, must_stop: IsAbandoned) -> io::Result<ControlFlow<()>> {
        if must_stop() {
            return Ok(Break(()));
        }
        if let Some(NameGlob { glob, is_for_whole_path }) = &self.name {
            let name = if *is_for_whole_path { found.path.as_os_str() } else { found.name() };
            if !glob.matches(&name.to_string_lossy()) {
                return Ok(Continue(()));
            }
        }

        let name = found.path.to_string_lossy().into_owned();
        let entry = SearchMatch { name, kind: metadata::kind(&found.metadata), line: None, text: None };
        match &self.content {
            None => Ok(matches.add(entry)),
            Some(content) if found.metadata.is_file() => {
                search_lines(open::file(&found.parent, found.name())?, content, &entry, matches, must_stop)
            }
            Some(_) => Ok(Continue(())),
        }
    }
}

fn search_lines(
    file: File,
    content: &Content,
    entry: &SearchMatch,
    matches: &mut Matches,
    must_stop: IsAbandoned,
) -> io::Result<ControlFlow<()>> {
    let mut reader = BufReader::with_capacity(READ_BUFFER, file);
    let start = reader.fill_buf()?;
    if start[..start.len().min(SNIFFED_BYTES)].contains(&0) {
        return Ok(Continue(()));
    }

    let mut bytes = Vec::new();
    let mut number = 1;
    let mut unchecked_bytes = 0;
    while reader.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        let text = String::from_utf8_lossy(&bytes);
        let line = text.trim_end_matches(['\n', '\r']).trim_start_matches('\u{feff}');
        if let Some(start) = content.find(line) {
            let found = SearchMatch { line: Some(number), text: Some(excerpt(line, start).into()), ..entry.clone() };
            if matches.add(found).is_break() {
                return Ok(Break(()));
            }
        }

        unchecked_bytes += bytes.len();
        if unchecked_bytes >= READ_BUFFER {
            unchecked_bytes = 0;
            if must_stop() {
                return Ok(Break(()));
            }
        }
        number += u64::from(bytes.ends_with(b"\n"));
        bytes.clear();
    }
    Ok(Continue(()))
}

/// The whole line, or a part that starts a little before the match.
fn excerpt(line: &str, match_start: usize) -> &str {
    let latest_start = line.len().saturating_sub(EXCERPT_BYTES);
    let rest = &line[line.ceil_char_boundary(match_start.saturating_sub(EXCERPT_BYTES / 4).min(latest_start))..];
    &rest[..rest.floor_char_boundary(EXCERPT_BYTES)]
}

struct Matches {
    result: SearchResult,
    limit: usize,
    bytes: usize,
}

impl Matches {
    /// Breaks only for a match that does not fit, so a search with just `limit` matches is whole.
    fn add(&mut self, found: SearchMatch) -> ControlFlow<()> {
        self.bytes += found.name.len() + found.text.as_ref().map_or(0, String::len);
        if self.result.matches.len() == self.limit || self.bytes > ANSWER_BYTES {
            return Break(());
        }

        self.result.matches.push(found);
        Continue(())
    }
}
