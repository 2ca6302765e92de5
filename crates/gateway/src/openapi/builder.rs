//! Builds the OpenAPI object for one method of one route.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde_json::{Value, json};

use super::schemas::{Schemas, string_schema};

pub const BYTES: &str = "application/octet-stream";
pub const VOLUME_FULL: &str = "The volume is full";

/// A header of an answer.
#[derive(Clone, Copy)]
pub struct Header {
    pub name: &'static str,
    pub description: &'static str,
}

pub struct Builder<'a> {
    schemas: &'a mut Schemas,
    parameters: Vec<Value>,
    object: Value,
}

impl<'a> Builder<'a> {
    /// Starts from the fields and the parameters that every route has.
    pub fn new(schemas: &'a mut Schemas, object: Value, parameters: Vec<Value>) -> Self {
        Self { schemas, parameters, object }
    }

    pub fn build(mut self) -> Value {
        self.object["parameters"] = self.parameters.into();
        self.object
    }

    /// A reference to the schema of something that the server sends.
    pub fn schema<T: JsonSchema>(&mut self) -> Value {
        self.schemas.answer::<T>()
    }

    /// The same for something that a client sends.
    pub fn request_schema<T: JsonSchema>(&mut self) -> Value {
        self.schemas.request::<T>()
    }

    pub fn summary(&mut self, text: &str) -> &mut Self {
        self.object["summary"] = text.into();
        self
    }

    /// An OpenAPI parameter object, which is optional unless it says otherwise.
    pub fn parameter(&mut self, mut parameter: Value) -> &mut Self {
        if parameter.get("required").is_none() {
            parameter["required"] = false.into();
        }
        self.parameters.push(parameter);
        self
    }

    pub fn request_header(&mut self, name: &str, description: &str) -> &mut Self {
        self.parameter(json!({"name": name, "in": "header", "description": description, "schema": string_schema()}))
    }

    /// A query parameter for each field of `T`.
    pub fn query<T: JsonSchema>(&mut self) -> &mut Self {
        for (name, field) in self.fields::<T>() {
            self.parameter(query_parameter(&name, field));
        }
        self
    }

    /// A query parameter for each of these fields of `T`.
    pub fn query_fields<T: JsonSchema>(&mut self, names: &[&str]) -> &mut Self {
        for (name, field) in self.fields::<T>() {
            if names.contains(&name.as_str()) {
                self.parameter(query_parameter(&name, field));
            }
        }
        self
    }

    pub fn takes<T: JsonSchema>(&mut self) -> &mut Self {
        let is_required = self.schemas.inline_request::<T>().get("required").is_some();
        let content = json!({"application/json": {"schema": self.schemas.request::<T>()}});

        self.object["requestBody"] = json!({"required": is_required, "content": content});
        self
    }

    pub fn takes_bytes(&mut self) -> &mut Self {
        self.object["requestBody"] = json!({"content": {BYTES: {"schema": string_schema()}}});
        self
    }

    pub fn answers<T: JsonSchema>(&mut self) -> &mut Self {
        let schema = self.schema::<T>();
        self.answers_json(schema)
    }

    pub fn answers_json(&mut self, schema: Value) -> &mut Self {
        self.content(200, "Success", "application/json", schema)
    }

    /// A success with a body that has no schema.
    pub fn answers_raw(&mut self, content_type: &str) -> &mut Self {
        self.content(200, "Success", content_type, string_schema())
    }

    /// OpenAPI 3.1 cannot describe the data of server-sent events, so that goes in an extension.
    pub fn answers_events(&mut self, data: Value) -> &mut Self {
        self.object["x-event-data"] = data;
        self.answers_raw("text/event-stream")
    }

    pub fn answers_range(&mut self, content_type: &str) -> &mut Self {
        self.content(206, "The range", content_type, string_schema())
    }

    pub fn answer_headers(&mut self, code: u16, headers: &[Header]) -> &mut Self {
        for Header { name, description } in headers {
            self.response(code)["headers"][name] = json!({"description": description, "schema": string_schema()});
        }
        self
    }

    /// OpenAPI cannot describe a WebSocket's messages, so they go in an extension.
    pub fn upgrades(&mut self, from_server: Value, from_client: Value) -> &mut Self {
        let description = "A WebSocket, with the subprotocol v1.ptyard.dev if it was offered";

        *self.response(101) = json!({"description": description});
        self.object["x-text-frames"] = json!({"server": from_server, "client": from_client});
        self
    }

    pub fn fails(&mut self, code: u16, description: &str) -> &mut Self {
        *self.response(code) = self.schemas.failure(description);
        self
    }

    fn content(&mut self, code: u16, description: &str, content_type: &str, schema: Value) -> &mut Self {
        let response = self.response(code);
        response["description"] = description.into();
        response["content"][content_type] = json!({"schema": schema});
        self
    }

    fn response(&mut self, code: u16) -> &mut Value {
        &mut self.object["responses"][code.to_string()]
    }

    /// The schemas of a struct's fields, in order of name whichever features of serde_json a build has.
    fn fields<T: JsonSchema>(&mut self) -> BTreeMap<String, Value> {
        match self.schemas.inline_request::<T>()["properties"].take() {
            Value::Object(fields) => fields.into_iter().collect(),
            _ => BTreeMap::new(),
        }
    }
}

fn query_parameter(name: &str, field: Value) -> Value {
    let mut parameter = json!({"name": name, "in": "query"});
    if let Some(description) = field.get("description") {
        parameter["description"] = description.clone();
    }

    // A query has no null: a parameter is left out.
    let mut schema = field.pointer("/anyOf/0").cloned().unwrap_or(field);
    if let Some(type_when_present) = schema.pointer("/type/0").cloned() {
        schema["type"] = type_when_present;
    }
    if let Some(keywords) = schema.as_object_mut() {
        keywords.remove("default");
        keywords.remove("description");
    }

    parameter["schema"] = schema;
    parameter
}
