//! Listens on loopback, gives the user the link, and serves connections until a signal.

use std::io::Write;
use std::net::Ipv4Addr;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use ptyard_client::Client;
use tempfile::NamedTempFile;
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;

use super::assets::Assets;
use super::console::Console;
use super::guard::Token;
use super::router::router;
use crate::args::UiArgs;
use crate::exit::Exit;
use crate::listing::Scope;
use crate::output::{note, print};

/// Connections that have not been upgraded. More wait in the kernel's queue.
const MAX_CONNECTIONS: usize = 512;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub async fn serve(client: Client, args: UiArgs) -> Result<Exit> {
    let assets = Assets::load(&client, args.assets).await?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port))
        .await
        .with_context(|| format!("cannot listen on port {}; leave out --port for any free one", args.port))?;
    let console = Console { client, scope: Scope::from_flag(args.all_namespaces), token: Token::generate()?, assets };

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    // A browser never sends the fragment, and no cookie is set: cookies reach every port of a host.
    let link = format!("http://{}/#token={}", listener.local_addr()?, console.token.as_str());
    print(format!("{link}\n"))?;
    note("whoever has this link acts as you, until Ctrl-C stops the console");

    // The file must last until the browser has read it, and goes when the command ends.
    let mut _redirect_page = None;
    if !args.no_open {
        match open_browser(&link) {
            Ok(page) => _redirect_page = Some(page),
            Err(_) => note("open the link in a browser"),
        }
    }

    tokio::select! {
        result = accept_connections(listener, router(Arc::new(console))) => result?,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    Ok(Exit::SUCCESS)
}

/// Opens a private file that redirects to the link, since every user of this machine can read a browser's arguments.
fn open_browser(link: &str) -> std::io::Result<NamedTempFile> {
    let mut page = tempfile::Builder::new().prefix("ptyard-").suffix(".html").tempfile()?;
    write!(page, r#"<!doctype html><meta http-equiv="refresh" content="0;url={link}"><a href="{link}">ptyard</a>"#)?;

    let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut child = Command::new(opener)
        .arg(page.path())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    std::thread::spawn(move || child.wait());

    Ok(page)
}

/// `axum::serve` would limit neither the number of connections nor the time that a request's headers may take.
async fn accept_connections(listener: TcpListener, router: Router) -> Result<()> {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));

    loop {
        let slot = slots.clone().acquire_owned().await?;
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_RETRY).await;
            continue;
        };

        let router = router.clone();
        tokio::spawn(async move {
            serve_connection(stream, router).await;
            drop(slot);
        });
    }
}

async fn serve_connection(stream: TcpStream, router: Router) {
    let _ = stream.set_nodelay(true);

    // The timer turns on hyper's timeout for headers.
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
        .with_upgrades();
    let _ = connection.await;
}
