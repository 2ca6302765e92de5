//! From what was observed to what should be done. No client, no clock and no chance: it is all in `Observed`.
//!
//! `decide` puts the plan together from these parts:
//!
//! | File | Decides |
//! | --- | --- |
//! | `lifecycle` | Whether the workspace should have a pod, and when it was last used |
//! | `pod_plan` | Whether the pod that it has stays or goes |
//! | `start`, `warm` | The next step towards a pod, new or from a pool |
//! | `readiness` | Why a pod cannot take work yet |
//! | `volume` | Which claim a new pod gets, and each claim's owner, size and end |
//! | `sharing` | Which of two workspaces gets a claim that both name |
//! | `volume_notices` | What is amiss with the volume |
//! | `archiving`, `inventory`, `archived` | When to pull records and how long a pod waits for that; what to pull; the condition |
//! | `expiry` | How long an expired workspace's volume waits for the archive, and the pod that collects from it |
//! | `protection` | Whether work holds back the pod's eviction |
//! | `brokering` | What status says of the broker, of egress and of spending |
//! | `settings` | What the sidecar is told, and whether its setup is done |
//! | `view`, `child_updates` | What Shells and AgentSessions see, and the writes and orders for each |
//! | `housekeeping` | The default Shell, Shells past their TTL, and the work of deleted children |
//! | `sleep` | When to ask the sidecar to sleep |
//! | `draft` | The status, as far as it can be known before the plan is applied |

mod archived;
mod archiving;
mod blocker;
mod brokering;
mod child_updates;
mod decide;
mod draft;
mod expiry;
mod housekeeping;
mod inventory;
mod lifecycle;
mod pod_plan;
mod protection;
mod readiness;
mod settings;
mod sharing;
mod sleep;
mod start;
#[cfg(test)]
mod tests;
mod view;
mod volume;
mod volume_notices;
mod warm;

pub use decide::{decide, plan_orphans};
pub use protection::drop_protection;
