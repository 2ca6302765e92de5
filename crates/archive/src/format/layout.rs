//! Where each record is. Every key is made here, from checked segments, so none can leave its workspace's folder.
//!
//! ```text
//! v1/{cluster}/{namespace}/{workspace UID}/workspace.json
//!                                          logs/{setup,agent}.json
//!                                          shells/{UID}/index.json
//!                                          shells/{UID}/{session id}/{SHA-256}
//!                                          agentsessions/{UID}/index.json
//!                                          agentsessions/{UID}/history-{first seq}.ndjson
//!                                          agentsessions/{UID}/checkpoints/{index.json,SHA-256}
//!                                          task/{index.json,SHA-256}
//! ```

use object_store::path::Path;
use ptyard_cluster::archive::wire::segment;
use ptyard_cluster::archive::{Error, WorkspaceKey};
use ptyard_protocol::routes::Kind;

use super::blob::Blob;
use super::log::LogKind;

pub fn cluster_folder(cluster: &str) -> Result<Path, Error> {
    Ok(Path::from_iter(["v1", segment(cluster)?]))
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct WorkspaceFolder(Path);

/// The folder of a Shell or an AgentSession.
#[derive(Debug, Clone)]
pub struct ObjectFolder {
    path: Path,
    pub kind: Kind,
    pub uid: String,
}

/// A folder with an index, and the blobs that it names.
#[derive(Debug, Clone)]
pub struct ContentFolder(Path);

impl WorkspaceFolder {
    pub fn new(cluster: &str, key: &WorkspaceKey) -> Result<Self, Error> {
        Ok(Self(cluster_folder(cluster)?.join(segment(&key.namespace)?).join(segment(&key.uid)?)))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn manifest(&self) -> Path {
        self.0.clone().join("workspace.json")
    }

    pub fn log(&self, kind: LogKind) -> Path {
        self.0.clone().join("logs").join(format!("{}.json", kind.name()))
    }

    pub fn task(&self) -> ContentFolder {
        ContentFolder(self.0.clone().join("task"))
    }

    pub fn object(&self, kind: Kind, uid: &str) -> Result<ObjectFolder, Error> {
        let path = self.0.clone().join(kind.plural()).join(segment(uid)?);
        Ok(ObjectFolder { path, kind, uid: uid.into() })
    }
}

impl ObjectFolder {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn index(&self) -> Path {
        self.path.clone().join("index.json")
    }

    pub fn session(&self, session_id: &str) -> Result<Path, Error> {
        Ok(self.path.clone().join(segment(session_id)?))
    }

    pub fn blob(&self, session_id: &str, blob: &Blob) -> Result<Path, Error> {
        Ok(self.session(session_id)?.join(blob_name(blob)?))
    }

    pub fn history(&self, first_seq: u64) -> Path {
        self.path.clone().join(format!("history-{first_seq:016}.ndjson"))
    }

    pub fn checkpoints(&self) -> ContentFolder {
        ContentFolder(self.path.clone().join("checkpoints"))
    }
}

impl ContentFolder {
    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn index(&self) -> Path {
        self.0.clone().join("index.json")
    }

    pub fn blob(&self, blob: &Blob) -> Result<Path, Error> {
        Ok(self.0.clone().join(blob_name(blob)?))
    }
}

fn blob_name(blob: &Blob) -> Result<&str, Error> {
    if blob.sha256.len() != 64 || !blob.sha256.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Error::Refused("a blob's name must be its SHA-256".into()));
    }
    Ok(&blob.sha256)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(cluster: &str, namespace: &str, uid: &str) -> Result<WorkspaceFolder, Error> {
        WorkspaceFolder::new(cluster, &WorkspaceKey { namespace: namespace.into(), uid: uid.into() })
    }

    #[test]
    fn no_part_of_a_key_can_name_another_folder() {
        let workspace = folder("c", "n", "w").unwrap();
        let shell = workspace.object(Kind::Shell, "s").unwrap();
        assert_eq!(shell.index().as_ref(), "v1/c/n/w/shells/s/index.json");

        for bad in ["", "..", "../other", "index.json"] {
            assert!(folder(bad, "n", "w").is_err());
            assert!(folder("c", bad, "w").is_err());
            assert!(folder("c", "n", bad).is_err());
            assert!(workspace.object(Kind::Shell, bad).is_err());
            assert!(shell.session(bad).is_err());
            assert!(shell.blob("s", &Blob { sha256: bad.into(), bytes: 0 }).is_err());
        }
    }
}
