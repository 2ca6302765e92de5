//! Where the session API sits among Kubernetes' API groups.

/// The API group of the session routes.
pub const GROUP: &str = "connect.ptyard.dev";
/// The version of the session routes.
pub const VERSION: &str = "v1alpha1";
/// What every session route starts with, through the API server and at the gateway endpoint.
pub const PREFIX: &str = "/apis/connect.ptyard.dev/v1alpha1";
/// The web console's files, after a namespace.
pub const CONSOLE_ROUTE: &str = "console/bundle";
