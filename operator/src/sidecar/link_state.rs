//! What a plan knows of a link.

use std::time::Instant;

use super::sidecar_state::SidecarState;

#[derive(Debug, Clone)]
pub struct Outage {
    pub since: Instant,
    pub cause: String,
}

#[derive(Debug, Clone)]
pub struct LinkState {
    /// Kept when the link breaks, since its last reports may be about sessions that have ended.
    pub sidecar: Option<SidecarState>,
    /// Set while there is no connection, also before the first.
    pub outage: Option<Outage>,
}

impl LinkState {
    /// The sidecar that is on the link now.
    pub fn connected(&self) -> Option<&SidecarState> {
        if self.outage.is_some() { None } else { self.sidecar.as_ref() }
    }
}
