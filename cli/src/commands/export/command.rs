//! Goes through a workspace's objects, and saves each record. One that fails stops no other.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use kube::api::ListParams;
use kube::core::DeserializeGuard;
use kube::{Api, ResourceExt};
use ptyard_api::{AgentSession, Shell, Workspace};
use ptyard_client::{Client, Error, Object};
use serde_json::json;

use super::folder::{Existing, Folder};
use super::index::{self, File, Index, Saved, State};
use super::records::{self, Record, Session};
use crate::args::ExportArgs;
use crate::exit::Exit;
use crate::output::{Format, note};

const SHELLS: &str = "shells";
const CONVERSATIONS: &str = "conversations";

/// How often a record is asked for again when the gateway says that this user calls too fast, and how soon.
const THROTTLED_RETRIES: u32 = 10;
const THROTTLED_PAUSE: Duration = Duration::from_secs(1);
/// After this many records in a row got no answer, the rest are not asked for. Each could take minutes to fail.
const UNANSWERED_LIMIT: u32 = 8;

pub async fn run(client: &Client, format: Format, args: ExportArgs) -> Result<Exit> {
    let workspace = client.api::<Workspace>()?.get(&args.workspace).await.map_err(Error::from)?;

    let root = args.folder.unwrap_or_else(|| PathBuf::from(format!("{}-records", args.workspace)));
    let folder = Folder::open(&root, if args.force { Existing::Replace } else { Existing::Keep })?;
    // The index is written last, so a folder without one is an export that was cut short.
    folder.remove(index::FILE_NAME)?;

    let index = Index {
        version: index::VERSION,
        namespace: client.namespace().into(),
        workspace: args.workspace,
        uid: workspace.uid().unwrap_or_default(),
        exported_at: jiff::Timestamp::now(),
        files: Vec::new(),
    };
    let mut export = Export { client, folder, index, last_warning: None, unanswered: 0 };
    export.save_all(&workspace).await;
    let Export { folder, index, .. } = export;

    let mut file = folder.create(&[index::FILE_NAME])?;
    file.write(records::pretty(json!(index)))?;
    file.finish()?;

    let saved = index.count(State::Saved) + index.count(State::Partial);
    format.confirm(&index, format!("wrote {saved} files and {} to {}", index::FILE_NAME, root.display()))?;

    match index.count(State::Failed) {
        0 => Ok(Exit::SUCCESS),
        failed => bail!("{failed} records could not be exported; {} lists them", index::FILE_NAME),
    }
}

struct Export<'a> {
    client: &'a Client,
    folder: Folder,
    index: Index,
    /// Every record of a copy that is behind comes with the same warning.
    last_warning: Option<String>,
    /// How many records in a row got no answer.
    unanswered: u32,
}

impl Export<'_> {
    async fn save_all(&mut self, object: &Workspace) {
        let client = self.client;
        let workspace = &object.name_any();
        self.save(&["workspace.json"], Record::status_of(object)).await;

        for shell in self.list::<Shell>(SHELLS).await {
            self.save_shell(&shell).await;
        }
        for session in self.list::<AgentSession>(CONVERSATIONS).await {
            self.save_conversation(&session).await;
        }

        self.save(&["setup.log"], Record::SetupLog { client, workspace }).await;
        self.save(&["agent.log"], Record::AgentLog { client, workspace }).await;
    }

    async fn save_shell(&mut self, object: &Shell) {
        let name = &object.name_any();
        self.save(&[SHELLS, name, "shell.json"], Record::status_of(object)).await;

        let Some(status) = &object.status else { return };
        let shell = &self.client.shell(name).with_uid(object.uid());
        let earlier_ids = status.previous.iter().map(|previous| &previous.session_id);

        for id in status.session_id.iter().chain(earlier_ids) {
            let session = Session { shell, id };
            self.save(&[SHELLS, name, id, "output.txt"], Record::Text(session)).await;
            self.save(&[SHELLS, name, id, "output.raw"], Record::Raw(session)).await;
            self.save(&[SHELLS, name, id, "screen.txt"], Record::Screen(session)).await;

            // A Shell that does not record now may have done so before.
            let path = [SHELLS, name, id, "recording.cast"];
            let result = self.write(&path, &Record::Recording(session)).await;
            if object.spec.record == Some(true) || !result.as_ref().is_err_and(index::is_absence) {
                self.report(&path, &result);
            }
        }
    }

    async fn save_conversation(&mut self, object: &AgentSession) {
        let name = &object.name_any();
        self.save(&[CONVERSATIONS, name, "agentsession.json"], Record::status_of(object)).await;

        let conversation = &self.client.conversation(name).with_uid(object.uid());
        self.save(&[CONVERSATIONS, name, "status.json"], Record::Status(conversation)).await;
        self.save(&[CONVERSATIONS, name, "history.ndjson"], Record::Entries(conversation)).await;
        self.save(&[CONVERSATIONS, name, "history.txt"], Record::Transcript(conversation)).await;
    }

    /// The workspace's objects of one kind. What cannot be read is reported under `folder`.
    async fn list<K: Object>(&mut self, folder: &str) -> Vec<K> {
        let listed = match list_children::<K>(self.client, &self.index.workspace).await {
            Ok(listed) => listed,
            Err(error) => {
                self.report(&[folder], &Err(anyhow!("cannot list them: {error}")));
                return Vec::new();
            }
        };

        let mut objects = Vec::new();
        for DeserializeGuard(decoded) in listed {
            match decoded {
                Ok(object) => objects.push(object),
                Err(invalid) => {
                    let name = invalid.metadata.name.as_deref().unwrap_or_default();
                    self.report(&[folder, name], &Err(anyhow!("cannot read the object: {invalid}")));
                }
            }
        }
        objects
    }

    async fn save(&mut self, path: &[&str], record: Record<'_>) {
        let result = self.write(path, &record).await;
        self.report(path, &result);
    }

    async fn write(&mut self, path: &[&str], record: &Record<'_>) -> Result<Saved> {
        let is_remote = !matches!(record, Record::Json(_));
        if is_remote && self.unanswered >= UNANSWERED_LIMIT {
            bail!("not asked for, since {UNANSWERED_LIMIT} records in a row got no answer");
        }

        let mut result = write_once(&self.folder, path, record).await;
        for _ in 0..THROTTLED_RETRIES {
            if code_of(&result) != Some(429) {
                break;
            }
            tokio::time::sleep(THROTTLED_PAUSE).await;
            result = write_once(&self.folder, path, record).await;
        }

        if is_remote {
            self.unanswered = if is_unanswered(&result) { self.unanswered + 1 } else { 0 };
        }
        result
    }

    fn report(&mut self, path: &[&str], result: &Result<Saved>) {
        let file = File::new(path.join("/"), result);

        if let Some(warning) = &file.warning
            && file.warning != self.last_warning
        {
            note(format!("[{warning}]"));
            self.last_warning.clone_from(&file.warning);
        }
        if let Some(cause) = &file.cause {
            let state = format!("{:?}", file.state).to_lowercase();
            note(format!("{state}: {}: {cause}", file.path));
        }
        self.index.files.push(file);
    }
}

async fn list_children<K: Object>(client: &Client, workspace: &str) -> Result<Vec<DeserializeGuard<K>>, Error> {
    let api: Api<DeserializeGuard<K>> = Api::namespaced(client.kube()?, client.namespace());
    let children = ListParams::default().fields(&format!("spec.workspace={workspace}"));
    Ok(api.list(&children).await?.items)
}

async fn write_once(folder: &Folder, path: &[&str], record: &Record<'_>) -> Result<Saved> {
    let mut file = folder.create(path)?;
    let saved = record.copy_to(&mut file).await?;
    file.finish()?;
    Ok(saved)
}

fn client_error(result: &Result<Saved>) -> Option<&Error> {
    result.as_ref().err()?.downcast_ref()
}

fn code_of(result: &Result<Saved>) -> Option<u16> {
    client_error(result)?.code()
}

/// A 500 is an answer, about one record that is damaged.
fn is_unanswered(result: &Result<Saved>) -> bool {
    client_error(result).is_some_and(|error| error.is_transient() && error.code() != Some(500))
}
