//! Passes a server's answer on, piece by piece as it comes.

use std::io;
use std::sync::Arc;

use axum::body::{Body, BodyDataStream};
use axum::response::Response;
use bytes::Bytes;
use futures::StreamExt;
use http::header::{AUTHORIZATION, SET_COOKIE, WWW_AUTHENTICATE};
use hyper::ext::ReasonPhrase;
use tokio::time::timeout;

use crate::call::Call;
use crate::redactor::Redactor;
use crate::{headers, limits};

/// Sees each piece of an answer before the caller does. It is dropped when the answer ends, or the caller leaves.
pub trait Observer: Send + 'static {
    /// Gives what to pass on.
    fn piece(&mut self, piece: Bytes) -> io::Result<Bytes>;

    /// Gives what was held back.
    fn end(&mut self) -> Bytes;
}

pub struct Unobserved;

impl Observer for Unobserved {
    fn piece(&mut self, piece: Bytes) -> io::Result<Bytes> {
        Ok(piece)
    }

    fn end(&mut self) -> Bytes {
        Bytes::new()
    }
}

/// Removes from the head of an answer to a call with a key whatever would let the caller go on without the broker.
pub fn remove_credentials(response: &mut Response, redactor: &Redactor) {
    response.extensions_mut().remove::<ReasonPhrase>();

    let headers = response.headers_mut();
    let revealing = headers.iter().filter(|(_, value)| redactor.finds_any(value.as_bytes()));
    let mut names: Vec<_> = revealing.map(|(name, _)| name.clone()).collect();
    names.extend([SET_COOKIE, AUTHORIZATION, WWW_AUTHENTICATE]);
    for name in names {
        headers.remove(name);
    }
}

/// A body that breaks off breaks the caller's connection too, so that it cannot be taken for whole.
pub fn relay(call: Arc<Call>, response: Response, observer: impl Observer, redactor: Redactor) -> Response {
    call.note(|entry| entry.status = Some(response.status().as_u16()));
    let (mut head, body) = response.into_parts();
    headers::remove_hop_by_hop(&mut head.headers);
    head.version = http::Version::HTTP_11;

    let relay = Relay { pieces: body.into_data_stream(), observer, redactor, has_ended: false, _call: call };
    let pieces = futures::stream::try_unfold(relay, async |mut relay| {
        let piece = relay.next().await?;
        io::Result::Ok(piece.map(|piece| (piece, relay)))
    });
    Response::from_parts(head, Body::from_stream(pieces))
}

struct Relay<O> {
    pieces: BodyDataStream,
    observer: O,
    redactor: Redactor,
    has_ended: bool,
    _call: Arc<Call>,
}

impl<O: Observer> Relay<O> {
    async fn next(&mut self) -> io::Result<Option<Bytes>> {
        if self.has_ended {
            return Ok(None);
        }

        if let Some(piece) = timeout(limits::SILENCE, self.pieces.next()).await? {
            let piece = self.observer.piece(piece.map_err(io::Error::other)?)?;
            return Ok(Some(self.redactor.push(piece)));
        }

        self.has_ended = true;
        let last = self.redactor.push(self.observer.end());
        Ok(Some([last, self.redactor.finish()].concat().into()))
    }
}
