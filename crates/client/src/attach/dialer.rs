//! Opens connections to one terminal, and decides how long to keep trying after one has broken.

use std::time::Duration;

use ptyard_protocol::attach::{AttachQuery, SUBPROTOCOL};
use ptyard_protocol::limits;
use ptyard_protocol::routes::Operation;
use tokio::time::{Instant, sleep, timeout};

use super::event::End;
use crate::endpoint::{Endpoint, Socket};
use crate::error::Error;

/// The server pings, so this much silence means that a connection is dead.
pub const SILENCE_LIMIT: Duration = limits::PING_INTERVAL.saturating_mul(2).saturating_add(Duration::from_secs(5));

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
const GIVE_UP_AFTER: Duration = Duration::from_secs(3600);

pub struct Dialer {
    shell: Endpoint,
    /// The route for typing, or the one for watching.
    operation: Operation,
}

impl Dialer {
    pub fn new(shell: Endpoint, operation: Operation) -> Self {
        Self { shell, operation }
    }

    pub async fn connect(&self, query: &AttachQuery) -> Result<Socket, Error> {
        self.shell.open_socket(self.operation, query, Some(SUBPROTOCOL)).await
    }

    /// Tries until it succeeds, or until it is clear that the attachment has ended.
    pub async fn reconnect(&self, query: &AttachQuery) -> Result<Socket, End> {
        let started = Instant::now();
        let mut pause = FIRST_PAUSE;

        loop {
            // All clients of a gateway lose it at once, and should not come back at once.
            let jitter = 0.5 + fastrand::f64();
            sleep(pause.mul_f64(jitter)).await;
            pause = LONGEST_PAUSE.min(pause * 2);

            let error = match timeout(SILENCE_LIMIT, self.connect(query)).await {
                Ok(Ok(socket)) => return Ok(socket),
                Ok(Err(error)) => error,
                Err(elapsed) => Error::transport(elapsed),
            };

            if matches!(error.code(), Some(404 | 410)) {
                return Err(End::Lost);
            }
            if !error.is_transient() || started.elapsed() >= GIVE_UP_AFTER {
                return Err(End::Failed(error));
            }
        }
    }
}
