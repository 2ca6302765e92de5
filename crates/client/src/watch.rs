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

use crate::client::Client;
use crate::error::{Error, Result};

const RETRY_DELAY: Duration = Duration::from_secs(2);

/// Objects stay untyped, so that one which this release cannot decode hides no other.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Change {
    /// All objects of a kind: at first, and whenever the watch had to start over.
    Reset { kind: String, objects: Vec<DynamicObject> },
    /// An object was created or changed.
    Applied { kind: String, object: DynamicObject },
    /// An object has gone.
    Deleted { kind: String, object: DynamicObject },
    /// The watch goes on trying.
    Error { kind: String, message: String },
}

impl Client {
    /// It never ends. `workspace` narrows it to one workspace and what belongs to it, and `everywhere` widens it to all
    /// namespaces.
    pub fn watch(&self, workspace: Option<&str>, everywhere: bool) -> Result<BoxStream<'static, Change>> {
        let kube = self.kube()?;

        let watch_kind = |resource: ApiResource, workspace_field: &str| {
            let api = if everywhere {
                Api::all_with(kube.clone(), &resource)
            } else {
                Api::namespaced_with(kube.clone(), self.namespace(), &resource)
            };
            let field_selector = workspace.map(|name| format!("{workspace_field}={name}"));
            let config = watcher::Config { field_selector, ..watcher::Config::default() };
            KindWatch::new(resource.kind, api, config).into_stream()
        };

        let watches = [
            watch_kind(ApiResource::erase::<Workspace>(&()), "metadata.name"),
            watch_kind(ApiResource::erase::<Shell>(&()), "spec.workspace"),
            watch_kind(ApiResource::erase::<AgentSession>(&()), "spec.workspace"),
        ];
        Ok(futures::stream::select_all(watches).boxed())
    }
}

type Events = BoxStream<'static, watcher::Result<Event<DynamicObject>>>;

/// The watch on one kind.
struct KindWatch {
    kind: String,
    api: Api<DynamicObject>,
    config: watcher::Config,
    /// None after an error. It then lists again, so that a `Reset` tells that the trouble is over.
    events: Option<Events>,
}

impl KindWatch {
    fn new(kind: String, api: Api<DynamicObject>, config: watcher::Config) -> Self {
        let events = Some(start(&api, &config));
        Self { kind, api, config, events }
    }

    fn into_stream(self) -> BoxStream<'static, Change> {
        let changes = futures::stream::unfold(self, |mut watch| async move {
            let change = watch.next_change().await?;
            Some((change, watch))
        });
        changes.boxed()
    }

    async fn next_change(&mut self) -> Option<Change> {
        if self.events.is_none() {
            sleep(RETRY_DELAY).await;
        }
        let events = self.events.get_or_insert_with(|| start(&self.api, &self.config));

        let kind = self.kind.clone();
        let mut objects = Vec::new();
        loop {
            match events.next().await? {
                Ok(Event::Init) => objects.clear(),
                Ok(Event::InitApply(object)) => objects.push(object),
                Ok(Event::InitDone) => return Some(Change::Reset { kind, objects }),
                Ok(Event::Apply(object)) => return Some(Change::Applied { kind, object }),
                Ok(Event::Delete(object)) => return Some(Change::Deleted { kind, object }),
                Err(watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error)) => {
                    self.events = None;
                    return Some(Change::Error { kind, message: Error::from(error).to_string() });
                }
                // A watch that has ended or expired is ordinary. If it cannot start again, that is reported.
                Err(_) => sleep(RETRY_DELAY).await,
            }
        }
    }
}

fn start(api: &Api<DynamicObject>, config: &watcher::Config) -> Events {
    watcher(api.clone(), config.clone()).modify(tidy).boxed()
}

fn tidy(object: &mut DynamicObject) {
    object.metadata.managed_fields = None;

    // A change then serializes to the same bytes whether or not the build has serde_json's `preserve_order`.
    object.data.sort_all_objects();
}
