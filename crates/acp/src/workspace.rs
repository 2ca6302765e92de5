//! What the bridge needs to know of the workspace around it.

use std::sync::Arc;

use ptyard_protocol::link::Settings;

#[derive(Clone, Default)]
pub struct Workspace {
    pub settings: Arc<Settings>,
    /// Turns wait for the setup.
    pub is_set_up: bool,
    /// No agent is started in a pod that is stopping.
    pub is_stopping: bool,
}
