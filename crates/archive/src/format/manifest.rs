//! `workspace.json`: the names behind a workspace's UIDs, by which the sweeper looks them up.

use ptyard_cluster::archive::{Error, ObjectRef};
use serde::{Deserialize, Serialize};

use super::document::Document;

/// The most Shells and AgentSessions, counting deleted ones that have not been swept yet.
const OBJECTS: usize = 4096;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub name: String,
    /// Whether the records were removed after `archive.retention`, and none has come since.
    pub removed: bool,
    /// An object is listed here before anything of it is written, and until all of it is deleted.
    pub objects: Vec<ObjectRef>,
}

impl Document for Manifest {}

impl Manifest {
    pub fn object(&self, uid: &str) -> Option<&ObjectRef> {
        self.objects.iter().find(|object| object.uid == uid)
    }

    /// Adds the objects that are new.
    pub fn register(&mut self, name: String, objects: Vec<ObjectRef>) -> Result<(), Error> {
        self.name = name;
        self.removed = false;

        for object in objects {
            if self.object(&object.uid).is_none() {
                self.objects.push(object);
            }
        }
        if self.objects.len() > OBJECTS {
            return Err(Error::OverLimit(format!("it may have records of {OBJECTS} Shells and AgentSessions")));
        }
        Ok(())
    }
}
