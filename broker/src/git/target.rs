//! Which repository a call is for, and which of git's services.

use http::{Method, Uri};
use ptyard_protocol::broker::Repository;

use crate::refusal::{Ground, Refusal};

pub const PREFIX: &str = "/git/";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    AdvertiseFetch,
    Fetch,
    AdvertisePush,
    Push,
    LfsBatch,
    VerifyLocks,
    ListLocks,
}

/// The method, and what follows the repository.
const ROUTES: [(Service, &str, &str); 7] = [
    (Service::AdvertiseFetch, "GET", "/info/refs?service=git-upload-pack"),
    (Service::Fetch, "POST", "/git-upload-pack"),
    (Service::AdvertisePush, "GET", "/info/refs?service=git-receive-pack"),
    (Service::Push, "POST", "/git-receive-pack"),
    (Service::LfsBatch, "POST", "/info/lfs/objects/batch"),
    (Service::VerifyLocks, "POST", "/info/lfs/locks/verify"),
    (Service::ListLocks, "GET", "/info/lfs/locks"),
];
const LOCK_PARAMETERS: [&str; 5] = ["path", "id", "cursor", "limit", "refspec"];

#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    pub repository: Repository,
    pub service: Service,
    /// What follows the repository.
    ending: String,
}

impl Target {
    pub fn parse(method: &Method, uri: &Uri) -> Result<Self, Refusal> {
        let unknown =
            || Ground::Denied.because("the broker forwards only fetches, pushes, LFS objects and lists of LFS locks");

        let is_lock_list = uri.path().ends_with("/locks");
        let requested = match uri.query() {
            Some(query) if !is_lock_list => format!("{}?{query}", uri.path()),
            _ => uri.path().into(),
        };
        let mut routes = ROUTES.iter().filter(|(_, allowed, _)| method == allowed);
        let found = routes.find_map(|(service, _, ending)| Some((*service, *ending, requested.strip_suffix(ending)?)));
        let (service, ending, location) = found.ok_or_else(unknown)?;

        let location = location.strip_prefix(PREFIX).ok_or_else(unknown)?;
        let (scheme, rest) = location.split_once('/').ok_or_else(unknown)?;
        let (authority, path) = rest.split_once('/').ok_or_else(unknown)?;
        let server = format!("{scheme}://{authority}").parse().map_err(|_| unknown())?;

        let repository = Repository::new(server, path).map_err(|error| Ground::Invalid.because(error.to_string()))?;
        let ending = if is_lock_list { format!("{ending}{}", lock_query(uri)) } else { ending.into() };
        Ok(Self { repository, service, ending })
    }

    pub fn url(&self) -> String {
        format!("{}{}", self.repository, self.ending)
    }
}

/// Gitea takes `sudo` from any query.
fn lock_query(uri: &Uri) -> String {
    let parameters = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let known = parameters.filter(|(name, _)| LOCK_PARAMETERS.contains(&&**name));

    match form_urlencoded::Serializer::new(String::new()).extend_pairs(known).finish().as_str() {
        "" => String::new(),
        query => format!("?{query}"),
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::broker::GitRule;

    use super::*;

    const FETCH: &str = "/info/refs?service=git-upload-pack";

    fn parse(method: Method, path: &str) -> Result<Target, Refusal> {
        Target::parse(&method, &format!("/git/{path}").parse().unwrap())
    }

    /// The prefix whose credentials a fetch would get.
    fn credited(prefixes: &[&str], repository: &str) -> Option<String> {
        let rules: Vec<_> = prefixes.iter().map(|url| GitRule::new(url.parse().unwrap())).collect();
        let target = parse(Method::GET, &format!("{repository}{FETCH}")).ok()?;
        target.repository.rule(&rules).map(|rule| rule.url.to_string())
    }

    #[test]
    fn a_url_outside_the_prefix_gets_no_credentials_however_it_is_spelled() {
        let outside = [
            "https/git.test/other/repo.git",
            "https/git.test/team-b/repo.git",
            "https/git.test/team.git",
            "https/git.test/team",
            "https/git.test/Team/repo.git",
            "https/git.test/team/../other/repo.git",
            "https/git.test/team/%2e%2e/other/repo.git",
            "https/git.test/team/%252e%252e/other/repo.git",
            "https/git.test/team/..%2fother/repo.git",
            "https/git.test/team/..%5cother/repo.git",
            "https/git.test/team/..;/other/repo.git",
            "https/git.test/team/..%20/other/repo.git",
            "https/git.test/team/%ef%bc%8e%ef%bc%8e/other/repo.git",
            "https/git.test/team/%c0%ae%c0%ae/other/repo.git",
            "https/git.test/team/./repo.git",
            "https/git.test/team//repo.git",
            "https/git.test/team/repo%00.git",
            "https/git.test/team/repo/archive/main.zip%3f",
            "https/git.test/team/repo/archive/main.zip?",
            "https/git.test/team/repo/-/raw/main",
            "http/git.test/team/repo.git",
            "http/git.test:443/team/repo.git",
            "https/git.test:8443/team/repo.git",
            "https/git.test.evil.test/team/repo.git",
            "https/git.test@evil.test/team/repo.git",
            "https/evil.test/git.test/team/repo.git",
        ];

        for repository in outside {
            assert_eq!(credited(&["https://git.test/team/"], repository), None, "{repository}");
        }
        assert_eq!(credited(&["https://git.test"], "https/git.test/api/v1/repos/team/repo/contents"), None);
    }

    #[test]
    fn the_longest_prefix_that_covers_a_repository_applies() {
        let prefixes = [
            "https://git.test/",
            "https://git.test/team",
            "https://git.test/team/a.git",
            "https://git.test/My%20Team/",
        ];
        let cases = [
            ("https/git.test/team/a", 2),
            ("https/GIT.test:443/team/a.git", 2),
            ("https/git.test/team/ab.git", 1),
            ("https/git.test/%74eam/api", 1),
            ("https/git.test/teams/a.git", 0),
            ("https/git.test/My%20Team/_git/r%C3%A9po", 3),
        ];

        for (repository, index) in cases {
            assert_eq!(credited(&prefixes, repository).as_deref(), Some(prefixes[index]), "{repository}");
        }
        assert_eq!(credited(&prefixes, "https/git.test/team/A.git"), None);
        assert_eq!(credited(&prefixes, "https/git.test/TEAM/b.git"), None);
    }

    #[test]
    fn only_gits_own_routes_are_forwarded_with_their_own_queries() {
        let url = |method, ending: &str| {
            parse(method, &format!("https/git.test/a%20b/r.git{ending}")).map(|target| target.url())
        };

        assert_eq!(url(Method::GET, FETCH).unwrap(), format!("https://git.test/a%20b/r.git{FETCH}"));
        let locks = url(Method::GET, "/info/lfs/locks?sudo=admin&limit=5").unwrap();
        assert_eq!(locks, "https://git.test/a%20b/r.git/info/lfs/locks?limit=5");

        for ending in ["/info/refs", "/HEAD", "/git-upload-pack", "/info/refs?service=git-upload-pack&sudo=admin"] {
            assert!(url(Method::GET, ending).is_err(), "{ending}");
        }
        for ending in ["/git-receive-pack?sudo=admin", "/git-upload-archive", "/info/lfs/locks", "/settings"] {
            assert!(url(Method::POST, ending).is_err(), "{ending}");
        }
    }
}
