//! A session call's path, parsed once against the route table.
//!
//! What is authorized and what is forwarded both come from the result, and never from the path as it was spelled.
//! The fuzzer compiles this file alone, so it imports nothing from the rest of the gateway.

use http::Method;
use percent_encoding::percent_decode_str;
use ptyard_protocol::routes::{Argument, Kind, ROUTES, Route, Subresource, Target, Verb};
use ptyard_protocol::{ApiError, PREFIX};
use serde::{Deserialize, Serialize};

/// The longest name that Kubernetes allows.
const MAX_NAME: usize = 253;

#[derive(Debug, Clone, PartialEq)]
pub struct SessionPath {
    /// What is authorized.
    pub resource: ResourceRef,
    /// The verbs that the caller needs on it, all of them.
    pub verbs: Vec<Verb>,
    /// What is forwarded.
    pub target: Target,
}

/// One subresource of one object, as RBAC rules name it. Tickets hold its serialized form.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResourceRef {
    pub namespace: String,
    pub kind: Kind,
    pub name: String,
    pub subresource: Subresource,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum PathError {
    #[error("session routes start with {PREFIX}")]
    OutsideApi,
    #[error("the path is not UTF-8")]
    NotUtf8,
    #[error("a path segment must not be empty, '.' or '..', or hold a NUL")]
    InvalidSegment,
    #[error("there is no session route {0:?}")]
    UnknownRoute(String),
    #[error("this route takes {}", list_methods(allowed))]
    WrongMethod { allowed: &'static [Method] },
    #[error("{0:?} is not a valid name")]
    InvalidName(String),
    #[error("{0:?} is not a port from 1 to 65535")]
    InvalidPort(String),
}

impl From<PathError> for ApiError {
    fn from(error: PathError) -> Self {
        let message = error.to_string();

        match error {
            PathError::OutsideApi | PathError::UnknownRoute(_) => Self::not_found(message),
            PathError::WrongMethod { .. } => Self::method_not_allowed(message),
            PathError::NotUtf8 | PathError::InvalidSegment | PathError::InvalidName(_) | PathError::InvalidPort(_) => {
                Self::bad_request(message)
            }
        }
    }
}

/// Methods as the `Allow` header lists them.
pub fn list_methods(methods: &[Method]) -> String {
    methods.iter().map(Method::as_str).collect::<Vec<_>>().join(", ")
}

impl SessionPath {
    pub fn parse(method: &Method, path: &str) -> Result<Self, PathError> {
        let path = path.strip_prefix(PREFIX).filter(|rest| rest.starts_with('/')).ok_or(PathError::OutsideApi)?;

        // The API server decodes before it splits, and it must see the same route as we do.
        let decoded = percent_decode_str(path).decode_utf8().map_err(|_| PathError::NotUtf8)?;
        let segments = split(&decoded)?;

        let unknown = || PathError::UnknownRoute(path.into());
        let ["namespaces", namespace, plural, name, ref tail @ ..] = segments[..] else {
            return Err(unknown());
        };
        let RouteMatch { route, argument } = find_route(plural, tail).ok_or_else(unknown)?;

        if !route.methods.contains(method) {
            return Err(PathError::WrongMethod { allowed: route.methods });
        }
        check_name(namespace)?;
        check_name(name)?;
        if let (Some(Argument::Port), [port]) = (route.argument, argument) {
            check_port(port)?;
        }

        Ok(Self {
            resource: ResourceRef {
                namespace: namespace.into(),
                kind: route.kind,
                name: name.into(),
                subresource: route.subresource,
            },
            verbs: route.verbs(method),
            target: Target::with_argument(route.operation, argument),
        })
    }

    pub fn route(&self) -> &'static Route {
        self.target.route()
    }
}

/// The segments of a decoded path that starts with a slash.
fn split(path: &str) -> Result<Vec<&str>, PathError> {
    let mut segments: Vec<&str> = path.split('/').skip(1).collect();

    // A directory may be written with a slash at its end.
    if let ["namespaces", _, plural, _, ref tail @ .., ""] = segments[..]
        && find_route(plural, tail).is_some_and(|found| found.route.argument == Some(Argument::FilePath))
    {
        segments.pop();
    }

    let is_invalid = |segment: &&str| matches!(*segment, "" | "." | "..") || segment.contains('\0');
    if segments.iter().any(is_invalid) {
        return Err(PathError::InvalidSegment);
    }
    Ok(segments)
}

struct RouteMatch<'a> {
    route: &'static Route,
    /// The segments that follow the route's fixed ones.
    argument: &'a [&'a str],
}

/// `tail` is what follows the object's name.
fn find_route<'a>(plural: &str, tail: &'a [&'a str]) -> Option<RouteMatch<'a>> {
    ROUTES.iter().filter(|route| route.kind.plural() == plural).find_map(|route| match_route(route, tail))
}

fn match_route<'a>(route: &'static Route, tail: &'a [&'a str]) -> Option<RouteMatch<'a>> {
    let mut argument = tail;
    for segment in route.fixed_segments() {
        argument = argument.strip_prefix(&[segment])?;
    }

    let fits = match route.argument {
        None => argument.is_empty(),
        Some(Argument::Port) => argument.len() == 1,
        Some(Argument::FilePath) => true,
    };
    fits.then_some(RouteMatch { route, argument })
}

fn check_name(name: &str) -> Result<(), PathError> {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.');

    if name.len() <= MAX_NAME && name.bytes().all(is_allowed) {
        Ok(())
    } else {
        Err(PathError::InvalidName(name.into()))
    }
}

/// A port has one spelling: no sign and no leading zero.
fn check_port(text: &str) -> Result<(), PathError> {
    match text.parse::<u16>() {
        Ok(port) if port > 0 && port.to_string() == text => Ok(()),
        _ => Err(PathError::InvalidPort(text.into())),
    }
}

#[cfg(test)]
mod tests {
    use ptyard_protocol::routes::Subresource::{Attach, Exec, Log, Proxy};
    use ptyard_protocol::routes::Verb::{Create, Delete, Get, Update};

    use super::*;

    fn parse(line: &str) -> Result<SessionPath, PathError> {
        let (method, path) = line.split_once(' ').unwrap();
        SessionPath::parse(&method.parse().unwrap(), &format!("{PREFIX}/namespaces/n/{path}"))
    }

    #[test]
    fn each_route_needs_its_rights() {
        let cases: &[(&str, Subresource, &[Verb], &str)] = &[
            ("GET shells/a.b/attach", Attach, &[Get, Create], "attach"),
            ("GET shells/a/attach/ticket", Attach, &[Get, Create], "attach/ticket"),
            ("GET shells/a/%6cog/watch", Log, &[Get], "log/watch"),
            ("POST shells/a/exec/run", Exec, &[Create], "exec/run"),
            ("GET agentsessions/a/log/status", Log, &[Get], "log/status"),
            ("GET workspaces/a/proxy/files/", Proxy, &[Get, Create], "proxy/files"),
            ("GET workspaces/a/proxy/files/a/", Proxy, &[Get, Create], "proxy/files/a"),
            ("PUT workspaces/a/proxy/files/a%20b/c", Proxy, &[Update, Create], "proxy/files/a%20b/c"),
            ("GET workspaces/a/proxy/files/a%2Fb%252F", Proxy, &[Get, Create], "proxy/files/a/b%252F"),
            ("GET workspaces/a/proxy/ports/80", Proxy, &[Get, Create], "proxy/ports/80"),
            ("DELETE workspaces/a/proxy/files/a", Proxy, &[Delete, Create], "proxy/files/a"),
        ];

        for (line, subresource, verbs, tail) in cases {
            let path = parse(line).unwrap();
            assert_eq!(path.resource.subresource, *subresource, "for {line}");
            assert_eq!(path.verbs, *verbs, "for {line}");
            assert_eq!(path.target.tail(), *tail, "for {line}");
        }
    }

    #[test]
    fn no_spelling_leads_from_one_route_to_another() {
        let cases = [
            ("GET shells/a/log/../attach", 400),
            ("GET shells/a/log/%2e%2e/attach", 400),
            ("GET shells/a/log%2F..%2Fattach", 400),
            ("GET shells//log", 400),
            ("GET shells/a/log/", 400),
            ("GET shells/a%3Fb/log", 400),
            ("GET workspaces/a/proxy/files/a//b", 400),
            ("GET workspaces/a/proxy/files/a//", 400),
            ("GET workspaces/a/proxy/files/a%2F..%2Fb", 400),
            ("GET workspaces/a/proxy/ports/0", 400),
            ("GET workspaces/a/proxy/ports/080", 400),
            ("GET workspaces/a/proxy/ports/example.com:80", 400),
            ("GET workspaces/a/proxy/ports/80/x", 404),
            ("GET shells/a/log/attach", 404),
            ("GET shells/a", 404),
            ("GET shells/a/exec/run", 405),
            ("POST shells/a/log", 405),
        ];

        for (line, code) in cases {
            assert_eq!(ApiError::from(parse(line).unwrap_err()).code, code, "for {line}");
        }
    }

    #[test]
    fn what_a_client_spells_parses_to_the_same_target() {
        for route in ROUTES {
            let target = match route.argument {
                None => Target::from(route.operation),
                Some(Argument::Port) => Target::port(80),
                Some(Argument::FilePath) => Target::file(["a b", "~c?%"]),
            };

            for method in route.methods {
                let parsed = SessionPath::parse(method, &target.api_path("n", "a")).unwrap();
                assert_eq!(parsed.target, target);
            }
        }
    }
}
