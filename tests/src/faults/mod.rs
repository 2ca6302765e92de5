//! Faults in pods, and looks behind the scenes of the local cluster. All of it needs root on the cluster's one node.

mod audit;
mod capture;
mod container;
mod cut;
mod disk;
mod eviction;
mod footprint;
mod operators;

pub use audit::{operator_writes, operator_writes_since};
pub use capture::{Capture, in_network_of};
pub use container::{kill, path_in};
pub use cut::{Cut, cut_link, isolate, mend_link};
pub use disk::{Disk, Freeze};
pub use eviction::{Eviction, evict, rehearse_eviction};
pub use footprint::{Footprint, footprint, status_field};
pub use operators::{metrics, operators};
