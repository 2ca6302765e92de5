//! Listens on loopback, gives the user the link, and serves connections until a signal.

use std::future::ready;
use std::io::Write;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use ptyard_client::Client;
use ptyard_console::{Assets, Caller, Scope, accept_connections};
use tempfile::NamedTempFile;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::guard::Token;
use super::router::router;
use crate::args::UiArgs;
use crate::exit::Exit;
use crate::output::{note, print};

const MAX_CONNECTIONS: usize = 512;

pub async fn serve(client: Client, args: UiArgs) -> Result<Exit> {
    let assets = load_assets(&client, args.assets).await?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port))
        .await
        .with_context(|| format!("cannot listen on port {}; leave out --port for any free one", args.port))?;
    let token = Token::generate()?;
    let scope = if args.all_namespaces { Scope::All } else { Scope::One };

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    // A browser never sends the fragment, and no cookie is set: cookies reach every port of a host.
    let link = format!("http://{}/#token={}", listener.local_addr()?, token.as_str());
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

    let router = router(Caller::new(client, scope, None), token, assets);
    tokio::select! {
        () = accept_connections(listener, router, MAX_CONNECTIONS, |stream| ready(Ok(stream))) => {}
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    Ok(Exit::SUCCESS)
}

async fn load_assets(client: &Client, folder: Option<PathBuf>) -> Result<Assets> {
    if let Some(folder) = folder {
        return Assets::in_folder(folder.clone()).with_context(|| format!("{} has no index.html", folder.display()));
    }

    let files = client.console().await.context("cannot get the console from the operator")?;
    Ok(Assets::Bundle(files))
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
