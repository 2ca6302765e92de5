//! Finds out whether the archive's copy of a record holds something that a running pod lacks, as after a new volume.
//!
//! The archive is read first, so that a pod which only got further in the meantime lacks nothing.

use futures::{Stream, TryStreamExt, stream};
use ptyard_client::{Client, Conversation, Result, Sourced};
use ptyard_protocol::agent::{Entry, Event};

use super::index;

/// A record that the archive keeps across pods and volumes.
#[derive(Clone, Copy)]
pub enum Comparison<'a> {
    History(&'a Conversation),
    SetupLog { client: &'a Client, workspace: &'a str },
    AgentLog { client: &'a Client, workspace: &'a str },
}

impl Comparison<'_> {
    /// False with no pod, since the ordinary read then gives the archive's copy.
    pub async fn archive_has_more(self) -> Result<bool> {
        match self {
            Self::History(conversation) => {
                let archived = conversation.clone().archived().pages(0);
                has_more_entries(archived, conversation.pages(0)).await
            }
            Self::SetupLog { client, workspace } => {
                has_more_text(client.archived_setup_log(workspace), client.setup_log_sourced(workspace)).await
            }
            Self::AgentLog { client, workspace } => {
                let agent = client.agent(workspace);
                let archived = agent.clone().archived();
                has_more_text(archived.log_sourced(), agent.log_sourced()).await
            }
        }
    }
}

fn unless_absent<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if index::is_not_found(&error) || index::is_not_archived(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

async fn has_more_text(
    archived: impl Future<Output = Result<Sourced<String>>>,
    own: impl Future<Output = Result<Sourced<String>>>,
) -> Result<bool> {
    let Some(archived) = unless_absent(archived.await)? else { return Ok(false) };
    let own = unless_absent(own.await)?.unwrap_or_default();

    Ok(own.archived.is_none() && !own.value.contains(&archived.value))
}

/// Holds one page of each at a time.
async fn has_more_entries(
    mut archived: impl Stream<Item = Result<Sourced<Vec<Entry>>>> + Unpin,
    mut own: impl Stream<Item = Result<Sourced<Vec<Entry>>>> + Unpin,
) -> Result<bool> {
    let Some(first_archived) = unless_absent(archived.try_next().await)?.flatten() else { return Ok(false) };
    let Some(first_own) = unless_absent(own.try_next().await)?.flatten() else {
        return Ok(!first_archived.value.is_empty());
    };
    if first_own.archived.is_some() {
        return Ok(false);
    }

    let mut archived = entries(first_archived, archived);
    let mut own = entries(first_own, own);
    while let Some(entry) = archived.try_next().await? {
        // The archive writes notices of its own, for what it missed.
        if matches!(entry.event, Event::Notice { .. }) {
            continue;
        }

        let counterpart = loop {
            match own.try_next().await? {
                Some(earlier) if earlier.seq < entry.seq => {}
                other => break other,
            }
        };
        if counterpart != Some(entry) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn entries(
    first: Sourced<Vec<Entry>>,
    rest: impl Stream<Item = Result<Sourced<Vec<Entry>>>> + Unpin,
) -> impl Stream<Item = Result<Entry>> + Unpin {
    let pages = futures::StreamExt::chain(stream::iter([Ok(first)]), rest);
    pages.map_ok(|page| stream::iter(page.value.into_iter().map(Ok))).try_flatten()
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use ptyard_protocol::ApiError;

    use super::*;

    /// A page for each word. `3:c` is the entry 3, which starts the turn `c`, and `3:!` is a notice.
    fn pages(words: &str) -> impl Stream<Item = Result<Sourced<Vec<Entry>>>> + Unpin {
        stream::iter(words.split_whitespace().map(|word| {
            let (seq, name) = word.split_once(':').unwrap();
            let event = match name {
                "!" => Event::Notice { text: "lost".into() },
                turn => Event::TurnStarted { turn: turn.into() },
            };
            Ok(Sourced::<()>::default().with(vec![Entry { seq: seq.parse().unwrap(), at_ms: 0, event }]))
        }))
    }

    #[tokio::test]
    async fn the_archive_has_more_if_the_pod_lacks_one_of_its_entries() {
        let cases = [
            ("the same", "1:a 2:b", "1:a 2:b", false),
            ("the pod is ahead", "1:a", "1:a 2:b", false),
            ("the archive missed some", "1:! 3:c", "1:a 2:b 3:c", false),
            ("nothing is archived", "", "1:a", false),
            ("a new volume", "1:a", "", true),
            ("it started over", "1:a 2:! 3:x", "1:x 2:y 3:z", true),
            ("the pod dropped its start", "1:a 2:b", "2:b", true),
            ("the pod lost its end", "1:a 2:b", "1:a", true),
        ];

        for (case, archived, own, expected) in cases {
            assert_eq!(has_more_entries(pages(archived), pages(own)).await.unwrap(), expected, "{case}");
        }
    }

    #[tokio::test]
    async fn the_archive_has_more_if_it_has_an_earlier_pods_log() {
        let text = |text: &str| ready(Ok(Sourced::<()>::default().with(text.to_owned())));

        assert!(has_more_text(text("old new"), text("new")).await.unwrap());
        assert!(!has_more_text(text("new"), text("new newer")).await.unwrap());
        assert!(!has_more_text(ready(Err(ApiError::not_found("no archive").into())), text("new")).await.unwrap());
    }
}
