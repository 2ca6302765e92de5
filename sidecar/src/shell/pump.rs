//! The one task of a session that waits on its PTY. It takes output, writes queued input, and ends the session when
//! the process has exited. Reading and writing never wait for each other.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::pty::READ_SIZE;
use super::session::Session;

pub async fn run(session: Arc<Session>) {
    let mut exited = pin!(session.child.exited());
    let mut exit = None;

    while let Some(work) = session.pump_work() {
        if exit.is_some() && !work.is_stopping {
            // The last chance to take the directory that the shell has noted.
            session.cwd();
            return session.finish(exit);
        }

        let held_since = work.waits_for_viewers.then(Instant::now);
        tokio::select! {
            count = poll_fn(|context| session.poll_output(context, work.batch)), if work.hold_back.is_none() => {
                if count >= READ_SIZE {
                    tokio::task::yield_now().await;
                }
            }
            () = poll_fn(|context| session.poll_input(context)), if work.has_input => {}
            () = elapsed(work.hold_back) => {}
            () = session.pump_work_changed() => {}
            status = &mut exited, if exit.is_none() => exit = Some(status),
        }
        if let Some(since) = held_since {
            session.waited_for_viewers(since.elapsed());
        }
    }
}

/// Never returns if there is no time to wait for.
async fn elapsed(time: Option<Duration>) {
    match time {
        Some(time) => sleep(time).await,
        None => pending().await,
    }
}
