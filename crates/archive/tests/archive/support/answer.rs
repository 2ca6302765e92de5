//! A session call and its answer, in a form in which a sidecar's and the archive's can be compared.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use ptyard_protocol::routes::{Operation, Target};
use ptyard_protocol::warning;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Call {
    pub operation: Operation,
    pub uid: String,
    query: String,
    headers: Vec<[&'static str; 2]>,
    body: Bytes,
}

impl Call {
    pub fn new(operation: Operation, uid: &str) -> Self {
        Self { operation, uid: uid.into(), query: String::new(), headers: Vec::new(), body: Bytes::new() }
    }

    pub fn query(self, query: &str) -> Self {
        Self { query: query.into(), ..self }
    }

    pub fn header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.push([name, value]);
        self
    }

    pub fn body(self, body: Value) -> Self {
        Self { body: body.to_string().into(), ..self }
    }

    pub fn request(&self) -> Request<Bytes> {
        let target = Target::from(self.operation);
        let path = format!("{}?{}", target.sidecar_path(&self.uid), self.query);

        let mut request = Request::builder().method(&target.route().methods[0]).uri(path).header("host", "sidecar");
        for [name, value] in &self.headers {
            request = request.header(*name, *value);
        }
        request.body(self.body.clone()).unwrap()
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Answer {
    pub status: u16,
    /// The content type, and ptyard's own.
    pub headers: BTreeMap<String, String>,
    pub warnings: Vec<String>,
    pub body: Bytes,
}

impl Answer {
    pub async fn read(response: Response<Incoming>) -> Self {
        let mut headers = BTreeMap::new();
        for (name, value) in response.headers() {
            if name == "content-type" || name.as_str().starts_with("x-ptyard-") {
                headers.insert(name.to_string(), value.to_str().unwrap().into());
            }
        }

        let status = response.status().as_u16();
        let warnings = warning::texts(response.headers()).map(String::from).collect();
        Self { status, headers, warnings, body: response.into_body().collect().await.unwrap().to_bytes() }
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json<T: DeserializeOwned>(&self) -> T {
        assert_eq!(self.status, 200, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }
}
