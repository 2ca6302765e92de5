//! JSON schemas of the wire types, collected for the document's `components`.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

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

/// A request may leave out what has a default, and an answer has it, so each side has its own generator.
pub struct Schemas {
    requests: SchemaGenerator,
    answers: SchemaGenerator,
}

impl Schemas {
    pub fn new() -> Self {
        let mut settings = SchemaSettings::draft2020_12();
        settings.definitions_path = "/components/schemas".into();

        Self { requests: settings.clone().into_generator(), answers: settings.for_serialize().into_generator() }
    }

    /// A reference to the schema of what a client sends.
    pub fn request<T: JsonSchema>(&mut self) -> Value {
        self.requests.subschema_for::<T>().to_value()
    }

    /// That schema itself.
    pub fn inline_request<T: JsonSchema>(&mut self) -> Value {
        T::json_schema(&mut self.requests).to_value()
    }

    /// A reference to the schema of what the server sends.
    pub fn answer<T: JsonSchema>(&mut self) -> Value {
        self.answers.subschema_for::<T>().to_value()
    }

    /// A response that carries a `Status`.
    pub fn failure(&mut self, description: &str) -> Value {
        json!({"description": description, "content": {"application/json": {"schema": self.answer::<Status>()}}})
    }

    /// Every schema that has been referred to, by name.
    pub fn into_definitions(mut self) -> Map<String, Value> {
        let mut definitions = self.requests.take_definitions(true);
        definitions.extend(self.answers.take_definitions(true));
        definitions
    }
}

pub fn string_schema() -> Value {
    json!({"type": "string"})
}
