//! Spells the path of a call, for the client and for the gateway.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

use super::operation::Operation;
use super::route::{Route, SIDECAR_PREFIX};
use crate::api_group::{CONSOLE_ROUTE, PREFIX};

/// Everything but the unreserved characters of RFC 3986.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What a call asks of an object: an operation, with its argument if it takes one.
///
/// An operation that takes no argument converts with [`From`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    operation: Operation,
    /// The path after the object's name, percent-encoded.
    tail: String,
}

impl From<Operation> for Target {
    fn from(operation: Operation) -> Self {
        Self { operation, tail: operation.route().fixed_path() }
    }
}

impl Target {
    /// An operation with the segments of its argument, which are not yet percent-encoded.
    pub fn with_argument(operation: Operation, segments: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut target = Self::from(operation);
        for segment in segments {
            target.tail.push('/');
            target.tail.extend(escape(segment.as_ref()));
        }
        target
    }

    /// A port on the pod's loopback.
    pub fn port(port: u16) -> Self {
        Self::with_argument(Operation::Port, [port.to_string()])
    }

    /// A file or directory, by the segments of its path under its root.
    pub fn file(segments: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self::with_argument(Operation::Files, segments)
    }

    pub fn route(&self) -> &'static Route {
        self.operation.route()
    }

    /// The path after the object's name, percent-encoded, such as `proxy/files/a%20b`.
    pub fn tail(&self) -> &str {
        &self.tail
    }

    /// The path that a client calls, through the API server or at the gateway endpoint.
    pub fn api_path(&self, namespace: &str, name: &str) -> String {
        let resource = self.route().kind.plural();
        format!("{PREFIX}/namespaces/{}/{resource}/{}/{}", escape(namespace), escape(name), self.tail)
    }

    /// The path that the gateway calls on a sidecar.
    pub fn sidecar_path(&self, uid: &str) -> String {
        let resource = self.route().kind.plural();
        format!("{SIDECAR_PREFIX}/{resource}/{}/{}", escape(uid), self.tail)
    }
}

/// The path of the web console's files. It has a namespace only so that a RoleBinding can grant it.
pub fn console_path(namespace: &str) -> String {
    format!("{PREFIX}/namespaces/{}/{CONSOLE_ROUTE}", escape(namespace))
}

fn escape(segment: &str) -> PercentEncode<'_> {
    utf8_percent_encode(segment, ESCAPED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_names_an_object_and_the_gateway_gives_its_uid() {
        let target = Target::from(Operation::ShellRun);

        assert_eq!(target.api_path("n", "a.b"), "/apis/connect.ptyard.dev/v1alpha1/namespaces/n/shells/a.b/exec/run");
        assert_eq!(target.sidecar_path("1-2"), "/v1/shells/1-2/exec/run");
    }

    #[test]
    fn no_name_or_argument_can_leave_its_segment() {
        let path = Target::file(["a b", "c/d?%.txt"]).api_path("n/m", "w?x");

        assert_eq!(path, format!("{PREFIX}/namespaces/n%2Fm/workspaces/w%3Fx/proxy/files/a%20b/c%2Fd%3F%25.txt"));
    }

    #[test]
    fn an_argument_follows_the_fixed_path() {
        assert_eq!(Target::port(80).tail(), "proxy/ports/80");
        assert_eq!(Target::file([""; 0]).tail(), "proxy/files");
    }
}
