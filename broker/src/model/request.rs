//! What a model call's body asks for.
//!
//! The body goes on as it came, so it must mean the same to the provider as it does here. One that gives a field twice,
//! in any spelling, is refused.

use std::collections::{BTreeMap, BTreeSet};

use ptyard_protocol::broker::{Api, ProviderTool};
use serde_json::value::RawValue;

use super::raw_json::{for_each_child, is_unset, normalized};
use super::tools;
use crate::refusal::{Ground, Refusal};

const FIELDS: usize = 256;
const MODEL_BYTES: usize = 256;
/// An image or a file has far fewer tokens than bytes, and counts as at most this much text.
const MEDIA_AS_TEXT: usize = 6000;
/// No API has content deeper than this.
const DEPTH: usize = 12;
/// Members that hold the caller's own data and schemas, where any name can occur and means nothing.
const OPAQUE: [&str; 10] = [
    "args",
    "arguments",
    "response",
    "metadata",
    "schema",
    "jsonschema",
    "parameters",
    "generationconfig",
    "citations",
    "annotations",
];

#[derive(Debug, Default)]
pub struct ModelRequest {
    pub model: Option<String>,
    pub is_streamed: bool,
    /// A chat stream reports its usage only if it is asked to.
    pub asks_for_usage: bool,
    pub provider_tools: BTreeSet<ProviderTool>,
    /// For an estimate of its tokens.
    pub text_bytes: usize,
}

type Fields<'a> = BTreeMap<String, (String, &'a RawValue)>;

impl ModelRequest {
    pub fn parse(api: Api, body: &[u8]) -> Result<Self, Refusal> {
        let mut request = Self::default();
        let mut search = Search { api, found: BTreeSet::new(), media_bytes: 0, error: None };

        for (key, (name, value)) in fields(body)? {
            match key.as_str() {
                "model" | "stream" | "streamoptions"
                    if !["model", "stream", "stream_options"].contains(&name.as_str()) =>
                {
                    return Err(invalid(format!("the field {name:?} is misspelled")));
                }
                "model" => request.model = Some(model(value)?),
                "stream" => request.is_streamed = value.get() == "true",
                "streamoptions" => request.asks_for_usage = asks_for_usage(value),
                "background" if !is_unset(value) => {
                    return Err(
                        Ground::Denied.because("a background response cannot be counted, so it is not forwarded")
                    );
                }
                "mcpservers" if !is_unset(value) => search.found.extend([ProviderTool::Mcp]),
                "websearchoptions" if !is_unset(value) => search.found.extend([ProviderTool::Search]),
                _ => search.member("", &key, value, 0),
            }
        }

        if let Some(error) = search.error {
            return Err(invalid(format!("the body is not valid JSON: {error}")));
        }
        Ok(Self { provider_tools: search.found, text_bytes: body.len().saturating_sub(search.media_bytes), ..request })
    }

    /// The body of a chat stream, changed so that it asks for its usage.
    pub fn asking_for_usage(body: &[u8]) -> Result<Vec<u8>, Refusal> {
        let options: &RawValue = serde_json::from_str(r#"{"include_usage":true}"#).map_err(invalid)?;

        let mut changed: BTreeMap<_, _> = fields(body)?.into_values().collect();
        changed.insert("stream_options".into(), options);
        serde_json::to_vec(&changed).map_err(invalid)
    }
}

fn invalid(cause: impl ToString) -> Refusal {
    Ground::Invalid.because(cause.to_string())
}

/// By normalized name, with the name as it was given.
fn fields(body: &[u8]) -> Result<Fields<'_>, Refusal> {
    let not_json = |error| invalid(format!("the body is not valid JSON: {error}"));
    let root: &RawValue = serde_json::from_slice(body).map_err(not_json)?;

    let mut fields = Fields::new();
    let mut is_clear = root.get().starts_with('{');
    let add = |name: Option<&str>, value| {
        let name = name.unwrap_or_default();
        is_clear = is_clear && fields.len() < FIELDS && fields.insert(normalized(name), (name.into(), value)).is_none();
    };
    for_each_child(root, add).map_err(not_json)?;

    if !is_clear {
        return Err(invalid(format!("the body must be an object of at most {FIELDS} fields, each given once")));
    }
    Ok(fields)
}

fn model(value: &RawValue) -> Result<String, Refusal> {
    let model = serde_json::from_str::<String>(value.get()).ok().filter(|model| model.len() <= MODEL_BYTES);
    model.ok_or_else(|| invalid(format!("model must be a string of at most {MODEL_BYTES} bytes")))
}

fn asks_for_usage(options: &RawValue) -> bool {
    let Ok(options) = fields(options.get().as_bytes()) else { return false };
    options.get("includeusage").is_some_and(|(name, value)| name == "include_usage" && value.get() == "true")
}

/// Finds tools and URLs wherever they are, since each API keeps adding places for them.
struct Search {
    api: Api,
    found: BTreeSet<ProviderTool>,
    media_bytes: usize,
    error: Option<serde_json::Error>,
}

impl Search {
    /// An item of a list has the list's name.
    fn member(&mut self, parent: &str, name: &str, value: &RawValue, depth: usize) {
        let text = value.get();
        let is_url = matches!(name, "imageurl" | "fileurl" | "fileuri")
            || (name == "url" && (parent == "source" || parent.ends_with("url")));
        let is_data_url = (is_url || name == "filedata") && text.starts_with("\"data:");

        if is_data_url || (name == "data" && text.starts_with('"')) {
            self.media_bytes += text.len().saturating_sub(MEDIA_AS_TEXT);
        } else if is_url && text.starts_with('"') {
            // The provider would fetch it, with whatever the workspace has put in its query.
            self.found.insert(ProviderTool::Fetch);
        } else if name == "tools" {
            self.tools(value, depth);
        } else if depth < DEPTH && !OPAQUE.contains(&name) && !(name == "input" && parent == "content") {
            self.visit(value, |search, child, value| match child {
                Some(child) => search.member(name, &normalized(child), value, depth + 1),
                None => search.member(parent, name, value, depth + 1),
            });
        }
    }

    /// `value` is a list of tools, or one of them.
    fn tools(&mut self, value: &RawValue, depth: usize) {
        if depth >= DEPTH {
            self.found.insert(ProviderTool::Other);
            return;
        }

        self.visit(value, |search, member, value| match member.map(normalized).as_deref() {
            None | Some("tools") => search.tools(value, depth + 1),
            Some(_) if is_unset(value) => {}
            Some(member) => {
                let kind = (member == "type").then(|| serde_json::from_str::<String>(value.get()).unwrap_or_default());
                search.found.extend(tools::run_by_provider(
                    search.api,
                    member,
                    kind.as_deref().map(normalized).as_deref(),
                ));
            }
        });
    }

    fn visit(&mut self, value: &RawValue, mut visit: impl FnMut(&mut Self, Option<&str>, &RawValue)) {
        if let Err(error) = for_each_child(value, |name, child| visit(self, name, child)) {
            self.error = Some(error);
        }
    }
}

#[cfg(test)]
mod tests {
    use ProviderTool::{Fetch, Mcp, Other, Search};
    use serde_json::{Value, json};

    use super::*;

    fn tools_of(api: Api, body: &Value) -> Vec<ProviderTool> {
        ModelRequest::parse(api, body.to_string().as_bytes()).unwrap().provider_tools.into_iter().collect()
    }

    fn message(block: Value) -> Value {
        json!({"messages": [{"role": "user", "content": [block]}]})
    }

    #[test]
    fn what_the_provider_would_do_by_itself_is_found() {
        let linked = json!({"type": "image", "source": {"type": "url", "url": "https://a.test/?secret"}});
        let cases = [
            (Api::Anthropic, json!({"tools": [{"name": "a"}, {"type": "web_fetch_20250910"}]}), Fetch),
            (Api::Anthropic, json!({"tools": [{"type": "web_search_20250305"}]}), Search),
            (Api::Anthropic, json!({"tools": [{"type": "code_execution_20250825"}]}), Other),
            (Api::Anthropic, json!({"mcp_servers": [{"url": "https://a.test"}]}), Mcp),
            (Api::Anthropic, message(linked.clone()), Fetch),
            (Api::Anthropic, message(json!({"type": "tool_result", "content": [linked]})), Fetch),
            (Api::OpenAi, json!({"Tools": [{"TYPE": "mcp"}]}), Mcp),
            (Api::OpenAi, json!({"tools": [{"type": "namespace", "tools": [{"type": "not_yet_invented"}]}]}), Other),
            (Api::OpenAi, json!({"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]}), Mcp),
            (Api::OpenAi, json!({"web_search_options": {}}), Search),
            (Api::OpenAi, message(json!({"image_url": {"url": "https://a.test"}})), Fetch),
            (Api::OpenAi, json!({"input": [{"content": [{"file_url": "https://a.test"}]}]}), Fetch),
            (Api::Gemini, json!({"tools": {"url_context": {}}}), Fetch),
            (Api::Gemini, json!({"tools": [{"functionDeclarations": [{}], "googleSearch": {}}]}), Search),
            (Api::Gemini, json!({"contents": [{"parts": [{"fileData": {"fileUri": "https://a.test"}}]}]}), Fetch),
        ];

        for (api, body, tool) in cases {
            assert_eq!(tools_of(api, &body), [tool], "{body}");
        }
    }

    #[test]
    fn a_callers_own_tools_and_data_are_not_taken_for_those() {
        let data = json!({"image_url": "https://a.test", "tools": [{"type": "mcp"}]});
        let cases = [
            (Api::Anthropic, json!({"tools": [{"name": "webfetch", "input_schema": data}], "mcp_servers": []})),
            (Api::Anthropic, message(json!({"type": "tool_use", "input": data}))),
            (Api::OpenAi, json!({"tools": [{"type": "function", "function": {"parameters": data}}]})),
            (Api::OpenAi, message(json!({"image_url": {"url": "data:image/png;base64,AAAA"}}))),
            (Api::Gemini, json!({"contents": [{"parts": [{"functionCall": {"args": data}}]}]})),
            (Api::Gemini, json!({"tools": [{"function_declarations": [data], "googleSearch": null}]})),
        ];

        for (api, body) in cases {
            assert_eq!(tools_of(api, &body), [], "{body}");
        }
    }

    #[test]
    fn a_body_that_could_be_read_in_two_ways_is_refused() {
        let bodies = [
            r#"{"model":"cheap","model":"dear"}"#,
            r#"{"model":"cheap","Model":"dear"}"#,
            r#"{"model":"cheap","mod\u0065l":"dear"}"#,
            r#"{"model":"cheap"} {"model":"dear"}"#,
            r#"{"mo_del":"cheap"}"#,
            r#"{"model":["cheap"]}"#,
            r#"{"stream":false,"ſtream":true}"#,
            r#"{"background":true}"#,
            "[]",
            "",
        ];

        for body in bodies {
            assert!(ModelRequest::parse(Api::OpenAi, body.as_bytes()).is_err(), "{body}");
        }
    }

    #[test]
    fn a_stream_is_made_to_ask_for_its_usage_and_is_otherwise_unchanged() {
        // JavaScript writes half of a pair like this, when it has cut a text short.
        let body =
            br#"{"stream":true,"messages":[{"content":"\ud83d"}],"seed":1e400,"stream_options":{"include_usage":0}}"#;
        assert!(!ModelRequest::parse(Api::OpenAi, body).unwrap().asks_for_usage);

        let changed = ModelRequest::asking_for_usage(body).unwrap();
        let expected =
            r#"{"messages":[{"content":"\ud83d"}],"seed":1e400,"stream":true,"stream_options":{"include_usage":true}}"#;
        assert_eq!(String::from_utf8_lossy(&changed), expected);
        assert!(ModelRequest::parse(Api::OpenAi, &changed).unwrap().asks_for_usage);
    }

    #[test]
    fn an_image_counts_as_a_little_text_and_text_cannot_pass_for_one() {
        let data = format!("data:{}", "A".repeat(100_000));
        let text_bytes =
            |block| ModelRequest::parse(Api::OpenAi, message(block).to_string().as_bytes()).unwrap().text_bytes;

        assert!((MEDIA_AS_TEXT..MEDIA_AS_TEXT + 100).contains(&text_bytes(json!({"image_url": {"url": data}}))));
        assert!(text_bytes(json!({"text": data})) > data.len());
    }
}
