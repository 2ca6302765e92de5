//! The pod's way to its broker. It does nothing in a pod that has none.
//!
//! | File | Does |
//! | --- | --- |
//! | `relay` | Takes programs' calls on loopback, and passes them on with the pod's token |
//! | `dialer` | Connects to the broker, and waits for one that is restarting |
//! | `probe` | Finds out whether the pod's NetworkPolicy is enforced |
//! | `git_config` | Leads git's ordinary URLs to the relay |
//!
//! It holds no key and decides nothing, since the workspace's programs can read all that it knows.

mod dialer;
mod git_config;
mod probe;
mod relay;

use std::net::Ipv4Addr;
use std::sync::Arc;

use parking_lot::Mutex;
use ptyard_protocol::broker::PORT;
use relay::Relay;
use tokio::net::TcpListener;

use crate::host::Host;

pub struct Broker {
    host: Arc<Host>,
    relay: Arc<Relay>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_listening: bool,
    is_probing: bool,
    git_config: Option<String>,
}

impl Broker {
    /// `budget_spent` is told the cause of each such refusal, before the caller is.
    pub fn new(host: Arc<Host>, budget_spent: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let relay = Arc::new(Relay::new(host.clone(), Box::new(budget_spent)));
        Self { host, relay, state: Mutex::default() }
    }

    /// Acts on the host's new settings. The port is open when it returns, so that no process finds it closed.
    pub fn configure(&self) {
        let settings = self.host.settings();
        let Some(access) = &settings.broker else { return };
        let mut state = self.state.lock();

        let config = git_config::text(&access.git);
        if state.git_config.as_ref() != Some(&config) {
            match git_config::write(&self.host.paths.run, &config) {
                Ok(()) => state.git_config = Some(config),
                Err(error) => eprintln!("cannot lead git to the broker: {error}"),
            }
        }

        if !state.is_listening {
            state.is_listening =
                self.listen().inspect_err(|error| eprintln!("cannot listen on {PORT}: {error}")).is_ok();
            self.host.report_broker(|report| report.is_port_taken = !state.is_listening);
        }
        if !state.is_probing {
            state.is_probing = true;
            tokio::spawn(probe::keep_probing(self.host.clone()));
        }
    }

    fn listen(&self) -> std::io::Result<()> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, PORT))?;
        listener.set_nonblocking(true)?;
        tokio::spawn(self.relay.clone().serve(TcpListener::from_std(listener)?));
        Ok(())
    }
}
