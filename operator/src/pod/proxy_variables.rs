//! The variables that lead a brokered pod's programs to its sidecar's relay. They are in the pod's spec, so that
//! `kubectl exec` has them too.

use k8s_openapi::api::core::v1::EnvVar;
use ptyard_protocol::broker::{GIT_CONFIG_FILE, LOCAL_AUTHORITY};
use ptyard_protocol::layout;

const LOOPBACK: &str = "localhost,127.0.0.1,::1";

pub fn proxy_variables() -> Vec<EnvVar> {
    let proxy = format!("http://{LOCAL_AUTHORITY}");
    // The form in which `git -c` passes settings on. It leaves GIT_CONFIG_COUNT and every file to the user.
    let git = format!("'include.path={}/{GIT_CONFIG_FILE}'", layout::RUN);

    // Some programs read only one of the two cases.
    let variables = [
        ("HTTPS_PROXY", proxy.as_str()),
        ("https_proxy", &proxy),
        ("HTTP_PROXY", &proxy),
        ("http_proxy", &proxy),
        ("NO_PROXY", LOOPBACK),
        ("no_proxy", LOOPBACK),
        ("NODE_USE_ENV_PROXY", "1"),
        ("GIT_CONFIG_PARAMETERS", &git),
    ];
    variables.map(|(name, value)| EnvVar { name: name.into(), value: Some(value.into()), value_from: None }).into()
}
