//! Finds out whether the cluster answers. A watch cannot tell: over a frozen connection it is as quiet as when nothing
//! changes.

use std::time::Duration;

use futures::{Stream, stream};
use ptyard_client::{Client, Error};
use serde::Serialize;
use tokio::time::{sleep, timeout};

const INTERVAL: Duration = Duration::from_secs(3);
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename = "heartbeat")]
pub struct Heartbeat {
    pub reachable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

/// The first comes as soon as it is known. It never ends.
pub fn heartbeats(client: Client) -> impl Stream<Item = Heartbeat> {
    stream::unfold(Duration::ZERO, move |pause| {
        let client = client.clone();
        async move {
            sleep(pause).await;
            Some((heartbeat_of(probe(&client)).await, INTERVAL))
        }
    })
}

/// Resources come from the API server, and sessions from the gateway, which a client may reach by another way.
async fn probe(client: &Client) -> Result<(), Error> {
    client.kube()?.apiserver_version().await?;
    client.ping().await
}

async fn heartbeat_of(probe: impl Future<Output = Result<(), Error>>) -> Heartbeat {
    let message = match timeout(TIMEOUT, probe).await {
        Ok(Ok(())) => None,
        Ok(Err(error)) => Some(error.to_string()),
        Err(_) => Some(format!("the cluster has not answered for {} seconds", TIMEOUT.as_secs())),
    };
    Heartbeat { reachable: message.is_none(), message }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use serde_json::json;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_cluster_that_fails_or_is_silent_is_not_reachable() {
        let answered = heartbeat_of(ready(Ok(()))).await;
        let refused = heartbeat_of(ready(Err(Error::Transport("refused".into())))).await;
        let frozen = heartbeat_of(pending()).await;

        let down = |message| json!({"type": "heartbeat", "reachable": false, "message": message});
        assert_eq!(json!(answered), json!({"type": "heartbeat", "reachable": true}));
        assert_eq!(json!(refused), down("the connection failed: refused"));
        assert_eq!(json!(frozen), down("the cluster has not answered for 5 seconds"));
    }
}
