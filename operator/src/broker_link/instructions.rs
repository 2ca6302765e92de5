//! All that a broker should know, and the update that gets it there. No I/O.

use std::collections::BTreeMap;

use ptyard_protocol::broker::{Grant, Rules, Update, Window};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Instructions {
    pub rules: Rules,
    pub window: Window,
    /// By token.
    pub grants: BTreeMap<String, Grant>,
}

impl Instructions {
    /// `sent` is nothing on a new connection.
    pub fn update_from(&self, sent: Option<&Self>) -> Update {
        let mut grants = BTreeMap::new();
        for (token, grant) in &self.grants {
            if sent.and_then(|sent| sent.grants.get(token)) != Some(grant) {
                grants.insert(token.clone(), Some(grant.clone()));
            }
        }
        let earlier = sent.iter().flat_map(|sent| sent.grants.keys());
        grants.extend(earlier.filter(|token| !self.grants.contains_key(*token)).map(|token| (token.clone(), None)));

        let has_rules = sent.is_some_and(|sent| sent.rules == self.rules);
        Update { rules: (!has_rules).then(|| self.rules.clone()), window: Some(self.window), grants, identity: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_grants(grants: &[(&str, &str)]) -> Instructions {
        let grants = grants
            .iter()
            .map(|(token, name)| (token.to_string(), Grant { name: name.to_string(), ..Grant::default() }));
        Instructions { grants: grants.collect(), ..Instructions::default() }
    }

    #[test]
    fn the_first_update_is_whole_and_a_later_one_has_only_the_changes() {
        let before = with_grants(&[("kept", "a"), ("changed", "b"), ("revoked", "c")]);
        let after = with_grants(&[("kept", "a"), ("changed", "B"), ("new", "d")]);

        let first = after.update_from(None);
        assert!(first.rules.is_some() && first.grants.values().flatten().count() == 3);

        let later = after.update_from(Some(&before));
        let grants: Vec<_> = later.grants.iter().map(|(token, grant)| (token.as_str(), grant.is_some())).collect();
        assert_eq!(grants, [("changed", true), ("new", true), ("revoked", false)]);
        assert_eq!(later.rules, None);
    }
}
