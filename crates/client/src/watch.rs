//! Following a namespace's objects as they change.
//!
//! A caller who may not watch a whole kind gets one watch for each object that is shared with them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::api::DynamicObject;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watch_object, watcher};
use kube::{Api, ResourceExt};
use ptyard_api::{AgentSession, Shell, Workspace};
use serde::Serialize;
use tokio::time::{Instant, sleep, timeout_at};

use crate::client::Client;
use crate::error::{Error, Result};
use crate::resources::{Object, Selection};

const RETRY_DELAY: Duration = Duration::from_secs(2);
/// How often a watch by name asks which names are shared. Kubernetes has no event for that.
const NAMES_INTERVAL: Duration = Duration::from_secs(3);
/// The most objects of one kind that are watched by name. Each takes a connection.
const WATCHES_BY_NAME: usize = 256;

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
        let watches = [
            KindWatch::new::<Workspace>(self, workspace, everywhere)?,
            KindWatch::new::<Shell>(self, workspace, everywhere)?,
            KindWatch::new::<AgentSession>(self, workspace, everywhere)?,
        ];
        Ok(futures::stream::select_all(watches.map(KindWatch::into_changes)).boxed())
    }

    /// Follows one kind. It never ends: trouble comes as an `Err`, and the watch goes on trying.
    pub fn watch_kind<K: Object>(&self, everywhere: bool) -> Result<BoxStream<'static, Result<Change>>> {
        Ok(KindWatch::new::<K>(self, None, everywhere)?.into_stream())
    }
}

type Events = BoxStream<'static, watcher::Result<Event<DynamicObject>>>;

/// The watch on one kind.
struct KindWatch {
    client: Client,
    selection: Selection,
    api: Api<DynamicObject>,
    state: State,
}

enum State {
    /// It lists again after this pause, so that a `Reset` tells that any trouble is over.
    Starting(Duration),
    Whole(Events),
    ByName(NamedWatches),
}

impl KindWatch {
    fn new<K: Object>(client: &Client, workspace: Option<&str>, everywhere: bool) -> Result<Self> {
        Ok(Self {
            client: client.clone(),
            selection: Selection::of::<K>(workspace, everywhere),
            api: client.untyped_api::<K>(everywhere)?,
            state: State::Starting(Duration::ZERO),
        })
    }

    fn into_changes(self) -> BoxStream<'static, Change> {
        let kind = self.selection.resource.kind.clone();
        let as_change = move |error: Error| Change::Error { kind: kind.clone(), message: error.to_string() };
        self.into_stream().map(move |change| change.unwrap_or_else(&as_change)).boxed()
    }

    fn into_stream(self) -> BoxStream<'static, Result<Change>> {
        let changes = futures::stream::unfold(self, |mut watch| async move {
            let change = watch.next_change().await;
            Some((change, watch))
        });
        changes.boxed()
    }

    async fn next_change(&mut self) -> Result<Change> {
        loop {
            match self.advance().await {
                Ok(Some(change)) => return Ok(change),
                Ok(None) => {}
                Err(error) => {
                    self.state = State::Starting(RETRY_DELAY);
                    return Err(error);
                }
            }
        }
    }

    async fn advance(&mut self) -> Result<Option<Change>> {
        let kind = self.selection.resource.kind.clone();

        match &mut self.state {
            State::Starting(pause) => {
                if !pause.is_zero() {
                    sleep(*pause).await;
                }
                let config = watcher::Config { field_selector: self.selection.field_selector(), ..Default::default() };
                self.state = State::Whole(watcher(self.api.clone(), config).modify(tidy).boxed());
                Ok(None)
            }
            State::Whole(events) => match next_of_whole(events, kind).await {
                Err(refusal) if refusal.code() == Some(403) => {
                    let Ok(Some(names)) = self.client.shared_names(&self.selection).await else { return Err(refusal) };
                    self.watch_by_name(names)
                }
                change => change.map(Some),
            },
            State::ByName(watches) => {
                // A deadline is not checked while there are changes, and a busy Shell must not put off a revocation.
                if Instant::now() < watches.names_due
                    && let Ok(change) = timeout_at(watches.names_due, watches.next_change(&self.selection)).await
                {
                    return change;
                }

                watches.names_due = Instant::now() + NAMES_INTERVAL;
                match self.client.shared_names(&self.selection).await? {
                    Some(names) if names == watches.names => Ok(None),
                    Some(names) => self.watch_by_name(names),
                    None => {
                        self.state = State::Starting(Duration::ZERO);
                        Ok(Some(Change::Reset { kind, objects: Vec::new() }))
                    }
                }
            }
        }
    }

    fn watch_by_name(&mut self, names: BTreeSet<String>) -> Result<Option<Change>> {
        let resource = &self.selection.resource;
        if names.len() > WATCHES_BY_NAME {
            let plural = &resource.plural;
            return Err(Error::NotReady(format!(
                "over {WATCHES_BY_NAME} {plural} are shared with you; to follow them all, you need the role ptyard-view"
            )));
        }

        let nothing = names.is_empty().then(|| Change::Reset { kind: resource.kind.clone(), objects: Vec::new() });
        self.state = State::ByName(NamedWatches::start(&self.api, names));
        Ok(nothing)
    }
}

async fn next_of_whole(events: &mut Events, kind: String) -> Result<Change> {
    let mut objects = Vec::new();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => objects.clear(),
            Ok(Event::InitApply(object)) => objects.push(object),
            Ok(Event::InitDone) => return Ok(Change::Reset { kind, objects }),
            Ok(Event::Apply(object)) => return Ok(Change::Applied { kind, object }),
            Ok(Event::Delete(object)) => return Ok(Change::Deleted { kind, object }),
            Err(error) => pause_or_fail(error).await?,
        }
    }
    Err(Error::transport("the watch has ended"))
}

/// A watch that has ended or expired is ordinary. If it cannot start again, that is reported.
async fn pause_or_fail(error: watcher::Error) -> Result<()> {
    if let watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error) = error {
        return Err(error.into());
    }
    sleep(RETRY_DELAY).await;
    Ok(())
}

/// One watch for each of some names, reported as if they were one.
struct NamedWatches {
    names: BTreeSet<String>,
    names_due: Instant,
    versions: BoxStream<'static, (String, watcher::Result<Option<DynamicObject>>)>,
    /// Has an entry for each name whose watch has answered.
    objects: BTreeMap<String, Option<DynamicObject>>,
}

impl NamedWatches {
    fn start(api: &Api<DynamicObject>, names: BTreeSet<String>) -> Self {
        let watch = |name: String| watch_object(api.clone(), &name).map(move |version| (name.clone(), version)).boxed();
        let versions = futures::stream::select_all(names.iter().cloned().map(watch)).boxed();

        Self { names, names_due: Instant::now() + NAMES_INTERVAL, versions, objects: BTreeMap::new() }
    }

    /// Safe to cancel.
    async fn next_change(&mut self, selection: &Selection) -> Result<Option<Change>> {
        let Some((name, version)) = self.versions.next().await else { return std::future::pending().await };

        let mut object = match version {
            Ok(object) => object.filter(|object| selection.includes(object)),
            Err(error) => return pause_or_fail(error).await.map(|()| None),
        };
        if let Some(object) = &mut object {
            tidy(object);
        }

        let previous = self.objects.insert(name, object.clone());
        if self.objects.len() < self.names.len() {
            return Ok(None);
        }

        let kind = selection.resource.kind.clone();
        let change = match (previous, object) {
            (Some(None), None) => return Ok(None),
            (Some(Some(object)), None) => Change::Deleted { kind, object },
            (Some(None), Some(object)) => Change::Applied { kind, object },
            (Some(Some(previous)), Some(object)) if previous.uid() == object.uid() => Change::Applied { kind, object },
            // The last watch has answered, or one that had to start over has found another object under its name.
            _ => Change::Reset { kind, objects: self.objects.values().flatten().cloned().collect() },
        };
        Ok(Some(change))
    }
}

fn tidy(object: &mut DynamicObject) {
    object.metadata.managed_fields = None;

    // A change then serializes to the same bytes whether or not the build has serde_json's `preserve_order`.
    object.data.sort_all_objects();
}
