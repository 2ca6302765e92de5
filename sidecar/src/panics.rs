//! What a panic does: on whichever task or thread it happens, the sidecar stops as it does on SIGTERM, and fails.
//!
//! tokio would drop the one task and go on. But that task may be all that can end a session or answer a call, and what
//! it had locked may be half changed. Stopping marks running work as lost and completes the records, and the kubelet
//! then starts the container again. `main` is the only caller.

use std::io;
use std::panic;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

/// How long the stop may take. It may be waiting for the very task that has gone.
const STOP_LIMIT: Duration = Duration::from_secs(15);

/// Runs `serve`, which must stop when its token is cancelled. After any panic in the process, the result is an error.
pub async fn stop_on_panic(serve: impl AsyncFnOnce(CancellationToken) -> io::Result<()>) -> io::Result<()> {
    let panicked = CancellationToken::new();
    let print = panic::take_hook();
    let in_hook = panicked.clone();
    panic::set_hook(Box::new(move |panic| {
        print(panic);
        in_hook.cancel();
    }));

    let overdue = async {
        panicked.cancelled().await;
        sleep(STOP_LIMIT).await;
    };
    tokio::select! {
        result = serve(panicked.clone()) => result?,
        () = overdue => {}
    }

    if panicked.is_cancelled() {
        return Err(io::Error::other("stopped after a panic, which is a bug in ptyard"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::disk;

    // One test, since the process has one hook.
    #[tokio::test(start_paused = true)]
    async fn a_panic_in_a_task_or_on_a_disk_thread_ends_the_sidecar_even_if_its_stop_hangs() {
        let mut has_stopped = false;
        let in_order = stop_on_panic(async |panicked| {
            tokio::spawn(async { panic!("in a task") });
            panicked.cancelled().await;
            has_stopped = true;
            Ok(())
        });
        assert!(in_order.await.is_err());
        assert!(has_stopped);

        let hanging = stop_on_panic(async |_| {
            tokio::spawn(disk::run(|| panic!("on a disk thread")));
            std::future::pending().await
        });
        assert!(hanging.await.is_err());
    }
}
