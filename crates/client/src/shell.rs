//! The session routes of one Shell.

use bytes::Bytes;
use futures::stream::BoxStream;
use ptyard_protocol::attach::{AttachQuery, CastQuery, LogQuery, SUBPROTOCOL, Screen, Ticket};
use ptyard_protocol::drive::{self, Answer};
use ptyard_protocol::header;

use crate::transport::{self, Endpoint};
use crate::{AttachOptions, Attachment, Result, Socket};

#[derive(Clone)]
pub struct Shell(pub(crate) Endpoint);

pub struct Log {
    pub session_id: String,
    /// The offset of its first byte. Earlier output has left the ring.
    pub start: u64,
    /// Where to go on from, unless it is being followed.
    pub offset: u64,
    pub body: BoxStream<'static, Result<Bytes>>,
}

macro_rules! verbs {
    ($($verb:ident: $request:ident,)*) => {$(
        #[doc = concat!("See [`drive::", stringify!($request), "`].")]
        pub async fn $verb(&self, request: &drive::$request) -> Result<Answer> {
            self.0.post(concat!("exec/", stringify!($verb)), request).await
        }
    )*};
}

impl Shell {
    /// For a Shell that was created a moment ago, perhaps in place of another of its name.
    pub fn with_uid(mut self, uid: Option<String>) -> Self {
        self.0.uid = uid;
        self
    }

    verbs! { run: Run, send: Send, step: Step, wait: Wait, cancel: Cancel, stop: Stop, resize: Resize, }

    pub async fn screen(&self) -> Result<Screen> {
        self.0.get("log/screen", &()).await
    }

    pub async fn log(&self, query: &LogQuery) -> Result<Log> {
        let response = self.0.open("log", query).await?;
        let number = |name| transport::header(&response, name).and_then(|text| text.parse().ok()).unwrap_or(0);
        let session_id = transport::header(&response, header::SESSION).unwrap_or_default();
        Ok(Log {
            session_id,
            start: number(header::START),
            offset: number(header::OFFSET),
            body: Box::pin(transport::pieces(response)),
        })
    }

    /// A session's recording, as asciicast v2.
    pub async fn cast(&self, query: &CastQuery) -> Result<BoxStream<'static, Result<Bytes>>> {
        Ok(Box::pin(transport::pieces(self.0.open("log/cast", query).await?)))
    }

    /// For a browser to attach with, or with `read_only` to watch with.
    pub async fn ticket(&self, read_only: bool) -> Result<Ticket> {
        self.0.get(if read_only { "log/ticket" } else { "attach/ticket" }, &()).await
    }

    /// One bare connection of the attach protocol.
    pub async fn socket(&self, query: &AttachQuery, read_only: bool) -> Result<Socket> {
        self.0.socket(if read_only { "log/watch" } else { "attach" }, query, Some(SUBPROTOCOL)).await
    }

    /// A terminal that reconnects by itself.
    pub async fn attach(&self, options: AttachOptions) -> Result<Attachment> {
        Attachment::open(self.clone(), options).await
    }
}
