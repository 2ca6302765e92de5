//! Takes connections from the sidecar's port, also when the process is out of descriptors.
//!
//! Such a connection would wait in the kernel's queue with no word. So one descriptor is kept spare, and given up for
//! as long as the listener needs to tell that connection what is wrong.

use std::os::fd::OwnedFd;
use std::time::Duration;

use futures::FutureExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;

use crate::descriptors;

/// The pause after an accept that failed even so.
const RETRY: Duration = Duration::from_millis(100);

pub enum Accepted {
    Ordinary(TcpStream),
    /// It has the spare descriptor, and must be closed before the next is accepted.
    OnSpare(TcpStream),
}

pub struct Acceptor {
    listener: TcpListener,
    spare: Option<OwnedFd>,
    /// Whether the last accept failed, so that the log says so only once.
    is_failing: bool,
}

impl Acceptor {
    pub fn new(listener: TcpListener) -> Self {
        Self { listener, spare: None, is_failing: false }
    }

    pub async fn accept(&mut self) -> Accepted {
        loop {
            if self.spare.is_none() {
                self.spare = descriptors::placeholder().ok();
            }

            let error = match self.listener.accept().await {
                Ok((stream, _)) => {
                    self.is_failing = false;
                    return Accepted::Ordinary(stream);
                }
                Err(error) => error,
            };
            if !self.is_failing {
                eprintln!("cannot accept a connection: {error}");
                self.is_failing = true;
            }

            if descriptors::is_shortage(&error) && self.spare.take().is_some() {
                // Linux looks for a descriptor before it looks for a connection, so there may be none. Waiting for one
                // would leave the spare for others to take.
                match self.listener.accept().now_or_never() {
                    Some(Ok((stream, _))) => return Accepted::OnSpare(stream),
                    None => continue,
                    Some(Err(_)) => {}
                }
            }
            sleep(RETRY).await;
        }
    }
}
