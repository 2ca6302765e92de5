//! The operator's connection: orders come in, and reports go out whenever something has changed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use ptyard_protocol::limits;
use ptyard_protocol::link::{Hello, Order, Report};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::tls::Identity;
use crate::Sidecar;
use crate::http::{Reply, Request};
use crate::socket::{self, Socket, json};

const CAPABILITIES: [&str; 8] = ["shells", "drive", "files", "agent", "setup", "sleep", "ports", "record"];

pub fn serve(sidecar: Arc<Sidecar>, identity: Arc<Identity>, request: Request) -> Reply {
    socket::accept(request, None, limits::ORDER, async move |socket| drop(converse(&sidecar, &identity, socket).await))
}

async fn converse(sidecar: &Arc<Sidecar>, identity: &Identity, mut socket: Socket) -> Result<(), Error> {
    let (link, mut changed) = (sidecar.fence.lock().open(), sidecar.host.subscribe());
    let mut told = by_object(state(sidecar));
    socket.send(json(&Report::Hello(state(sidecar)))).await?;
    loop {
        tokio::select! {
            // The operator pings, so silence means that it has gone.
            message = timeout(limits::PING_TIMEOUT, socket.next()) => match message.ok().flatten().transpose()? {
                // If anyone is still at the other end, they dial again and order whatever they want by then.
                Some(Message::Text(_)) if !sidecar.fence.lock().is_newest(link) => return Ok(()),
                Some(Message::Text(text)) => match serde_json::from_str(&text) {
                    Ok(order) => obey(sidecar, identity, order),
                    Err(error) => eprintln!("cannot read an order: {error}"),
                },
                Some(_) => {}
                None => return Ok(()),
            },
            _ = changed.changed() => {
                let now = by_object(state(sidecar));
                let gone = told.keys().filter(|uid| !now.contains_key(*uid)).map(|uid| Report::Gone { uid: uid.clone() });
                let new = now.iter().filter(|(uid, report)| told.get(*uid) != Some(report)).map(|(_, report)| report.clone());
                for report in gone.chain(new).collect::<Vec<_>>() {
                    socket.feed(json(&report)).await?;
                }
                socket.flush().await?;
                told = now;
            }
        }
    }
}

fn state(sidecar: &Sidecar) -> Hello {
    Hello {
        version: env!("CARGO_PKG_VERSION").into(),
        capabilities: CAPABILITIES.map(String::from).into(),
        boot_id: sidecar.host.boot_id.clone(),
        shells: sidecar.shells.reports(),
        conversations: sidecar.agent.reports(),
        agent: sidecar.agent.process.state(),
        setup: sidecar.host.setup(),
        usage: sidecar.host.usage(),
        configured: sidecar.host.is_configured(),
    }
}

fn by_object(state: Hello) -> BTreeMap<String, Report> {
    let shells = state.shells.into_iter().map(|shell| (shell.uid.clone(), Report::Shell(shell)));
    let conversations = state.conversations.into_iter().map(|it| (it.uid.clone(), Report::Conversation(it)));
    let own = [
        ("/agent", Report::Agent(state.agent)),
        ("/setup", Report::Setup(state.setup)),
        ("/usage", Report::Usage(state.usage)),
    ];
    shells.chain(conversations).chain(own.map(|(key, report)| (key.into(), report))).collect()
}

/// Whatever takes time goes on in a task, so that one slow stop delays no other order.
fn obey(sidecar: &Arc<Sidecar>, identity: &Identity, order: Order) {
    let sidecar = sidecar.clone();
    match order {
        _ if sidecar.host.is_asleep() || !sidecar.fence.lock().admits(&order) => {}
        Order::Configure(settings) => {
            sidecar.setup.configure(&settings.provision);
            sidecar.host.configure(settings);
        }
        Order::Sleep { question, idle_ms } => {
            let working =
                sidecar.setup.is_working() || sidecar.shells.sessions().iter().any(|session| session.is_working());
            sidecar.host.ask_to_sleep(question, Duration::from_millis(idle_ms), working);
        }
        Order::Start(start) => sidecar.shells.start(&start),
        Order::Remember(report) => sidecar.shells.remember(report),
        Order::Converse(converse) => sidecar.agent.converse(converse),
        Order::Stop { uid, session_id } => sidecar.shells.stop(&uid, &session_id),
        Order::Forget { uid } => {
            tokio::spawn(async move { tokio::join!(sidecar.shells.forget(&uid), sidecar.agent.forget(&uid)) });
        }
        Order::Renew { identity: pem } => {
            if let Err(error) = identity.renew(&pem) {
                eprintln!("cannot renew the certificate: {error}");
            }
        }
        Order::Unknown => {}
    }
}
