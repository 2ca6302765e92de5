//! Where a task may deliver. The operator asks before a task starts, and the broker before each push and pull request.

use wildmatch::WildMatch;

use super::base_url::BaseUrl;
use super::repository::{InvalidRepository, Repository};
use super::rules::{Forge, GitRule, Rules};

/// A repository and a ref that the rules let a task deliver to.
#[derive(Debug, Clone, PartialEq)]
pub struct Delivery<'a> {
    pub repository: Repository,
    pub rule: &'a GitRule,
    broker: &'a str,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undeliverable {
    #[error(transparent)]
    Repository(#[from] InvalidRepository),
    #[error("{repository} is not under any url in spec.git of the AccessBroker {broker}")]
    NoRule { repository: String, broker: String },
    #[error("{reference} is outside deliver for {rule} in the AccessBroker {broker}, which allows {allowed}")]
    Reference { reference: String, rule: String, broker: String, allowed: String },
    #[error("a pull request needs forge for {rule} in the AccessBroker {broker}; set it to GitHub, GitLab or Gitea")]
    NoForge { rule: BaseUrl, broker: String },
}

impl Rules {
    /// `url` is the repository's ordinary URL, and `reference` starts with `refs/`.
    pub fn delivery(&self, url: &str, reference: &str) -> Result<Delivery<'_>, Undeliverable> {
        let repository: Repository = url.parse()?;
        let Some(rule) = repository.rule(&self.git) else {
            return Err(Undeliverable::NoRule { repository: repository.to_string(), broker: self.name.clone() });
        };

        if !rule.deliver.iter().any(|pattern| WildMatch::new(pattern).matches(reference)) {
            return Err(Undeliverable::Reference {
                reference: reference.into(),
                rule: rule.url.to_string(),
                broker: self.name.clone(),
                allowed: if rule.deliver.is_empty() { "nothing".into() } else { rule.deliver.join(", ") },
            });
        }
        Ok(Delivery { repository, rule, broker: &self.name })
    }
}

impl Delivery<'_> {
    pub fn forge(&self) -> Result<Forge, Undeliverable> {
        self.rule
            .forge
            .ok_or_else(|| Undeliverable::NoForge { rule: self.rule.url.clone(), broker: self.broker.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules() -> Rules {
        let rule = |url: &str, deliver: &[&str], forge| GitRule {
            deliver: deliver.iter().map(|pattern| pattern.to_string()).collect(),
            forge,
            ..GitRule::new(url.parse().unwrap())
        };
        let git = vec![
            rule("https://git.test/team/", &["refs/heads/agent/*"], Some(Forge::Gitea)),
            rule("https://git.test/team/infra", &[], None),
            rule("https://git.test/plain/", &["refs/heads/*"], None),
        ];
        Rules { name: "b".into(), git, ..Rules::default() }
    }

    #[test]
    fn a_delivery_that_cannot_be_made_is_explained() {
        let cases = [
            ("https://git.test/team/app.git/", "refs/heads/agent/a/b", "Gitea"),
            ("https://git.test/team/app", "refs/heads/main", "which allows refs/heads/agent/*"),
            ("https://git.test/team/infra.git", "refs/heads/agent/a", "which allows nothing"),
            ("https://git.test/other/app", "refs/heads/agent/a", "is not under any url in spec.git"),
            ("https://git.test/team/../app", "refs/heads/agent/a", "is not a plain name"),
            ("git@git.test:team/app", "refs/heads/agent/a", "is not a URL that starts with https://"),
            ("https://git.test/plain/app", "refs/heads/a", "needs forge for https://git.test/plain/"),
        ];

        for (url, reference, expected) in cases {
            let forge = rules().delivery(url, reference).and_then(|delivery| delivery.forge());
            let said = forge.map_or_else(|error| error.to_string(), |forge| format!("{forge:?}"));
            assert!(said.contains(expected), "{url} {reference}: {said}");
        }
    }
}
