//! A session path, parsed once. What is authorized and what is forwarded both come from the result.

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use ptyard_protocol::ApiError;
use serde::{Deserialize, Serialize};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
/// How the refusal of a method begins. The allowed ones follow.
pub const TAKES: &str = "this route takes ";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Workspace,
    Shell,
    AgentSession,
}

impl Kind {
    pub fn plural(self) -> &'static str {
        match self {
            Self::Workspace => "workspaces",
            Self::Shell => "shells",
            Self::AgentSession => "agentsessions",
        }
    }
}

/// What RBAC rules name.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Object {
    pub namespace: String,
    pub kind: Kind,
    pub name: String,
    pub subresource: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Json,
    Socket,
    /// A body of any size.
    File,
    /// The gateway answers this itself.
    Ticket,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Route {
    pub object: Object,
    /// All of these are needed.
    pub verbs: Vec<&'static str>,
    pub style: Style,
    /// The subresource and what follows it, percent-encoded.
    pub tail: String,
}

/// The shape of a route, after `{resource}/{name}/`.
#[derive(Debug)]
pub struct Pattern {
    pub kind: Kind,
    pub tail: &'static str,
    pub methods: &'static [&'static str],
    pub style: Style,
}

/// Every session route. The parser and the OpenAPI document both come from this.
pub const PATTERNS: [Pattern; 30] = {
    use Kind::{AgentSession, Shell, Workspace};
    const fn get(kind: Kind, tail: &'static str, style: Style) -> Pattern {
        Pattern { kind, tail, methods: &["GET"], style }
    }
    const fn post(kind: Kind, tail: &'static str) -> Pattern {
        Pattern { kind, tail, methods: &["POST"], style: Style::Json }
    }
    [
        get(Shell, "attach", Style::Socket),
        get(Shell, "attach/ticket", Style::Ticket),
        get(Shell, "log", Style::Json),
        get(Shell, "log/screen", Style::Json),
        get(Shell, "log/cast", Style::Json),
        get(Shell, "log/watch", Style::Socket),
        get(Shell, "log/ticket", Style::Ticket),
        post(Shell, "exec/run"),
        post(Shell, "exec/send"),
        post(Shell, "exec/step"),
        post(Shell, "exec/wait"),
        post(Shell, "exec/cancel"),
        post(Shell, "exec/stop"),
        post(Shell, "exec/resize"),
        get(AgentSession, "attach", Style::Socket),
        get(AgentSession, "attach/ticket", Style::Ticket),
        get(AgentSession, "log", Style::Json),
        get(AgentSession, "log/status", Style::Json),
        get(AgentSession, "log/ticket", Style::Ticket),
        post(AgentSession, "exec/prompt"),
        post(AgentSession, "exec/wait"),
        post(AgentSession, "exec/cancel"),
        post(AgentSession, "exec/permission"),
        post(Workspace, "exec/agent/start"),
        post(Workspace, "exec/agent/stop"),
        post(Workspace, "exec/agent/restart"),
        get(Workspace, "log/agent", Style::Json),
        get(Workspace, "log/setup", Style::Json),
        get(Workspace, "proxy/ports/{port}", Style::Socket),
        Pattern {
            kind: Workspace,
            tail: "proxy/files/{path}",
            methods: &["GET", "HEAD", "PUT", "POST", "DELETE"],
            style: Style::File,
        },
    ]
};

impl Pattern {
    pub fn subresource(&self) -> &'static str {
        self.tail.split('/').next().unwrap_or_default()
    }

    /// The RBAC verbs that a method needs, all of them.
    pub fn verbs(&self, method: &str) -> Vec<&'static str> {
        let mut verbs = vec![match method {
            "POST" => "create",
            "PUT" => "update",
            "DELETE" => "delete",
            _ => "get",
        }];
        // An upgrade is a GET, and a role that may `get` everything must not be able to type, or to read files.
        if self.subresource() != "log" && verbs != ["create"] {
            verbs.push("create");
        }
        verbs
    }

    fn fits(&self, tail: &[&str]) -> bool {
        let mut given = tail.iter();
        let fits = self.tail.split('/').all(|part| match part {
            "{path}" => (given.by_ref().last(), true).1,
            "{port}" => given.next().is_some(),
            fixed => given.next() == Some(&fixed),
        });
        fits && given.next().is_none()
    }
}

impl Route {
    /// Whether the route only looks. Such a call never wakes a workspace or counts as use.
    pub fn is_passive(&self) -> bool {
        self.object.subresource == "log" || self.style == Style::Ticket
    }

    /// `path` is what follows the API's prefix.
    pub fn parse(method: &Method, path: &str) -> Result<Self, ApiError> {
        // Decoded before it is split, as the API server does, so that both doors see the same route.
        let decoded =
            percent_decode_str(path).decode_utf8().map_err(|_| ApiError::bad_request("the path is not UTF-8"))?;
        // A directory may be written with a slash at its end.
        let trimmed = decoded.strip_suffix('/').filter(|_| decoded.contains("/proxy/files/")).unwrap_or(&decoded);
        let segments: Vec<&str> = trimmed.split('/').skip(1).collect();
        if segments.iter().any(|segment| ["", ".", ".."].contains(segment) || segment.contains('\0')) {
            return Err(ApiError::bad_request("a path segment must not be empty, '.' or '..', or hold a NUL"));
        }
        let unknown = || ApiError::not_found(format!("there is no session route {path:?}"));
        let ["namespaces", namespace, resource, name, tail @ ..] = &segments[..] else { return Err(unknown()) };
        let pattern = PATTERNS.iter().find(|it| it.kind.plural() == *resource && it.fits(tail)).ok_or_else(unknown)?;
        if !pattern.methods.contains(&method.as_str()) {
            return Err(ApiError::method_not_allowed(format!("{TAKES}{}", pattern.methods.join(", "))));
        }
        if let Some(bad) = [namespace, name].into_iter().find(|name| !is_name(name)) {
            return Err(ApiError::bad_request(format!("{bad:?} is not a valid name")));
        }
        if let ["proxy", "ports", port] = tail
            && !port.parse::<u16>().is_ok_and(|number| number > 0 && number.to_string() == *port)
        {
            return Err(ApiError::bad_request(format!("{port:?} is not a port from 1 to 65535")));
        }
        let (namespace, name, subresource) = (namespace.to_string(), name.to_string(), pattern.subresource().into());
        let tail: Vec<_> = tail.iter().map(|segment| utf8_percent_encode(segment, ESCAPED).to_string()).collect();
        Ok(Self {
            object: Object { namespace, kind: pattern.kind, name, subresource },
            verbs: pattern.verbs(method.as_str()),
            style: pattern.style,
            tail: tail.join("/"),
        })
    }
}

fn is_name(text: &str) -> bool {
    text.len() <= 253 && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Route, ApiError> {
        let (method, path) = line.split_once(' ').unwrap();
        Route::parse(&method.parse().unwrap(), &format!("/namespaces/n/{path}"))
    }

    #[test]
    fn each_route_needs_its_rights() {
        for (line, rights, tail) in [
            ("GET shells/a.b/attach", "attach get,create", "attach"),
            ("GET shells/a/attach/ticket", "attach get,create", "attach/ticket"),
            ("GET shells/a/%6cog/watch", "log get", "log/watch"),
            ("POST shells/a/exec/run", "exec create", "exec/run"),
            ("GET agentsessions/a/log/status", "log get", "log/status"),
            ("GET workspaces/a/proxy/files/", "proxy get,create", "proxy/files"),
            ("PUT workspaces/a/proxy/files/a%20b/c", "proxy update,create", "proxy/files/a%20b/c"),
            ("GET workspaces/a/proxy/files/a%2Fb%252F", "proxy get,create", "proxy/files/a/b%252F"),
            ("GET workspaces/a/proxy/ports/80", "proxy get,create", "proxy/ports/80"),
            ("DELETE workspaces/a/proxy/files/a", "proxy delete,create", "proxy/files/a"),
        ] {
            let route = parse(line).unwrap();
            assert_eq!(
                (format!("{} {}", route.object.subresource, route.verbs.join(",")).as_str(), route.tail.as_str()),
                (rights, tail)
            );
        }
    }

    #[test]
    fn no_spelling_leads_from_one_route_to_another() {
        for (line, code) in [
            ("GET shells/a/log/../attach", 400),
            ("GET shells/a/log/%2e%2e/attach", 400),
            ("GET shells/a/log%2F..%2Fattach", 400),
            ("GET shells//log", 400),
            ("GET shells/a/log/", 400),
            ("GET shells/a%3Fb/log", 400),
            ("GET workspaces/a/proxy/files/a//b", 400),
            ("GET workspaces/a/proxy/files/a%2F..%2Fb", 400),
            ("GET workspaces/a/proxy/ports/0", 400),
            ("GET workspaces/a/proxy/ports/example.com:80", 400),
            ("GET workspaces/a/proxy/ports/80/x", 404),
            ("GET shells/a/log/attach", 404),
            ("GET shells/a", 404),
            ("GET shells/a/exec/run", 405),
            ("POST shells/a/log", 405),
        ] {
            assert_eq!(parse(line).unwrap_err().code, code, "for {line}");
        }
    }
}
