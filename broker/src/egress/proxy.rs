//! Carries CONNECT tunnels and plain HTTP requests to the hosts that the guard allows.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use http::header::HOST;
use http::uri::Scheme;
use http::{HeaderValue, Uri};
use http_body_util::Limited;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use ptyard_protocol::broker::Rules;
use tokio::io::copy_bidirectional_with_sizes;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::guard::{Destination, Host};
use crate::answer::{self, Unobserved};
use crate::call::Call;
use crate::redactor::Redactor;
use crate::refusal::{Ground, Refusal};
use crate::{headers, limits};

/// One TLS record.
const TUNNEL_BUFFER: usize = 16 * 1024;
/// How many of a name's addresses are tried, and for how long each.
const ADDRESSES: usize = 4;
const ADDRESS_TIME: Duration = Duration::from_secs(5);

pub async fn tunnel(call: Arc<Call>, request: Request) -> Result<Response, Refusal> {
    let destination = destination(&call, request.uri(), None)?;
    let (mut server, address) = dial(&call, &destination).await?;

    tokio::spawn(async move {
        let Ok(client) = hyper::upgrade::on(request).await else { return };
        let mut client = TokioIo::new(client);
        let is_allowed =
            |rules: &Rules| destination.is_listed(&rules.egress) && destination.may_dial(address.ip(), &rules.egress);

        tokio::select! {
            _ = copy_bidirectional_with_sizes(&mut client, &mut server, TUNNEL_BUFFER, TUNNEL_BUFFER) => {}
            () = call.pod.revoked.cancelled() => {}
            () = call.broker.until_not(is_allowed) => {}
        }
    });
    Ok(Response::default())
}

pub async fn forward(call: Arc<Call>, request: Request) -> Result<Response, Refusal> {
    if request.uri().scheme() != Some(&Scheme::HTTP) {
        return Err(Ground::Invalid.because("the proxy takes an http:// URL, or CONNECT for any other"));
    }
    let destination = destination(&call, request.uri(), Some(80))?;
    let (server, _) = dial(&call, &destination).await?;
    let host = destination.to_string();

    let handshake = http1::Builder::new().max_buf_size(limits::BUFFER).handshake(TokioIo::new(server));
    let (mut sender, connection) = handshake.await.map_err(|error| Refusal::unreachable(&host, &error))?;
    tokio::spawn(connection);

    let answered = timeout(limits::UPLOAD_TIME, sender.send_request(for_server(request, &host))).await;
    let response = answered.map_err(|elapsed| Refusal::unreachable(&host, &elapsed))?;
    let response = response.map_err(|error| Refusal::unreachable(&host, &error))?;
    Ok(answer::relay(call, response.map(Body::new), Unobserved, Redactor::default()))
}

/// The `Host` is the one that was judged, or a server that serves many names could be asked for another.
fn for_server(request: Request, host: &str) -> http::Request<Limited<Body>> {
    let (mut head, body) = request.into_parts();
    headers::remove_hop_by_hop(&mut head.headers);
    head.headers.remove(HOST);
    head.headers.extend(HeaderValue::try_from(host.trim_end_matches(":80")).map(|host| (HOST, host)));
    head.uri = head.uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();

    http::Request::from_parts(head, Limited::new(body, limits::UPLOAD))
}

fn destination(call: &Call, uri: &Uri, default_port: Option<u16>) -> Result<Destination, Refusal> {
    let destination = uri.authority().and_then(|authority| Destination::parse(authority, default_port));
    let destination = destination.ok_or_else(|| Ground::Invalid.because("the proxy needs a host and a port"))?;
    call.note(|entry| entry.host = Some(destination.to_string()));

    if !destination.is_listed(&call.rules.egress) {
        return Err(refuse(call, format!("{destination} is not listed; add it to")));
    }
    Ok(destination)
}

fn refuse(call: &Call, start: String) -> Refusal {
    let message = format!("{start} spec.egress of the AccessBroker {}", call.rules.name);
    call.broker.egress_refused(&call.pod, &message);
    Ground::Denied.because(message)
}

async fn dial(call: &Call, destination: &Destination) -> Result<(TcpStream, SocketAddr), Refusal> {
    let unreachable = |error: io::Error| Refusal::unreachable(&destination.to_string(), &error);
    let resolved = resolve(call, destination).await.map_err(unreachable)?;

    let (allowed, private): (Vec<SocketAddr>, _) =
        resolved.into_iter().partition(|address| destination.may_dial(address.ip(), &call.rules.egress));
    if allowed.is_empty()
        && let Some(address) = private.first()
    {
        let address = address.ip();
        return Err(refuse(
            call,
            format!("{destination} leads to the private address {address}; if that is meant, add the address to"),
        ));
    }

    let mut last_error = io::Error::other("the name has no address");
    for address in allowed.into_iter().take(ADDRESSES) {
        match connect(address).await {
            Ok(stream) => return Ok((stream, address)),
            Err(error) => last_error = error,
        }
    }
    Err(unreachable(last_error))
}

async fn resolve(call: &Call, destination: &Destination) -> io::Result<Vec<SocketAddr>> {
    match &destination.host {
        Host::Address(address) => Ok(vec![SocketAddr::new(*address, destination.port)]),
        Host::Name(name) => timeout(limits::CONNECT_TIME, look_up(call, name.clone(), destination.port)).await?,
    }
}

/// A lookup goes on when its caller has left, so the permit is the thread's.
async fn look_up(call: &Call, name: String, port: u16) -> io::Result<Vec<SocketAddr>> {
    let permit = call.pod.lookups.clone().acquire_owned().await.map_err(io::Error::other)?;
    let lookup = move || {
        let _permit = permit;
        Ok((name, port).to_socket_addrs()?.collect())
    };
    tokio::task::spawn_blocking(lookup).await?
}

async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = timeout(ADDRESS_TIME, TcpStream::connect(address)).await??;
    stream.set_nodelay(true)?;
    Ok(stream)
}
