//! A client for the HTTP server that opencode runs on loopback beside ACP.

use std::collections::HashSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{AUTHORIZATION, HOST};
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::rt::TokioIo;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rustix::process::Pid;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::net::TcpStream;

use crate::process::inspect;

pub const USER: &str = "opencode";
const ANSWER_BYTES: usize = 8 << 20;
/// The first call for a directory makes opencode load it, which may install plugins.
const TIMEOUT: Duration = Duration::from_secs(120);
/// A socket's state in `/proc/net/tcp`.
const LISTENING: &str = "0A";

pub struct Server {
    address: SocketAddr,
    authorization: String,
}

impl Server {
    pub fn new(port: u16, password: &str) -> Self {
        let credentials = BASE64_STANDARD.encode(format!("{USER}:{password}"));
        Self { address: (Ipv4Addr::LOCALHOST, port).into(), authorization: format!("Basic {credentials}") }
    }

    /// Asks about one directory. Answers hold providers' keys, so they must reach no log.
    pub async fn get<T: DeserializeOwned>(&self, path: &str, directory: &Path) -> io::Result<T> {
        let directory = percent_encode(directory.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let uri = format!("{path}?directory={directory}");
        let body = tokio::time::timeout(TIMEOUT, self.fetch(uri)).await??;
        serde_json::from_slice(&body)
            .map_err(|_| io::Error::other(format!("its answer to {path} is not that of opencode 1.19")))
    }

    async fn fetch(&self, uri: String) -> io::Result<Bytes> {
        let request = http::Request::get(uri)
            .header(HOST, self.address.to_string())
            .header(AUTHORIZATION, &self.authorization)
            .body(Empty::<Bytes>::new())
            .map_err(io::Error::other)?;

        let stream = TokioIo::new(TcpStream::connect(self.address).await?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await.map_err(io::Error::other)?;
        tokio::spawn(connection);
        let response = sender.send_request(request).await.map_err(io::Error::other)?;

        let status = response.status();
        let body = Limited::new(response.into_body(), ANSWER_BYTES).collect().await.map_err(io::Error::other)?;
        let body = body.to_bytes();
        if !status.is_success() {
            return Err(io::Error::other(describe_refusal(status, &body)));
        }
        Ok(body)
    }
}

/// Names the error and its file. The rest may quote a configuration with the keys filled in.
fn describe_refusal(status: http::StatusCode, body: &[u8]) -> String {
    let error: Value = serde_json::from_slice(body).unwrap_or_default();
    match (error["name"].as_str(), error["data"]["path"].as_str()) {
        (Some(name), Some(path)) => format!("{name} in {path}; `opencode debug config` in a shell shows the details"),
        (Some(name), None) => format!("it answered {status}: {name}"),
        _ => format!("it answered {status}"),
    }
}

/// The ports on which a process or its descendants listen.
///
/// opencode takes a random port when its usual one is in use, and whoever holds that one must not get the password.
pub fn listening_ports(leader: Pid) -> io::Result<Vec<u16>> {
    let processes = inspect::list()?;
    let mut family = HashSet::from([leader]);
    let mut known = 0;
    while family.len() > known {
        known = family.len();
        for stat in &processes {
            if stat.parent.is_some_and(|parent| family.contains(&parent)) {
                family.insert(stat.pid);
            }
        }
    }

    let mut ports = Vec::new();
    for line in fs::read_to_string("/proc/net/tcp")?.lines() {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else { continue };
        let socket = format!("socket:[{inode}]");
        if family.iter().any(|pid| inspect::has_open(*pid, Path::new(&socket)) == Some(true)) {
            let port = local.rsplit_once(':').and_then(|(_, port)| u16::from_str_radix(port, 16).ok());
            ports.extend(port);
        }
    }
    Ok(ports)
}
