//! A git repository on a server, and the rule that covers it.
//!
//! Servers differ in how they decode and tidy a path. So a segment is either plain, and means the same to all of them,
//! or is refused; and the URL that gets the credentials is built again from those segments.

use std::fmt;
use std::str::FromStr;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::base_url::{BaseUrl, InvalidUrl};
use super::rules::GitRule;

const ENCODED: &AsciiSet = &CONTROLS.add(b' ');

type Spelling = fn(&str) -> String;

/// It is shown as its URL.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repository {
    server: BaseUrl,
    /// Decoded.
    segments: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidRepository {
    #[error("the repository's URL is not usable: {0}")]
    Url(#[from] InvalidUrl),
    #[error("the repository's path {0:?} has a part that is not a plain name")]
    Path(String),
}

impl Repository {
    /// `path` is percent-encoded, with no slash at either end.
    pub fn new(server: BaseUrl, path: &str) -> Result<Self, InvalidRepository> {
        match path.split('/').map(plain_segment).collect() {
            Some(segments) => Ok(Self { server, segments }),
            None => Err(InvalidRepository::Path(path.into())),
        }
    }

    pub fn server(&self) -> &BaseUrl {
        &self.server
    }

    /// Decoded, and without `.git` at the end.
    pub fn path(&self) -> String {
        bare(&self.segments.join("/")).into()
    }

    /// A repository is the same with and without `.git`.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.server.origin() == other.server.origin() && self.path() == other.path()
    }

    /// The rule with the longest prefix that covers the repository.
    ///
    /// Most servers ignore case and some do not. So a repository has no rule if the two ways of reading its name would
    /// choose different ones, or `team/INFRA` would get the rights of `team/` and not those of `team/infra`.
    pub fn rule<'a>(&self, rules: &'a [GitRule]) -> Option<&'a GitRule> {
        let longest = |spelling: Spelling| {
            let covering = rules.iter().filter_map(|rule| Some((self.covered_segments(&rule.url, spelling)?, rule)));
            covering.rev().max_by_key(|(length, _)| *length)
        };

        let (length, rule) = longest(str::to_owned)?;
        let (length_in_any_case, _) = longest(str::to_lowercase)?;
        (length == length_in_any_case).then_some(rule)
    }

    fn covered_segments(&self, prefix: &BaseUrl, spelling: Spelling) -> Option<usize> {
        if prefix.origin() != self.server.origin() {
            return None;
        }
        let parts = prefix.path().split('/').filter(|part| !part.is_empty());
        let wanted: Vec<_> = parts.map(|part| spelling(&percent_decode_str(part).decode_utf8_lossy())).collect();
        let segments: Vec<_> = self.segments.iter().map(|segment| spelling(segment)).collect();

        let is_covered = match segments.strip_prefix(wanted.as_slice()) {
            // A forge's API is under its root too, and takes the same credentials.
            Some(rest @ [_, ..]) => !rest.windows(2).any(|pair| is_api(&pair[0], &pair[1])),
            // A prefix that ends in a slash is not a repository.
            _ => {
                let may_be_repository = !prefix.path().ends_with('/') || prefix.path().ends_with(".git/");
                may_be_repository && bare(&wanted.join("/")) == bare(&segments.join("/"))
            }
        };
        is_covered.then_some(wanted.len())
    }
}

impl FromStr for Repository {
    type Err = InvalidRepository;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url: BaseUrl = text.parse()?;
        Self::new(url.origin().parse()?, url.path().trim_matches('/'))
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.server.origin(), utf8_percent_encode(&self.segments.join("/"), ENCODED))
    }
}

fn bare(path: &str) -> &str {
    path.strip_suffix(".git").unwrap_or(path)
}

fn is_api(first: &str, second: &str) -> bool {
    let is_version = second.strip_prefix(['v', 'V']).is_some_and(|number| number.parse::<u8>().is_ok());
    first.eq_ignore_ascii_case("api") && is_version
}

fn plain_segment(encoded: &str) -> Option<String> {
    let segment = percent_decode_str(encoded).decode_utf8().ok()?;
    let is_allowed = |character: char| character.is_alphanumeric() || "-._~+@ ".contains(character);

    // `..` is not a name, and neither is the `-` after which GitLab has its pages. Windows drops a last dot or space.
    let is_name = segment.contains(char::is_alphanumeric) && !segment.ends_with(['.', ' ']);
    (is_name && segment.chars().all(is_allowed)).then(|| segment.into_owned())
}
