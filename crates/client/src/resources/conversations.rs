//! Creating an AgentSession on first use.

use ptyard_api::{AgentSession, AgentSessionSpec};

use crate::client::Client;
use crate::conversation::Conversation;
use crate::error::Result;
use crate::target::Target;

impl Client {
    /// The target's conversation, created if it is missing. A client with no kubeconfig can only use one that exists.
    pub async fn ensure_conversation(&self, target: &Target, working_dir: Option<String>) -> Result<Conversation> {
        if let Ok(sessions) = self.api::<AgentSession>()
            && sessions.get_opt(&target.name).await?.is_none()
        {
            self.require_workspace(&target.workspace).await?;

            let spec = AgentSessionSpec { workspace: target.workspace.clone(), working_dir, prompt: None };
            self.create_if_missing(&AgentSession::new(&target.name, spec)).await?;
        }
        Ok(self.conversation(&target.name))
    }
}
