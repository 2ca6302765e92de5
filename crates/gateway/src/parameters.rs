//! What the gateway itself reads from a call's query: the root of a file call, what the call needs of its sidecar, and
//! whether it has parameters that nobody knows. No I/O.

use ptyard_protocol::ApiError;
use ptyard_protocol::files::{FileQuery, Op, Root, TreeQuery};
use ptyard_protocol::link::capability;
use ptyard_protocol::routes::{Operation, Route};
use ptyard_protocol::validation::{FieldValidation, ValidationQuery};
use serde::de::DeserializeOwned;

/// What every route takes.
const SHARED: [&str; 2] = ["uid", "fieldValidation"];
/// The API server's own parameter, which kubectl adds for `--request-timeout`.
const API_SERVER_TIMEOUT: &str = "timeout";

#[derive(Debug, Default, PartialEq)]
pub struct Parameters {
    pub validation: FieldValidation,
    /// It decides which rights a file call needs, so the sidecar is told this value and goes by no other.
    pub root: Root,
    /// Whether the body is an archive to unpack.
    pub unpacks: bool,
    /// What the sidecar must have announced.
    pub capability: Option<&'static str>,
}

impl Parameters {
    /// `text` is the URL's query string.
    pub fn parse(route: &Route, method: &http::Method, text: &str) -> Result<Self, ApiError> {
        let validation = parse::<ValidationQuery>(text)?.field_validation;
        let mut parameters = Self { validation, capability: route.capability(), ..Self::default() };

        if matches!(route.operation, Operation::Files | Operation::FileTicket) {
            let tree: TreeQuery = parse(text)?;
            let file: FileQuery = parse(text)?;
            parameters.root = tree.root.unwrap_or_default();
            parameters.unpacks = method == http::Method::PUT && file.op == Some(Op::Archive);

            let is_on_a_tree = matches!(file.op, Some(Op::Archive | Op::Search | Op::Watch));
            let lists_a_tree = file.recursive && method.is_safe();
            let has_new_option = tree.in_place || tree.modified_ms.is_some() || tree.exclude.is_some();
            if parameters.root != Root::Workspace || has_new_option || is_on_a_tree || lists_a_tree {
                parameters.capability = Some(capability::TREES);
            }
        }
        Ok(parameters)
    }

    /// Answers the text of a warning, if the query has names that the route does not know.
    pub fn check_names(&self, route: &Route, text: &str, is_via_api_server: bool) -> Result<Option<String>, ApiError> {
        let pairs: Vec<_> = form_urlencoded::parse(text.as_bytes()).collect();
        let names = pairs.iter().map(|(name, _)| name.as_ref());
        let ours = names.filter(|name| !(is_via_api_server && *name == API_SERVER_TIMEOUT));
        self.validation.check_query(ours, &known_names(route))
    }
}

pub fn known_names(route: &Route) -> Vec<&'static str> {
    let mut names = [route.operation.query_fields(), &SHARED].concat();
    if route.may_select_archive() {
        names.push("archived");
    }
    names
}

/// A parameter that is given twice is refused, so no two readers can take it differently.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, ApiError> {
    serde_urlencoded::from_str(text).map_err(|error| ApiError::bad_request(format!("the query is invalid: {error}")))
}

#[cfg(test)]
mod tests {
    use http::Method;

    use super::*;

    #[test]
    fn only_what_an_earlier_sidecar_would_get_wrong_needs_a_capability() {
        let cases = [
            (Method::GET, "", None),
            (Method::GET, "root=workspace&op=list", None),
            (Method::DELETE, "recursive=true", None),
            (Method::GET, "recursive=true", Some("trees")),
            (Method::GET, "root=home", Some("trees")),
            (Method::PUT, "inPlace=true", Some("trees")),
            (Method::PUT, "modifiedMs=0", Some("trees")),
            (Method::GET, "exclude=a", Some("trees")),
            (Method::PUT, "op=archive", Some("trees")),
            (Method::GET, "op=search&text=a", Some("trees")),
            (Method::GET, "op=watch", Some("trees")),
        ];

        for (method, text, expected) in cases {
            let parameters = Parameters::parse(Operation::Files.route(), &method, text).unwrap();
            assert_eq!(parameters.capability, expected, "for {method} {text}");
        }
    }

    #[test]
    fn a_root_has_one_reading() {
        let root = |text| Parameters::parse(Operation::Files.route(), &Method::GET, text).map(|parsed| parsed.root);

        assert_eq!(root("r%6fot=%66s"), Ok(Root::Fs));
        for text in ["root=workspace&root=fs", "root=FS", "root=", "fieldValidation=strictly"] {
            assert_eq!(root(text).unwrap_err().code, 400, "for {text}");
        }
    }

    #[test]
    fn an_unknown_parameter_is_named_but_for_the_api_servers_own() {
        let check = |text, is_via_api_server| {
            Parameters::default().check_names(Operation::ShellLog.route(), text, is_via_api_server).unwrap()
        };

        assert_eq!(check("follow=true&uid=1&archived=true", false), None);
        assert_eq!(check("timeout=5s", true), None);
        assert!(check("timeout=5s", false).unwrap().starts_with("unknown query parameter \"timeout\""));
    }
}
