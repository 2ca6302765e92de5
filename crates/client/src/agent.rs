//! The session routes of an AgentSession, and of a workspace's agent process.

use std::time::Duration;

use futures::{Stream, StreamExt, TryStreamExt};
use ptyard_protocol::agent::{
    AgentAnswer, CancelTurn, ConversationState, Decision, Entry, HistoryPage, HistoryQuery, Prompt, StartAgent, Turn,
    WaitTurn,
};
use ptyard_protocol::limits;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use crate::transport::{self, Endpoint};
use crate::{Error, Result, Socket};

/// How often in a row a followed history is opened again without success.
const RETRIES: u32 = 120;

#[derive(Clone)]
pub struct Agent(pub(crate) Endpoint);

impl Agent {
    /// 409 if it is running, unless `if_needed`.
    pub async fn start(&self, if_needed: bool) -> Result<AgentAnswer> {
        self.0.post("exec/agent/start", &StartAgent { if_needed }).await
    }

    pub async fn stop(&self) -> Result<AgentAnswer> {
        self.0.post("exec/agent/stop", &StartAgent::default()).await
    }

    pub async fn restart(&self) -> Result<AgentAnswer> {
        self.0.post("exec/agent/restart", &StartAgent::default()).await
    }

    /// Its stderr, and the lines of its stdout that were not JSON-RPC.
    pub async fn log(&self) -> Result<String> {
        self.0.text("log/agent").await
    }
}

#[derive(Clone)]
pub struct Conversation(pub(crate) Endpoint);

impl Conversation {
    pub async fn prompt(&self, request: &Prompt) -> Result<Turn> {
        self.0.post("exec/prompt", request).await
    }

    pub async fn wait(&self, request: &WaitTurn) -> Result<Turn> {
        self.0.post("exec/wait", request).await
    }

    pub async fn cancel(&self, request: &CancelTurn) -> Result<ConversationState> {
        self.0.post("exec/cancel", request).await
    }

    pub async fn decide(&self, request: &Decision) -> Result<ConversationState> {
        self.0.post("exec/permission", request).await
    }

    pub async fn status(&self) -> Result<ConversationState> {
        self.0.get("log/status", &()).await
    }

    pub async fn history(&self, after: u64, limit: Option<usize>) -> Result<HistoryPage> {
        self.0.get("log", &HistoryQuery { after: Some(after), limit, follow: false }).await
    }

    /// A connection on which the conversation is an ACP agent.
    pub async fn socket(&self) -> Result<Socket> {
        self.0.socket("attach", &(), None).await
    }

    async fn events(&self, after: u64) -> Result<impl Stream<Item = Option<Entry>> + Send + Unpin + use<>> {
        let response = self.0.open("log", &HistoryQuery { after: Some(after), limit: None, follow: true }).await?;
        let bytes = StreamReader::new(transport::pieces(response).map_err(std::io::Error::other));
        let lines = FramedRead::new(bytes, LinesCodec::new_with_max_length(4 * limits::ACP_MESSAGE));
        let lines = lines.take_while(|line| std::future::ready(line.is_ok()));
        Ok(lines.map(|line| serde_json::from_str(line.ok()?.strip_prefix("data: ")?).ok()))
    }

    /// Every entry after `after`, without end. It resumes by `seq` when the connection breaks, and ends at a lasting error.
    pub fn follow(&self, after: u64) -> impl Stream<Item = Result<Entry>> + Send + Unpin + use<> {
        Box::pin(futures::stream::try_unfold((self.clone(), after, None), |(this, after, mut events)| async move {
            let mut failures = 0;
            loop {
                if let Some(open) = &mut events {
                    match tokio::time::timeout(limits::PING_TIMEOUT, StreamExt::next(open)).await {
                        Ok(Some(Some(entry @ Entry { seq, .. }))) => return Ok(Some((entry, (this, seq, events)))),
                        Ok(Some(None)) => continue,
                        _ => tokio::time::sleep(Duration::from_millis(200)).await,
                    }
                }
                events = match this.events(after).await {
                    Ok(open) => Some(open),
                    Err(error) if error.is_transient() && failures < RETRIES => {
                        failures += 1;
                        tokio::time::sleep(Duration::from_secs(1)).await;
                        None
                    }
                    Err(error) => return Err::<_, Error>(error),
                };
            }
        }))
    }
}
