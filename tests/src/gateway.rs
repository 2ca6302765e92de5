//! The gateway endpoint, called with curl, which sends whatever it is told to.

use tempfile::TempDir;
use tokio::io::AsyncReadExt;

use crate::fixtures::SYSTEM;
use crate::namespace::Namespace;
use crate::program::{program, spawn};
use crate::wait::within;

const HANDSHAKE: [&str; 4] = [
    "Connection: Upgrade",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
];

pub struct Gateway {
    pub url: String,
    pub ca_file: String,
    _folder: TempDir,
}

#[derive(Debug)]
pub struct Response {
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    /// The status line, the headers and the body.
    pub text: String,
}

impl Response {
    fn parse(text: String) -> Self {
        let code = text.split(' ').nth(1).and_then(|code| code.parse().ok());
        Self { code: code.unwrap_or(0), text }
    }
}

impl Gateway {
    pub async fn find() -> Self {
        let system = Namespace::existing(SYSTEM).await;
        let service = system.get("Service", "ptyard").await;
        let authority = system.get("ConfigMap", "ptyard-ca").await;

        let folder = tempfile::tempdir().unwrap();
        let ca_file = folder.path().join("ca.crt").display().to_string();
        std::fs::write(&ca_file, authority["data"]["ca.crt"].as_str().unwrap()).unwrap();

        let url = format!("https://{}", service["spec"]["clusterIP"].as_str().unwrap());
        Self { url, ca_file, _folder: folder }
    }

    pub fn ip(&self) -> &str {
        self.url.trim_start_matches("https://")
    }

    /// The URL of a route such as `shells/demo/log`.
    pub fn route(&self, namespace: &Namespace, route: &str) -> String {
        format!("{}{}/namespaces/{}/{route}", self.url, ptyard_protocol::PREFIX, namespace.name)
    }

    fn arguments<'a>(&'a self, url: &'a str) -> Vec<&'a str> {
        vec!["--silent", "--dump-header", "-", "--path-as-is", "-HExpect:", "--cacert", &self.ca_file, url]
    }

    /// `body` is curl's stdin.
    pub async fn curl(&self, url: &str, options: &[&str], body: &str) -> Response {
        let mut arguments = self.arguments(url);
        arguments.extend(options);
        Response::parse(program("curl", &arguments, body).await.stdout)
    }

    /// A WebSocket handshake. An upgraded connection is dropped as soon as its headers have come.
    pub async fn upgrade(&self, url: &str, headers: &[&str]) -> Response {
        let mut arguments = self.arguments(url);
        for header in HANDSHAKE.iter().chain(headers) {
            arguments.extend(["-H", header]);
        }
        let mut curl = spawn("curl", &arguments);
        let mut stdout = curl.stdout.take().unwrap();

        let mut bytes = Vec::new();
        loop {
            let count = within("the answer to a handshake", stdout.read_buf(&mut bytes)).await.unwrap();
            let response = Response::parse(String::from_utf8_lossy(&bytes).into_owned());
            let is_upgraded = response.code == 101 && response.text.contains("\r\n\r\n");
            if count == 0 || is_upgraded {
                return response;
            }
        }
    }
}
