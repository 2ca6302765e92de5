//! Runs that are over, as the ledger has them.

use ptyard_protocol::ApiError;
use ptyard_protocol::records::FinishedRun;

use crate::shell::Shell;

pub async fn finished_runs(_shell: &Shell) -> Result<Vec<FinishedRun>, ApiError> {
    Ok(Vec::new())
}
