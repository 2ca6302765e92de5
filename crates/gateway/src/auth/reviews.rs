//! Asks the API server whose a token is and what a user may do, at the start of a call and for as long as it lasts.
//!
//! A yes is reused for new calls for a few seconds. A no is never reused, so a new role works at once. The checks
//! of an open call reuse nothing, and a no from one of them also ends the reuse of the earlier yes.

use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client, Resource};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use ptyard_cluster::explain;
use ptyard_protocol::{ApiError, GROUP, VERSION};
use ring::digest;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use super::caller::{Caller, Credential};
use super::right::Right;
use super::user::User;
use crate::session_path::ResourceRef;

/// How long a yes is reused for new calls. Using it does not prolong it.
const REUSE: Duration = Duration::from_secs(10);
/// Answers of each kind that are kept for reuse.
const CACHED_ANSWERS: u64 = 10_000;
const REVIEW_TIMEOUT: Duration = Duration::from_secs(10);
/// Reviews of each kind in flight. Strangers can ask for token reviews, and must not crowd out the others.
const REVIEWS_IN_FLIGHT: usize = 32;
/// How long an open stream is left alone while the API server cannot be asked about it.
const OUTAGE_GRACE: Duration = Duration::from_secs(300);

pub struct Reviews {
    client: Client,
    token_owners: Cache<TokenDigest, Arc<User>>,
    granted: Cache<Permission, ()>,
    token_slots: Semaphore,
    access_slots: Semaphore,
}

/// Stands for a token in the cache, which holds no secret.
#[derive(PartialEq, Eq, Hash)]
struct TokenDigest(Vec<u8>);

impl TokenDigest {
    fn of(token: &str) -> Self {
        Self(digest::digest(&digest::SHA256, token.as_bytes()).as_ref().to_vec())
    }
}

/// One question for the authorizer.
#[derive(PartialEq, Eq, Hash)]
struct Permission {
    user: Arc<User>,
    right: Right,
}

impl Reviews {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            token_owners: answer_cache(),
            granted: answer_cache(),
            token_slots: Semaphore::new(REVIEWS_IN_FLIGHT),
            access_slots: Semaphore::new(REVIEWS_IN_FLIGHT),
        }
    }

    /// Whose token this is, for a new call.
    pub async fn token_owner(&self, token: &str) -> Result<Arc<User>, ApiError> {
        match self.token_owners.get(&TokenDigest::of(token)) {
            Some(user) => Ok(user),
            None => self.review_token(token).await,
        }
    }

    /// Whether the user may make a new call.
    pub async fn authorize(&self, user: &Arc<User>, rights: &[Right]) -> Result<(), ApiError> {
        let unknown = Permission::needed(user, rights).filter(|permission| !self.granted.contains_key(permission));

        try_join_all(unknown.map(|permission| self.review_access(permission))).await?;
        Ok(())
    }

    /// Returns, with the reason, once a call that was allowed may not go on.
    pub async fn revoked(&self, caller: &Caller, rights: &[Right], interval: Duration) -> ApiError {
        let mut confirmed_at = Instant::now();

        loop {
            sleep(interval).await;

            match self.recheck(caller, rights).await {
                Ok(()) => confirmed_at = Instant::now(),
                Err(error) if error.is_server_error() && confirmed_at.elapsed() < OUTAGE_GRACE => {}
                Err(error) => return error,
            }
        }
    }

    async fn recheck(&self, caller: &Caller, rights: &[Right]) -> Result<(), ApiError> {
        let user = match &caller.credential {
            Credential::Token(token) => self.review_token(token).await?,
            Credential::ApiServer | Credential::Ticket(_) => caller.user.clone(),
        };

        try_join_all(Permission::needed(&user, rights).map(|permission| self.review_access(permission))).await?;
        Ok(())
    }

    async fn review_token(&self, token: &str) -> Result<Arc<User>, ApiError> {
        let spec = TokenReviewSpec { token: Some(token.into()), audiences: None };
        let review = self.submit(&self.token_slots, TokenReview { spec, ..TokenReview::default() }).await?;
        let status = review.status.unwrap_or_default();

        let (Some(true), Some(info)) = (status.authenticated, status.user) else {
            self.token_owners.invalidate(&TokenDigest::of(token));
            return Err(ApiError::unauthorized("the bearer token is not valid"));
        };

        let user = Arc::new(User {
            name: info.username.unwrap_or_default(),
            uid: info.uid,
            groups: info.groups.unwrap_or_default(),
            extra: info.extra.unwrap_or_default(),
        });
        self.token_owners.insert(TokenDigest::of(token), user.clone());
        Ok(user)
    }

    async fn review_access(&self, permission: Permission) -> Result<(), ApiError> {
        let review = self.submit(&self.access_slots, permission.to_review()).await?;

        if review.status.is_some_and(|status| status.allowed) {
            self.granted.insert(permission, ());
            Ok(())
        } else {
            self.granted.invalidate(&permission);
            Err(permission.refusal())
        }
    }

    async fn submit<K>(&self, slots: &Semaphore, review: K) -> Result<K, ApiError>
    where
        K: Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned,
    {
        let ask = async {
            let _slot = slots.acquire().await;
            Api::all(self.client.clone()).create(&PostParams::default(), &review).await
        };

        let cause = match timeout(REVIEW_TIMEOUT, ask).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => explain(&error),
            Err(_) => "no answer in time".into(),
        };
        Err(ApiError::unavailable(format!("cannot ask the API server about access: {cause}")))
    }
}

fn answer_cache<K, V>() -> Cache<K, V>
where
    K: Hash + Eq + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    Cache::builder().time_to_live(REUSE).max_capacity(CACHED_ANSWERS).eviction_policy(EvictionPolicy::lru()).build()
}

impl Permission {
    /// Everything that a call needs.
    fn needed(user: &Arc<User>, rights: &[Right]) -> impl Iterator<Item = Self> {
        rights.iter().map(|right| Self { user: user.clone(), right: right.clone() })
    }

    fn to_review(&self) -> SubjectAccessReview {
        let Right { resource, verb } = &self.right;
        let attributes = ResourceAttributes {
            group: Some(GROUP.into()),
            version: Some(VERSION.into()),
            namespace: Some(resource.namespace.clone()),
            resource: Some(resource.kind.plural().into()),
            name: Some(resource.name.clone()),
            subresource: Some(resource.subresource.to_string()),
            verb: Some(verb.to_string()),
            ..ResourceAttributes::default()
        };
        let spec = SubjectAccessReviewSpec {
            user: Some(self.user.name.clone()),
            uid: self.user.uid.clone(),
            groups: Some(self.user.groups.clone()),
            extra: Some(self.user.extra.clone()),
            resource_attributes: Some(attributes),
            non_resource_attributes: None,
        };

        SubjectAccessReview { spec, ..SubjectAccessReview::default() }
    }

    fn refusal(&self) -> ApiError {
        let ResourceRef { namespace, kind, name, subresource } = &self.right.resource;

        ApiError::forbidden(format!(
            "user {:?} cannot {} {}/{subresource} {name:?} in API group {GROUP:?} in the namespace {namespace:?}",
            self.user.name,
            self.right.verb,
            kind.plural(),
        ))
    }
}
