//! Which of a request's tools the provider would run by itself. One that is not known counts as such a tool.

use ptyard_protocol::broker::{Api, ProviderTool};

/// The beginnings of the types of tools that the caller runs, or that only search the request's other tools.
const CALLERS_OWN: [&str; 10] = [
    "function",
    "custom",
    "namespace",
    "bash",
    "texteditor",
    "computer",
    "memory",
    "localshell",
    "applypatch",
    "toolsearch",
];

/// `member` is one of a tool's, with its name normalized. `text` is its value, likewise, if that is a string.
pub fn run_by_provider(api: Api, member: &str, text: Option<&str>) -> Option<ProviderTool> {
    let kind = match (api, member) {
        (Api::Gemini, _) => member,
        (Api::Anthropic | Api::OpenAi, "type") => text.unwrap_or_default(),
        (Api::Anthropic | Api::OpenAi, _) => return None,
    };

    let starts_with_any = |beginnings: &[&str]| beginnings.iter().any(|beginning| kind.starts_with(beginning));
    if starts_with_any(&CALLERS_OWN) {
        None
    } else if starts_with_any(&["webfetch", "urlcontext"]) {
        Some(ProviderTool::Fetch)
    } else if starts_with_any(&["websearch", "googlesearch"]) {
        Some(ProviderTool::Search)
    } else if starts_with_any(&["mcp"]) {
        Some(ProviderTool::Mcp)
    } else {
        Some(ProviderTool::Other)
    }
}
