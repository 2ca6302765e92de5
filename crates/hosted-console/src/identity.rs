//! Who a token's bearer is to the cluster. The API server decides which claims count, and with which prefixes.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::Api;
use kube::api::PostParams;
use ptyard_client::Client;
use tokio::time::timeout;

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct Identity {
    pub user: String,
    pub groups: BTreeSet<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum IdentityError {
    #[error("the cluster does not accept the provider's token; its API server must trust this issuer and client id")]
    NotTrusted,
    #[error("cannot ask the cluster who you are")]
    Cluster(#[from] ptyard_client::Error),
    #[error("the cluster has not answered for {} seconds", TIMEOUT.as_secs())]
    Timeout,
}

impl Identity {
    pub async fn of(client: &Client) -> Result<Self, IdentityError> {
        let api = Api::all(client.kube()?);
        let answer = timeout(TIMEOUT, api.create(&PostParams::default(), &SelfSubjectReview::default())).await;

        let review = match answer {
            Ok(Ok(review)) => review,
            Ok(Err(kube::Error::Api(status))) if status.code == 401 => return Err(IdentityError::NotTrusted),
            Ok(Err(error)) => return Err(IdentityError::Cluster(error.into())),
            Err(_) => return Err(IdentityError::Timeout),
        };

        let info = review.status.and_then(|status| status.user_info).unwrap_or_default();
        let user = info.username.ok_or(IdentityError::NotTrusted)?;
        Ok(Self { user, groups: info.groups.into_iter().flatten().collect() })
    }

    /// Whether it has every right that `earlier` has.
    pub fn covers(&self, earlier: &Self) -> bool {
        self.user == earlier.user && self.groups.is_superset(&earlier.groups)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(user: &str, groups: &[&str]) -> Identity {
        Identity { user: user.into(), groups: groups.iter().map(|group| group.to_string()).collect() }
    }

    #[test]
    fn a_new_group_takes_no_right_away_and_a_lost_one_or_another_name_may() {
        let earlier = identity("user", &["a"]);

        assert!(identity("user", &["a"]).covers(&earlier));
        assert!(identity("user", &["a", "b"]).covers(&earlier));

        assert!(!identity("user", &["b"]).covers(&earlier));
        assert!(!identity("other", &["a"]).covers(&earlier));
    }
}
