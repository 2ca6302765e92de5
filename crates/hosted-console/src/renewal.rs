//! Keeps a session's ID token current. It does not wait for requests, since an open terminal makes none and must still
//! close when its person's access ends.

use std::time::Duration;

use openidconnect::RefreshToken;
use ptyard_cluster::describe;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use crate::provider::{ProviderError, Tokens};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(60);

/// Why a session has no token any more.
#[derive(Debug, PartialEq)]
pub enum Lapse {
    Expired,
    Revoked,
    /// The provider answered with someone else's token.
    OtherSubject,
}

/// Gives each new ID token to `renewed`, until there can be no other.
pub async fn renew<F>(mut tokens: Tokens, refresh: impl Fn(RefreshToken) -> F, renewed: impl Fn(&str)) -> Lapse
where
    F: Future<Output = Result<Tokens, ProviderError>>,
{
    loop {
        let expiry = Instant::now() + tokens.lifetime;
        let Some(refresh_token) = tokens.refresh_token else {
            sleep_until(expiry).await;
            return Lapse::Expired;
        };

        let attempts = async {
            sleep((tokens.lifetime * 2 / 3).max(SHORTEST_PAUSE)).await;
            refresh_with_retries(&refresh, &refresh_token, expiry).await
        };
        let mut next = match timeout_at(expiry, attempts).await {
            Ok(Some(next)) if next.subject == tokens.subject => next,
            Ok(Some(_)) => return Lapse::OtherSubject,
            Ok(None) => return Lapse::Revoked,
            Err(_) => return Lapse::Expired,
        };

        // A provider that does not rotate refresh tokens may leave it out.
        next.refresh_token.get_or_insert(refresh_token);
        renewed(&next.id_token);
        tokens = next;
    }
}

/// Nothing if the provider has withdrawn the grant.
async fn refresh_with_retries<F>(
    refresh: &impl Fn(RefreshToken) -> F,
    token: &RefreshToken,
    expiry: Instant,
) -> Option<Tokens>
where
    F: Future<Output = Result<Tokens, ProviderError>>,
{
    loop {
        match refresh(token.clone()).await {
            Ok(tokens) => return Some(tokens),
            Err(error) if error.is_refusal() => return None,
            Err(error) => tracing::warn!(error = describe(&error), "cannot refresh a token"),
        }

        let time_left = expiry.saturating_duration_since(Instant::now());
        sleep((time_left / 4).clamp(SHORTEST_PAUSE, LONGEST_RETRY_PAUSE)).await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::future::{pending, ready};

    use openidconnect::core::CoreErrorResponseType;
    use openidconnect::{RequestTokenError, StandardErrorResponse};

    use super::*;

    /// Lasts for 300 s.
    fn tokens(id_token: &str, refresh_token: Option<&str>) -> Tokens {
        Tokens {
            id_token: id_token.into(),
            lifetime: Duration::from_secs(300),
            refresh_token: refresh_token.map(|token| RefreshToken::new(token.into())),
            subject: "subject".into(),
            display_name: None,
        }
    }

    fn refusal(error: CoreErrorResponseType) -> Result<Tokens, ProviderError> {
        Err(RequestTokenError::ServerResponse(StandardErrorResponse::new(error, None, None)).into())
    }

    /// What happened at which second, with a provider that gives these answers and then is out of order.
    async fn timeline(first: Tokens, answers: Vec<Result<Tokens, ProviderError>>) -> Vec<String> {
        let start = Instant::now();
        let events = RefCell::new(Vec::new());
        let note = |event: String| events.borrow_mut().push(format!("{} {event}", start.elapsed().as_secs()));

        let answers = RefCell::new(answers.into_iter());
        let refresh = |token: RefreshToken| {
            let Some(answer) = answers.borrow_mut().next() else { return ready(Err(ProviderError::NoIdToken)) };
            note(format!("sent {}", token.secret()));
            ready(answer)
        };

        let lapse = renew(first, refresh, |token| note(format!("got {token}"))).await;
        note(format!("{lapse:?}"));
        events.take()
    }

    #[tokio::test(start_paused = true)]
    async fn a_token_is_renewed_early_with_the_latest_refresh_token_until_the_grant_is_revoked() {
        let answers =
            vec![Ok(tokens("id2", Some("r2"))), Ok(tokens("id3", None)), refusal(CoreErrorResponseType::InvalidGrant)];

        let events = timeline(tokens("id1", Some("r1")), answers).await;

        assert_eq!(events, ["200 sent r1", "200 got id2", "400 sent r2", "400 got id3", "600 sent r2", "600 Revoked"]);
    }

    #[tokio::test(start_paused = true)]
    async fn any_code_for_a_refusal_ends_the_session() {
        for code in [CoreErrorResponseType::InvalidRequest, CoreErrorResponseType::Extension("access_denied".into())] {
            assert_eq!(timeline(tokens("id1", Some("r1")), vec![refusal(code)]).await, ["200 sent r1", "200 Revoked"]);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_provider_in_trouble_is_asked_again_until_the_token_expires() {
        let trouble = refusal(CoreErrorResponseType::Extension("server_error".into()));

        let events = timeline(tokens("id1", Some("r1")), vec![trouble, Ok(tokens("id2", None))]).await;

        assert_eq!(events, ["200 sent r1", "225 sent r1", "225 got id2", "525 Expired"]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_session_ends_with_its_token_if_there_is_no_refresh_token_or_no_answer() {
        assert_eq!(timeline(tokens("id1", None), Vec::new()).await, ["300 Expired"]);

        let start = Instant::now();
        assert_eq!(renew(tokens("id1", Some("r1")), |_| pending(), |_| {}).await, Lapse::Expired);
        assert_eq!(start.elapsed().as_secs(), 300);
    }

    #[tokio::test(start_paused = true)]
    async fn another_persons_token_is_never_used() {
        let other = Tokens { subject: "other".into(), ..tokens("id2", None) };

        assert_eq!(timeline(tokens("id1", Some("r1")), vec![Ok(other)]).await, ["200 sent r1", "200 OtherSubject"]);
    }
}
