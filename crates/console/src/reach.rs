//! Which of the API server's routes the page may call. The caller may be an administrator, and the page needs few.

use http::Method;
use percent_encoding::percent_decode_str;
use ptyard_protocol::{GROUP, VERSION};

#[derive(Debug, PartialEq)]
pub enum Reach {
    Namespace(String),
    /// A question about the caller's own rights.
    OwnRights,
}

/// Nothing if the page may not make this call. The path is decoded before it is split, as the API server does it.
pub fn reach_of(method: &Method, path: &str) -> Option<Reach> {
    let decoded = percent_decode_str(path).decode_utf8().ok()?;
    let segments: Vec<&str> = decoded.trim_end_matches('/').split('/').skip(1).collect();
    if segments.iter().any(|segment| ["", ".", ".."].contains(segment)) {
        return None;
    }

    let namespace = match segments.as_slice() {
        // A session route. The gateway knows which there are.
        ["apis", GROUP, VERSION, "namespaces", namespace, _resource, _name, _subresource, ..] => namespace,
        // A collection or one object, and not its status.
        ["apis", "ptyard.dev", "v1alpha1", "namespaces", namespace, rest @ ..] if matches!(rest.len(), 1 | 2) => {
            namespace
        }
        // For the list of retained volumes.
        ["api", "v1", "namespaces", namespace, "persistentvolumeclaims"] if method == Method::GET => namespace,
        ["apis", "authorization.k8s.io", "v1", "selfsubjectaccessreviews"] => return Some(Reach::OwnRights),
        _ => return None,
    };
    Some(Reach::Namespace(namespace.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const RESOURCES: &str = "/apis/ptyard.dev/v1alpha1/namespaces/n";
    const SESSIONS: &str = "/apis/connect.ptyard.dev/v1alpha1/namespaces/n";
    const CLAIMS: &str = "/api/v1/namespaces/n/persistentvolumeclaims";

    #[test]
    fn the_pages_routes_name_their_namespace() {
        let paths = [
            format!("{RESOURCES}/shells"),
            format!("{RESOURCES}/shells/a"),
            format!("{SESSIONS}/workspaces/a/proxy/files/"),
            CLAIMS.into(),
        ];

        for path in paths {
            assert_eq!(reach_of(&Method::GET, &path), Some(Reach::Namespace("n".into())), "{path}");
        }
    }

    #[test]
    fn the_page_may_ask_only_about_its_own_rights() {
        let reach = |resource| reach_of(&Method::POST, &format!("/apis/authorization.k8s.io/v1/{resource}"));

        assert_eq!(reach("selfsubjectaccessreviews"), Some(Reach::OwnRights));
        assert_eq!(reach("subjectaccessreviews"), None);
    }

    #[test]
    fn claims_can_only_be_listed() {
        assert_eq!(reach_of(&Method::POST, CLAIMS), None);
        assert_eq!(reach_of(&Method::DELETE, CLAIMS), None);
        assert_eq!(reach_of(&Method::GET, &format!("{CLAIMS}/a")), None);
    }

    #[test]
    fn no_path_leads_out_of_the_pages_routes() {
        let paths = [
            "/apis/apps/v1/namespaces/n/deployments".into(),
            "/api/v1/namespaces/n/secrets".into(),
            format!("{RESOURCES}/shells/a/status"),
            format!("{RESOURCES}/shells/a%2Fstatus"),
            format!("{SESSIONS}/shells/a/log/../../../../../../../../api/v1/secrets"),
            format!("{SESSIONS}/shells/a/log/%2e%2e%2f%2e%2e"),
        ];

        for path in paths {
            assert_eq!(reach_of(&Method::GET, &path), None, "{path}");
        }
    }
}
