//! Following the workspaces, shells and agent sessions of a namespace as they change.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::Api;
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use ptyard_api::{AgentSession, Shell, Workspace};
use serde::Serialize;
use tokio::time::sleep;

use crate::{Client, Error, Result};

const RETRY: Duration = Duration::from_secs(2);

/// Objects stay untyped, so that one which this release cannot decode hides no other.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Change {
    /// All objects of a kind: at first, and whenever the watch had to start over.
    Reset {
        kind: String,
        objects: Vec<DynamicObject>,
    },
    Applied {
        kind: String,
        object: DynamicObject,
    },
    Deleted {
        kind: String,
        object: DynamicObject,
    },
    /// The watch goes on trying.
    Error {
        kind: String,
        message: String,
    },
}

impl Client {
    /// It never ends. `workspace` narrows it to one workspace and what belongs to it.
    pub fn watch(&self, workspace: Option<&str>, everywhere: bool) -> Result<BoxStream<'static, Change>> {
        let kube = self.kube()?;
        let kinds = [
            (ApiResource::erase::<Workspace>(&()), "metadata.name"),
            (ApiResource::erase::<Shell>(&()), "spec.workspace"),
            (ApiResource::erase::<AgentSession>(&()), "spec.workspace"),
        ];
        let watches = kinds.map(|(resource, field)| {
            let api = if everywhere {
                Api::all_with(kube.clone(), &resource)
            } else {
                Api::namespaced_with(kube.clone(), self.namespace(), &resource)
            };
            let field_selector = workspace.map(|name| format!("{field}={name}"));
            changes(api, watcher::Config { field_selector, ..watcher::Config::default() }, resource.kind)
        });
        Ok(futures::stream::select_all(watches).boxed())
    }
}

/// After an error it lists again, so that a `Reset` tells that the trouble is over.
fn changes(api: Api<DynamicObject>, config: watcher::Config, kind: String) -> BoxStream<'static, Change> {
    let start =
        move |()| watcher(api.clone(), config.clone()).modify(|object| object.metadata.managed_fields = None).boxed();
    futures::stream::unfold((start(()), start, kind), |(mut events, start, kind)| async move {
        let mut objects = Vec::new();
        let change = loop {
            let kind = kind.clone();
            match events.next().await? {
                Ok(Event::Init) => objects.clear(),
                Ok(Event::InitApply(object)) => objects.push(object),
                Ok(Event::InitDone) => break Change::Reset { kind, objects },
                Ok(Event::Apply(object)) => break Change::Applied { kind, object },
                Ok(Event::Delete(object)) => break Change::Deleted { kind, object },
                Err(watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error)) => {
                    events = futures::stream::once(sleep(RETRY)).flat_map(start.clone()).boxed();
                    break Change::Error { kind, message: Error::from(error).to_string() };
                }
                // A watch that has ended or expired is ordinary. If it cannot start again, that is reported.
                Err(_) => sleep(RETRY).await,
            }
        };
        Some((change, (events, start, kind)))
    })
    .boxed()
}
