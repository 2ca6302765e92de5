//! Hands a call to the part that it is for.

use std::sync::Arc;

use axum::extract::Request;
use axum::response::Response;
use http::{Method, Uri};
use ptyard_protocol::broker::LOCAL_AUTHORITY;

use crate::call::{Call, Kind};
use crate::refusal::{Form, Ground};
use crate::{egress, git, model};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Tunnel,
    PlainHttp,
    Provider,
    Git,
    Lfs,
    Transfer,
    Unknown,
}

impl Route {
    pub fn of(method: &Method, uri: &Uri) -> Self {
        if method == Method::CONNECT {
            return Self::Tunnel;
        }
        // A program that ignores NO_PROXY asks the proxy for the broker's own routes.
        if uri.authority().is_some_and(|authority| authority != LOCAL_AUTHORITY) {
            return Self::PlainHttp;
        }

        match uri.path() {
            path if path.starts_with(model::PREFIX) => Self::Provider,
            path if path.starts_with(git::PREFIX) && path.contains("/info/lfs/") => Self::Lfs,
            path if path.starts_with(git::PREFIX) => Self::Git,
            path if path.starts_with(git::TRANSFER_PREFIX) => Self::Transfer,
            _ => Self::Unknown,
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Tunnel | Self::PlainHttp => Kind::Egress,
            Self::Provider => Kind::Model,
            Self::Git | Self::Lfs | Self::Transfer => Kind::Git,
            Self::Unknown => Kind::Unknown,
        }
    }

    pub fn form(self) -> Form {
        match self {
            Self::Tunnel | Self::PlainHttp => Form::StatusLine,
            Self::Provider | Self::Lfs | Self::Transfer => Form::Json,
            Self::Git | Self::Unknown => Form::Text,
        }
    }

    /// Each part's future is boxed, so that a long stream does not keep the memory that the largest of them needs.
    pub async fn answer(self, call: Arc<Call>, request: Request) -> Response {
        let answer = match self {
            Self::Tunnel => Box::pin(egress::tunnel(call.clone(), request)).await,
            Self::PlainHttp => Box::pin(egress::forward(call.clone(), request)).await,
            Self::Provider => Box::pin(model::forward(call.clone(), request)).await,
            Self::Git | Self::Lfs => Box::pin(git::forward(call.clone(), request)).await,
            Self::Transfer => Box::pin(git::transfer(call.clone(), request)).await,
            Self::Unknown => {
                Err(Ground::NotFound.because("this is the workspace's broker; models are at /providers/NAME/"))
            }
        };

        answer.unwrap_or_else(|refusal| {
            let response = refusal.to_response(self.form());
            call.note(|entry| entry.refusal = Some(refusal));
            response
        })
    }
}
