//! The session API as an OpenAPI document, from the route table and the wire types. `docs/openapi.json` is a copy.
//!
//! `document` holds what all routes share, and `operations` says with a `builder` what each one takes and answers.

mod builder;
mod document;
mod files;
mod operations;
mod schemas;

pub use document::json;
