//! The session API as an OpenAPI document, from the route table and the wire types. `docs/openapi.json` is a copy.

mod operations;

use ptyard_protocol::{GROUP, PREFIX, VERSION};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::route::{PATTERNS, Pattern, Style};

const ABOUT: &str = "Reaches what is running in a workspace: terminals, conversations, files and ports. The same routes \
    are served through the Kubernetes API server and at the gateway's Service. Answers may gain fields and values, so \
    ignore those that you do not know. After a 502, a 503 or a broken connection, a call may have taken effect.";

/// What any route can answer.
const FAILURES: [(u16, &str); 12] = [
    (400, "A bad path, query or body"),
    (401, "Missing or bad credentials"),
    (403, "A missing right, or a file outside /workspace"),
    (404, "No such object, session, run, turn or file"),
    (409, "A state rules the call out; `reason` says which"),
    (410, "The workspace has expired, or the output went with its pod"),
    (413, "Over a size limit"),
    (429, "Over a limit on calls, clients or queued prompts"),
    (500, "An unexpected failure"),
    (502, "The connection to the pod broke"),
    (503, "The gateway or the pod is stopping"),
    (504, "The object was not ready in time"),
];

/// A Kubernetes Status object.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes what `ApiError::to_status` writes")]
struct Status {
    kind: String,
    api_version: String,
    status: String,
    /// The HTTP status.
    code: u16,
    /// A word for programs to match on.
    reason: String,
    /// The cause, for people.
    message: String,
}

/// One method of one route, as it is being described.
pub struct Operation<'a> {
    /// A request may leave out what has a default, and an answer has it, so each side has its own.
    requests: &'a mut SchemaGenerator,
    answers: &'a mut SchemaGenerator,
    value: Value,
}

impl Operation<'_> {
    fn summary(&mut self, text: &str) -> &mut Self {
        self.value["summary"] = text.into();
        self
    }

    fn parameter(&mut self, place: &str, name: &str, about: &str, schema: Value) -> &mut Self {
        let mut parameter = json!({"name": name, "in": place, "required": place == "path", "schema": schema});
        if !about.is_empty() {
            parameter["description"] = about.into();
        }
        self.value["parameters"].as_array_mut().into_iter().for_each(|all| all.push(parameter.take()));
        self
    }

    /// Marks the latest parameter.
    fn required(&mut self) -> &mut Self {
        let latest = self.value["parameters"].as_array_mut().and_then(|all| all.last_mut());
        latest.into_iter().for_each(|parameter| parameter["required"] = true.into());
        self
    }

    fn header(&mut self, name: &str, about: &str) -> &mut Self {
        self.parameter("header", name, about, json!({"type": "string"}))
    }

    /// The fields of `T` that are named, or all of them.
    fn query<T: JsonSchema>(&mut self, only: &[&str]) -> &mut Self {
        let mut schema = T::json_schema(self.requests).to_value();
        let fields = schema["properties"].as_object_mut().map(std::mem::take).unwrap_or_default();
        for (name, mut field) in fields.into_iter().filter(|(name, _)| only.is_empty() || only.contains(&&**name)) {
            let about = field["description"].as_str().unwrap_or_default().to_owned();
            // A query has no null: a parameter is left out.
            if let Some(present) = field.pointer("/anyOf/0") {
                field = present.clone();
            }
            if let Some(present) = field.pointer("/type/0").cloned() {
                field["type"] = present;
            }
            field
                .as_object_mut()
                .into_iter()
                .for_each(|it| it.retain(|key, _| key != "default" && key != "description"));
            self.parameter("query", &name, &about, field);
        }
        self
    }

    fn takes<T: JsonSchema>(&mut self) -> &mut Self {
        let required = T::json_schema(self.requests).get("required").is_some();
        let schema = self.requests.subschema_for::<T>();
        self.value["requestBody"] = json!({"required": required, "content": {"application/json": {"schema": schema}}});
        self
    }

    fn takes_bytes(&mut self) -> &mut Self {
        self.value["requestBody"] = json!({"content": {"application/octet-stream": {"schema": text()}}});
        self
    }

    fn schema<T: JsonSchema>(&mut self) -> Value {
        self.answers.subschema_for::<T>().to_value()
    }

    fn answers<T: JsonSchema>(&mut self) -> &mut Self {
        let schema = self.schema::<T>();
        self.content(200, "application/json", schema)
    }

    fn content(&mut self, code: u16, content_type: &str, schema: Value) -> &mut Self {
        let response = &mut self.value["responses"][code.to_string()];
        response["description"] = if code == 206 { "The range" } else { "Success" }.into();
        response["content"][content_type] = json!({"schema": schema});
        self
    }

    fn answer_headers(&mut self, code: u16, headers: &[(&str, &str)]) -> &mut Self {
        for (name, about) in headers {
            self.value["responses"][code.to_string()]["headers"][name] =
                json!({"description": about, "schema": text()});
        }
        self
    }

    /// OpenAPI cannot describe a WebSocket's messages, so they go in an extension.
    fn upgrades(&mut self, from_server: Value, from_client: Value) -> &mut Self {
        self.value["responses"]["101"] =
            json!({"description": "A WebSocket, with the subprotocol v1.ptyard.dev if it was offered"});
        self.value["x-text-frames"] = json!({"server": from_server, "client": from_client});
        self
    }

    fn fails(&mut self, code: u16, about: &str) -> &mut Self {
        self.value["responses"][code.to_string()] = self.failure(about);
        self
    }

    fn failure(&mut self, about: &str) -> Value {
        json!({"description": about, "content": {"application/json": {"schema": self.schema::<Status>()}}})
    }

    /// What follows from the route table alone.
    fn begin(&mut self, pattern: &Pattern, method: &str) {
        let (resource, verbs) = (pattern.kind.plural(), pattern.verbs(method).join("` and `"));
        let words = pattern.tail.split('/').filter(|part| !part.starts_with('{')).collect::<Vec<_>>().join("_");
        let tags = [Some(resource), (pattern.style == Style::Socket).then_some("websocket")];
        self.value = json!({
            "operationId": format!("{}_{resource}_{words}", method.to_lowercase()),
            "tags": tags.iter().flatten().collect::<Vec<_>>(),
            "description": format!("Needs `{verbs}` on `{resource}/{}` in the group `{GROUP}`.", pattern.subresource()),
            "parameters": (["namespace", "name", "uid"].map(|name| json!({"$ref": format!("#/components/parameters/{name}")}))),
        });
        for (code, _) in FAILURES {
            self.value["responses"][code.to_string()] = json!({"$ref": format!("#/components/responses/{code}")});
        }
    }
}

fn text() -> Value {
    json!({"type": "string"})
}

/// Built on first use, and kept as text.
pub fn json() -> &'static str {
    static TEXT: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| document().to_string());
    &TEXT
}

fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let (mut requests, mut answers) = (settings.clone().into_generator(), settings.for_serialize().into_generator());
    let mut operation = Operation { requests: &mut requests, answers: &mut answers, value: Value::Null };
    let mut paths = json!({});
    for (pattern, method) in PATTERNS.iter().flat_map(|it| it.methods.iter().map(move |method| (it, *method))) {
        operation.begin(pattern, method);
        operations::describe(&mut operation, pattern, method);
        let path = format!("{PREFIX}/namespaces/{{namespace}}/{}/{{name}}/{}", pattern.kind.plural(), pattern.tail);
        paths[path][method.to_lowercase()] = operation.value.take();
    }
    let failures: Map<_, _> =
        FAILURES.iter().map(|(code, about)| (code.to_string(), operation.failure(about))).collect();
    let name = json!({"type": "string", "pattern": "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$", "maxLength": 253});
    let mut schemas = requests.take_definitions(true);
    schemas.extend(answers.take_definitions(true));
    let mut document = json!({
        "openapi": "3.1.0",
        "info": {"title": "ptyard session API", "version": VERSION, "description": ABOUT, "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"}},
        "security": [{"bearer": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer", "description": "A token that the cluster accepts, or `ticket.ptyard.dev.` and a ticket"}},
            "parameters": {
                "namespace": {"name": "namespace", "in": "path", "required": true, "schema": name},
                "name": {"name": "name", "in": "path", "required": true, "schema": name, "description": "The resource's name, such as `demo.build`"},
                "uid": {"name": "uid", "in": "query", "schema": text(), "description": "The UID of an object that was created a moment ago, in place of another of its name"},
            },
            "responses": failures,
            "schemas": schemas,
        },
    });
    // The order of keys would otherwise depend on which features of serde_json a build has.
    document.sort_all_objects();
    document
}

#[test]
fn every_route_is_described_and_the_copy_in_docs_is_current() {
    let document = document();
    for (path, methods) in document["paths"].as_object().unwrap() {
        assert!(methods.as_object().unwrap().values().all(|it| it["summary"].is_string()), "{path} is not described");
    }
    let (copy, text) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json"), format!("{document:#}\n"));
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(copy, &text).unwrap();
    }
    assert!(std::fs::read_to_string(copy).is_ok_and(|it| it == text), "docs/openapi.json is stale; run `make openapi`");
}
