//! The session routes, written once.
//!
//! [`ROUTES`] has one [`Route`] for each [`Operation`]. The gateway parses and authorizes calls from it, and builds
//! its discovery and OpenAPI documents from it. The sidecar builds its router from it. The client and the gateway
//! spell a call's path with a [`Target`].
//!
//! ```text
//! client  ─▶ gateway   /apis/connect.ptyard.dev/v1alpha1/namespaces/{namespace}/shells/{name}/exec/run
//! gateway ─▶ sidecar   /v1/shells/{uid}/exec/run
//! ```
//!
//! A sidecar knows objects by UID, so a call never reaches another object of the same name.
//!
//! To add a route, add a variant to [`Operation`] and a row to [`ROUTES`]. The compiler then asks for its handler and
//! its description, and a test for its fields. Released routes never change.

mod fields;
mod kind;
mod operation;
mod rights;
mod route;
mod table;
mod target;

pub use kind::Kind;
pub use operation::Operation;
pub use rights::{Subresource, Verb};
pub use route::{Activity, Argument, Route, Style};
pub use table::ROUTES;
pub use target::{Target, console_path};
