//! The rights that a call needs. No I/O.

use ptyard_protocol::files::Root;
use ptyard_protocol::routes::{Kind, Subresource, Verb};

use crate::session_path::{ResourceRef, SessionPath};

/// One verb on one subresource of one object.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Right {
    pub resource: ResourceRef,
    pub verb: Verb,
}

impl Right {
    /// Running a program, or reaching a file outside `/workspace`, is as much as a shell gives. So it also takes the
    /// right to drive the workspace's default Shell, and no role that lacks that gains a power.
    pub fn needed(path: &SessionPath, root: Root) -> Vec<Self> {
        let mut rights: Vec<Self> = path.verbs.iter().map(|verb| Self::on(path, *verb)).collect();

        if path.route().runs_programs() || root != Root::Workspace {
            let resource = ResourceRef { kind: Kind::Shell, subresource: Subresource::Exec, ..path.resource.clone() };
            rights.push(Self { resource, verb: Verb::Create });
        }
        rights
    }

    /// What a route that shows or changes files also needs, once the name of its object's workspace is known.
    pub fn on_files(path: &SessionPath, workspace: &str) -> Vec<Self> {
        let resource = ResourceRef {
            namespace: path.resource.namespace.clone(),
            kind: Kind::Workspace,
            name: workspace.into(),
            subresource: Subresource::Proxy,
        };
        path.route().file_verbs().iter().map(|verb| Self { resource: resource.clone(), verb: *verb }).collect()
    }

    /// A verb on the call's own subresource.
    pub fn on(path: &SessionPath, verb: Verb) -> Self {
        Self { resource: path.resource.clone(), verb }
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::PREFIX;

    use super::*;

    fn needed(method: &str, route: &str, root: Root) -> String {
        let path = SessionPath::parse(&method.parse().unwrap(), &format!("{PREFIX}/namespaces/n/workspaces/a/{route}"));
        let describe = |Right { resource, verb }| {
            assert_eq!(resource.name, "a");
            format!("{verb} {}/{}", resource.kind.plural(), resource.subresource)
        };
        Right::needed(&path.unwrap(), root).into_iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn commands_and_other_roots_need_what_a_shell_needs() {
        let cases = [
            ("POST", "exec/agent/start", Root::Workspace, "create workspaces/exec"),
            ("POST", "exec/command", Root::Workspace, "create workspaces/exec, create shells/exec"),
            ("POST", "exec/command/cancel", Root::Workspace, "create workspaces/exec, create shells/exec"),
            ("GET", "exec/command", Root::Workspace, "get workspaces/exec, create workspaces/exec, create shells/exec"),
            ("POST", "proxy/files/x", Root::Workspace, "create workspaces/proxy"),
            ("POST", "proxy/files/x", Root::Home, "create workspaces/proxy, create shells/exec"),
            ("GET", "proxy/ticket", Root::Fs, "get workspaces/proxy, create workspaces/proxy, create shells/exec"),
        ];

        for (method, route, root, expected) in cases {
            assert_eq!(needed(method, route, root), expected, "for {method} {route} in {root:?}");
        }
    }
}
