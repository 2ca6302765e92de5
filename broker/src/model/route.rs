//! The routes of each API that are forwarded. The others could read stored files, or spend where nothing is counted.

use http::Method;
use ptyard_protocol::broker::{Api, BaseUrl};

use crate::refusal::{Ground, Refusal};

const VERSIONS: [&str; 3] = ["v1", "v1beta", "v1alpha"];
/// Others, such as Google's `fields`, can take the usage out of an answer.
const PARAMETERS: [&str; 8] = ["alt", "beta", "api-version", "limit", "after_id", "before_id", "pageSize", "pageToken"];

/// How an answer reports its usage.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Messages,
    Chat,
    Responses,
    Gemini,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Infer(Format),
    CountTokens,
    ListModels,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Route<'a> {
    pub operation: Operation,
    /// Gemini has these two in the path, and the others in the body.
    pub model: Option<&'a str>,
    pub is_streamed: bool,
    api: Api,
    version: Option<&'a str>,
    rest: &'a str,
}

impl<'a> Route<'a> {
    /// `path` is what follows the provider's name and its slash.
    pub fn parse(api: Api, method: &Method, path: &'a str) -> Result<Self, Refusal> {
        let (version, rest) = match path.split_once('/') {
            Some((version, rest)) if VERSIONS.contains(&version) => (Some(version), rest),
            _ => (None, path),
        };
        let route = |operation| Self { operation, model: None, is_streamed: false, api, version, rest };

        let found = match (method.as_str(), api, rest) {
            ("GET", _, "models") => Some(route(Operation::ListModels)),
            ("GET", ..) => {
                rest.strip_prefix("models/").filter(|model| is_name(model)).map(|_| route(Operation::ListModels))
            }
            ("POST", Api::Anthropic, "messages") => Some(route(Operation::Infer(Format::Messages))),
            ("POST", Api::Anthropic, "messages/count_tokens") => Some(route(Operation::CountTokens)),
            ("POST", Api::OpenAi, "chat/completions") => Some(route(Operation::Infer(Format::Chat))),
            ("POST", Api::OpenAi, "responses" | "responses/compact") => {
                Some(route(Operation::Infer(Format::Responses)))
            }
            ("POST", Api::OpenAi, "responses/input_tokens") => Some(route(Operation::CountTokens)),
            ("POST", Api::Gemini, _) => route(Operation::CountTokens).with_gemini_method(),
            _ => None,
        };
        found.ok_or_else(|| {
            let message =
                format!("the broker forwards only inference, token counts and model lists, and not {method} /{path}");
            Ground::Denied.because(message)
        })
    }

    fn with_gemini_method(self) -> Option<Self> {
        let (model, method) = self.rest.strip_prefix("models/")?.split_once(':')?;
        let operation = match method {
            "generateContent" | "streamGenerateContent" => Operation::Infer(Format::Gemini),
            "countTokens" => Operation::CountTokens,
            _ => return None,
        };
        let is_streamed = method == "streamGenerateContent";
        is_name(model).then_some(Self { operation, model: Some(model), is_streamed, ..self })
    }

    pub fn url(&self, base: &BaseUrl, query: Option<&str>) -> Result<String, Refusal> {
        let mut url = base.to_string().trim_end_matches('/').to_owned();
        if let Some(version) = self.version
            && !has_version(self.api, base)
        {
            url = format!("{url}/{version}");
        }

        match forwarded_query(query.unwrap_or_default())?.as_str() {
            "" => Ok(format!("{url}/{}", self.rest)),
            query => Ok(format!("{url}/{}?{query}", self.rest)),
        }
    }
}

/// Many providers publish their URL with the version at its end, and the caller's is then left out. Those that speak
/// OpenAI's format also have it further in, as in `/v1beta/openai`.
fn has_version(api: Api, base: &BaseUrl) -> bool {
    let is_version =
        |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(|it: char| it.is_ascii_digit()));
    let mut parts = base.path().trim_end_matches('/').rsplit('/');
    if api == Api::OpenAi { parts.any(is_version) } else { parts.next().is_some_and(is_version) }
}

/// Whether it is one path segment, however a server decodes it.
fn is_name(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._@".contains(&byte);
    text.starts_with(|first: char| first.is_ascii_alphanumeric()) && text.bytes().all(is_allowed)
}

fn forwarded_query(query: &str) -> Result<String, Refusal> {
    let mut forwarded = form_urlencoded::Serializer::new(String::new());
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        let is_readable = name != "alt" || value == "sse" || value == "json";
        if PARAMETERS.contains(&&*name) && is_readable {
            forwarded.append_pair(&name, &value);
        } else if name != "key" {
            return Err(Ground::Denied.because(format!("the broker does not forward the query parameter {name:?}")));
        }
    }
    Ok(forwarded.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(api: Api, request: &str) -> Result<Route<'_>, Refusal> {
        let (method, path) = request.split_once(" /").unwrap();
        Route::parse(api, &method.parse().unwrap(), path)
    }

    #[test]
    fn each_apis_own_routes_are_known() {
        let cases = [
            (Api::Anthropic, "POST /v1/messages", Operation::Infer(Format::Messages)),
            (Api::Anthropic, "POST /v1/messages/count_tokens", Operation::CountTokens),
            (Api::Anthropic, "GET /v1/models/claude-sonnet-4-5", Operation::ListModels),
            (Api::OpenAi, "POST /chat/completions", Operation::Infer(Format::Chat)),
            (Api::OpenAi, "POST /v1/responses", Operation::Infer(Format::Responses)),
            (Api::OpenAi, "GET /v1/models", Operation::ListModels),
            (Api::Gemini, "POST /v1/models/gemini-2.5-pro:generateContent", Operation::Infer(Format::Gemini)),
            (Api::Gemini, "POST /v1beta/models/m:countTokens", Operation::CountTokens),
        ];

        for (api, request, operation) in cases {
            assert_eq!(parse(api, request).unwrap().operation, operation, "{request}");
        }
    }

    #[test]
    fn no_other_route_gets_the_key() {
        let requests = [
            "POST /v1/messages/batches",
            "POST /v1/messages/../files",
            "POST /v1//messages",
            "POST /v1/messages/",
            "GET /v1/files",
            "GET /v1/responses/resp_1",
            "GET /v1/models/..",
            "GET /v1/models/%2e%2e%2ffiles",
            "GET /v1/models/a/../../files",
            "DELETE /v1/models/m",
            "POST /v1/organizations/api_keys",
            "POST /v1beta/models/m:batchGenerateContent",
            "POST /v1beta/models/../tunedModels/m:generateContent",
        ];

        for request in requests {
            for api in [Api::Anthropic, Api::OpenAi, Api::Gemini] {
                assert!(parse(api, request).is_err(), "{api:?} {request}");
            }
        }
        assert!(parse(Api::Anthropic, "POST /v1/chat/completions").is_err());
    }

    #[test]
    fn the_url_is_the_providers_with_the_path_after_it() {
        let url = |base: &str, query| parse(Api::OpenAi, "GET /v1/models").unwrap().url(&base.parse().unwrap(), query);

        assert_eq!(url("https://a.test", None).unwrap(), "https://a.test/v1/models");
        assert_eq!(url("http://v1", None).unwrap(), "http://v1/v1/models");
        assert_eq!(url("https://a.test/api/v1/", None).unwrap(), "https://a.test/api/v1/models");
        assert_eq!(url("https://a.test/v4/openai", None).unwrap(), "https://a.test/v4/openai/models");
        assert_eq!(url("https://a.test/x", Some("key=k&alt=sse")).unwrap(), "https://a.test/x/v1/models?alt=sse");
        for query in ["fields=candidates", "%24fields=a", "alt=proto"] {
            assert!(url("https://a.test", Some(query)).is_err(), "{query}");
        }
    }
}
