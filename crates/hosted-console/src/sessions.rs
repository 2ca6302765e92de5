//! Who is signed in, by the secret in their cookie.

use std::collections::HashMap;
use std::sync::Arc;

use openidconnect::CsrfToken;
use parking_lot::Mutex;
use ptyard_console::Caller;
use tokio::time::Instant;

const MAX_SESSIONS: usize = 2000;
/// At one more, that person's oldest session ends.
const MAX_SESSIONS_OF_A_USER: usize = 20;
const ID_BYTES: u32 = 32;

#[derive(Default)]
pub struct Sessions(Mutex<HashMap<String, Session>>);

struct Session {
    caller: Arc<Caller>,
    started: Instant,
}

#[derive(Debug, thiserror::Error)]
#[error("the console has {MAX_SESSIONS} sessions already")]
pub struct TooManySessions;

impl Sessions {
    /// Gives the session's id.
    pub fn start(&self, caller: Arc<Caller>) -> Result<String, TooManySessions> {
        let mut sessions = self.0.lock();

        let own = sessions.iter().filter(|(_, session)| user_id(&session.caller) == user_id(&caller));
        if own.clone().count() >= MAX_SESSIONS_OF_A_USER
            && let Some(oldest) = own.min_by_key(|(_, session)| session.started).map(|(id, _)| id.clone())
        {
            end(&mut sessions, &oldest);
        }
        if sessions.len() >= MAX_SESSIONS {
            return Err(TooManySessions);
        }

        let id = CsrfToken::new_random_len(ID_BYTES).into_secret();
        sessions.insert(id.clone(), Session { caller, started: Instant::now() });
        Ok(id)
    }

    pub fn get(&self, id: &str) -> Option<Arc<Caller>> {
        self.0.lock().get(id).map(|session| session.caller.clone())
    }

    /// Closes its sockets and streams too.
    pub fn end(&self, id: &str) {
        end(&mut self.0.lock(), id);
    }
}

fn end(sessions: &mut HashMap<String, Session>, id: &str) {
    if let Some(session) = sessions.remove(id) {
        session.caller.ended.cancel();
    }
}

fn user_id(caller: &Caller) -> Option<&str> {
    caller.user.as_ref().map(|user| user.id.as_str())
}

#[cfg(test)]
pub(crate) mod tests {
    use std::time::Duration;

    use ptyard_client::{BearerToken, Client};
    use ptyard_console::{Scope, User};

    use super::*;

    /// It is never asked anything.
    pub fn unused_client() -> Client {
        let mut config = kube::Config::new("http://127.0.0.1:9".parse().unwrap());
        config.root_cert = Some(Vec::new());
        Client::with_bearer(config, BearerToken::new("token").unwrap()).unwrap()
    }

    pub fn caller(client: &Client, name: &str) -> Arc<Caller> {
        let user = User { id: name.into(), name: name.into() };
        Arc::new(Caller::new(client.clone(), Scope::One, Some(user)))
    }

    #[tokio::test(start_paused = true)]
    async fn one_session_too_many_ends_only_that_users_oldest() {
        let client = unused_client();
        let sessions = Sessions::default();
        let of_other = sessions.start(caller(&client, "other")).unwrap();

        let mut own = Vec::new();
        for _ in 0..=MAX_SESSIONS_OF_A_USER {
            tokio::time::advance(Duration::from_secs(1)).await;
            let caller = caller(&client, "user");
            own.push((sessions.start(caller.clone()).unwrap(), caller));
        }

        for (index, (id, caller)) in own.iter().enumerate() {
            assert_eq!(sessions.get(id).is_none(), index == 0);
            assert_eq!(caller.ended.is_cancelled(), index == 0);
        }
        assert!(sessions.get(&of_other).is_some());
    }

    #[tokio::test]
    async fn a_full_console_refuses_a_sign_in_until_a_session_ends() {
        let client = unused_client();
        let sessions = Sessions::default();
        let start = |number: usize| sessions.start(caller(&client, &number.to_string()));
        let ids: Vec<_> = (0..MAX_SESSIONS).map(|number| start(number).unwrap()).collect();

        assert!(start(MAX_SESSIONS).is_err());

        sessions.end(&ids[0]);
        assert!(start(MAX_SESSIONS).is_ok());
    }
}
