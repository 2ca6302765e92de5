//! The body of a sidecar's answer, on its way to the client.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use axum::BoxError;
use bytes::Bytes;
use futures::FutureExt;
use hyper::body::{Body, Frame, Incoming};
use prometheus_client::metrics::counter::Counter;

use super::authorized_call::Interruption;

/// Passes frames on, and counts their bytes, until the body ends or the call is interrupted.
pub struct AnswerBody {
    body: Incoming,
    /// `None` once it has happened.
    interruption: Option<Interruption>,
    bytes_sent: Counter,
}

impl AnswerBody {
    pub fn new(body: Incoming, interruption: Interruption, bytes_sent: Counter) -> Self {
        Self { body, interruption: Some(interruption), bytes_sent }
    }
}

impl Body for AnswerBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Some(interruption) = &mut self.interruption else { return Poll::Ready(None) };

        // An error, and not a clean end, so that a download which is cut off does not look whole.
        if let Poll::Ready(error) = interruption.poll_unpin(context) {
            self.interruption = None;
            return Poll::Ready(Some(Err(error.into())));
        }

        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if let Some(Ok(frame)) = &frame
            && let Some(data) = frame.data_ref()
        {
            self.bytes_sent.inc_by(data.len() as u64);
        }
        Poll::Ready(frame.map(|frame| frame.map_err(BoxError::from)))
    }
}
