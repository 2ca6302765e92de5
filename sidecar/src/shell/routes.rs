//! A Shell's `attach` and `log` routes: one function for each operation, which the server's router calls.

use std::sync::Arc;

use super::attach::{self, Mode};
use super::log;
use super::shell::Shell;
use crate::http::{self, Reply, Request};

pub async fn attach(shell: Arc<Shell>, request: Request) -> Reply {
    attach::accept(&shell, request, Mode::Attach).await
}

pub async fn watch(shell: Arc<Shell>, request: Request) -> Reply {
    attach::accept(&shell, request, Mode::Watch).await
}

pub async fn log(shell: Arc<Shell>, request: Request) -> Reply {
    let query = http::query(&request)?;
    log::output(&shell, &query).await
}

pub async fn screen(shell: Arc<Shell>, request: Request) -> Reply {
    let query = http::query(&request)?;
    log::screen(&shell, &query).await
}

pub async fn cast(shell: Arc<Shell>, request: Request) -> Reply {
    let query = http::query(&request)?;
    log::cast(&shell, query).await
}
