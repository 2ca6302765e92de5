//! Answering an agent's requests for permission, with `agent approve` and `agent deny` or at `prompt`'s question.

use anyhow::{Context, Result, bail};
use ptyard_client::{Client, Conversation};
use ptyard_protocol::agent::{ConversationState, Decision, Permission};

use crate::args::DecisionArgs;
use crate::exit::Exit;
use crate::output::Format;
use crate::transcript;

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Approve,
    Deny,
}

impl Choice {
    /// From the answer to a `[y/N]` question.
    pub fn from_reply(line: &str) -> Self {
        match line.trim().to_lowercase().as_str() {
            "y" | "yes" => Self::Approve,
            _ => Self::Deny,
        }
    }

    fn past_tense(self) -> &'static str {
        match self {
            Self::Approve => "approved",
            Self::Deny => "denied",
        }
    }
}

pub async fn run(client: &Client, format: Format, args: DecisionArgs, choice: Choice) -> Result<Exit> {
    let target = &args.target;
    let conversation = client.conversation(&target.name);

    let mut pending = conversation.status().await?.pending_permissions;
    if let Some(id) = &args.id {
        pending.retain(|permission| permission.id == *id);
    }

    let permission = match pending.as_slice() {
        [only] => only,
        [] => {
            bail!(
                "no such permission request is pending in {target}; `ptyard agent history {target}` says who answered"
            )
        }
        several => {
            let requests: String = several.iter().map(transcript::permission_request).collect();
            bail!("several requests are pending; name one:\n{}", requests.trim_end())
        }
    };

    let state = decide(&conversation, permission, choice).await?;
    format.confirm(&state, format!("{} {} ({})", choice.past_tense(), permission.id, permission.kind))
}

pub async fn decide(conversation: &Conversation, permission: &Permission, choice: Choice) -> Result<ConversationState> {
    let option = permission
        .option(choice == Choice::Approve)
        .context("the agent offers no such answer; `ptyard agent cancel` ends the turn")?;

    let decision = Decision { id: permission.id.clone(), option_id: option.option_id.clone() };
    Ok(conversation.decide(&decision).await?)
}
