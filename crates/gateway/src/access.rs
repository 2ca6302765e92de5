//! Asks the API server whose a token is and what a user may do, at the start of a call and for as long as it lasts.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client, Resource};
use ptyard_protocol::{ApiError, GROUP, VERSION};
use ring::digest;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use crate::identity::{Caller, Proof, User};
use crate::memo::Memo;
use crate::route::{Object, Route};

/// How long a yes is reused for new calls. A no is never reused, so a new role works at once.
const ALLOWED: Duration = Duration::from_secs(10);
const REVIEW_TIMEOUT: Duration = Duration::from_secs(10);
/// Reviews of each kind in flight. Strangers can ask for token reviews, and must not crowd out the others.
const REVIEWS: usize = 32;
/// How long an open stream is left alone while the API server cannot be asked about it.
const OUTAGE: Duration = Duration::from_secs(300);

pub struct Reviews {
    client: Client,
    owners: Memo<Vec<u8>, Arc<User>>,
    rights: Memo<(Arc<User>, Object, &'static str), ()>,
    token_slots: Semaphore,
    access_slots: Semaphore,
}

impl Reviews {
    pub fn new(client: Client) -> Self {
        let (token_slots, access_slots) = (Semaphore::new(REVIEWS), Semaphore::new(REVIEWS));
        Self { client, owners: Memo::default(), rights: Memo::default(), token_slots, access_slots }
    }

    async fn review<K>(&self, slots: &Semaphore, review: K) -> Result<K, ApiError>
    where
        K: Resource<DynamicType = ()> + Clone + std::fmt::Debug + Serialize + DeserializeOwned,
    {
        let ask = async {
            let _slot = slots.acquire().await;
            Api::all(self.client.clone())
                .create(&PostParams::default(), &review)
                .await
                .map_err(|error| crate::explain(&error))
        };
        let answer = timeout(REVIEW_TIMEOUT, ask).await.unwrap_or_else(|_| Err("no answer in time".into()));
        answer.map_err(|cause| ApiError::unavailable(format!("cannot ask the API server about access: {cause}")))
    }

    pub async fn owner(&self, token: &str, fresh: bool) -> Result<Arc<User>, ApiError> {
        let key = digest::digest(&digest::SHA256, token.as_bytes()).as_ref().to_vec();
        if let Some(user) = self.owners.get(&key).filter(|_| !fresh) {
            return Ok(user);
        }
        let review = TokenReview {
            spec: TokenReviewSpec { token: Some(token.into()), audiences: None },
            ..TokenReview::default()
        };
        let status = self.review(&self.token_slots, review).await?.status.unwrap_or_default();
        let Some(user) = status.user.filter(|_| status.authenticated == Some(true)) else {
            self.owners.forget(&key);
            return Err(ApiError::unauthorized("the bearer token is not valid"));
        };
        let (name, groups, extra) =
            (user.username.unwrap_or_default(), user.groups.unwrap_or_default(), user.extra.unwrap_or_default());
        let user = Arc::new(User { name, uid: user.uid, groups, extra });
        self.owners.put(key, user.clone(), ALLOWED);
        Ok(user)
    }

    pub async fn authorize(&self, user: &Arc<User>, route: &Route, fresh: bool) -> Result<(), ApiError> {
        futures::future::try_join_all(route.verbs.iter().map(|verb| self.may(user, &route.object, verb, fresh)))
            .await
            .map(drop)
    }

    async fn may(&self, user: &Arc<User>, object: &Object, verb: &'static str, fresh: bool) -> Result<(), ApiError> {
        let key = (user.clone(), object.clone(), verb);
        if !fresh && self.rights.get(&key).is_some() {
            return Ok(());
        }
        let attributes = ResourceAttributes {
            group: Some(GROUP.into()),
            version: Some(VERSION.into()),
            namespace: Some(object.namespace.clone()),
            resource: Some(object.kind.plural().into()),
            name: Some(object.name.clone()),
            subresource: Some(object.subresource.clone()),
            verb: Some(verb.into()),
            ..ResourceAttributes::default()
        };
        let User { name, uid, groups, extra } = User::clone(user);
        let spec = SubjectAccessReviewSpec {
            user: Some(name),
            uid,
            groups: Some(groups),
            extra: Some(extra),
            resource_attributes: Some(attributes),
            non_resource_attributes: None,
        };
        let review =
            self.review(&self.access_slots, SubjectAccessReview { spec, ..SubjectAccessReview::default() }).await?;
        if review.status.is_some_and(|status| status.allowed) {
            self.rights.put(key, (), ALLOWED);
            return Ok(());
        }
        self.rights.forget(&key);
        let Object { namespace, kind, name, subresource } = object;
        Err(ApiError::forbidden(format!(
            "user {:?} cannot {verb} {}/{subresource} {name:?} in API group {GROUP:?} in the namespace {namespace:?}",
            user.name,
            kind.plural()
        )))
    }

    /// Returns, with the reason, once a call that was allowed may not go on.
    pub async fn revoked(&self, caller: &Caller, route: &Route, interval: Duration) -> ApiError {
        let mut confirmed = Instant::now();
        loop {
            sleep(interval).await;
            let check = async {
                let user = match &caller.proof {
                    Proof::Token(token) => self.owner(token, true).await?,
                    _ => caller.user.clone(),
                };
                self.authorize(&user, route, true).await
            };
            match check.await {
                Ok(()) => confirmed = Instant::now(),
                Err(error) if error.code < 500 || confirmed.elapsed() >= OUTAGE => return error,
                Err(_) => {}
            }
        }
    }
}
