//! The task behind a link: dials the broker, renews its certificate, moves updates and reports, and dials again.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use ptyard_cluster::rate_limit::RateLimit;
use ptyard_cluster::sidecars::Sidecars;
use ptyard_cluster::{describe, pki};
use ptyard_protocol::broker::{HEARTBEAT, MESSAGE_BYTES, Report, SILENCE};
use tokio::time::error::Elapsed;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::codec::{Framed, LinesCodec, LinesCodecError};

use super::instructions::Instructions;
use super::link::FarEnd;
use crate::backoff::Backoff;
use crate::text::{self, clip};

const REDIAL: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(1));
/// The broker's pod is in a user's namespace, so what it says is bounded. It needs one report a second.
const REPORTS_PER_SECOND: u32 = 5;
const REPORT_BURST: u32 = 20;
const SECRET_PROBLEMS: usize = 48;
const REFUSALS: usize = 256;

/// Why a connection ended. The text goes into status.
#[derive(Debug, thiserror::Error)]
enum LinkError {
    #[error(transparent)]
    Dial(#[from] std::io::Error),
    #[error(transparent)]
    Lines(#[from] LinesCodecError),
    #[error(transparent)]
    TimedOut(#[from] Elapsed),
    #[error(transparent)]
    Certificate(#[from] pki::Error),
    #[error(transparent)]
    Encoding(#[from] serde_json::Error),
    #[error("the broker closed the link")]
    Closed,
    #[error("the broker sent an invalid report")]
    InvalidReport,
    #[error("the broker does not answer")]
    Silent,
}

/// Runs until the reconciler's end is dropped.
pub async fn maintain(sidecars: Arc<Sidecars>, mut end: FarEnd) {
    let reports = end.reports.clone();
    let limit = RateLimit::new(REPORTS_PER_SECOND, REPORT_BURST);

    let keep_dialling = async {
        let mut failures = 0;
        loop {
            let began = Instant::now();
            let Err(error) = exchange(&sidecars, &mut end, &limit).await;
            end.disconnected(describe(&error), Instant::now().into_std());

            failures = if began.elapsed() > SILENCE { 0 } else { failures + 1 };
            sleep(REDIAL.delay(failures)).await;
        }
    };
    tokio::select! {
        () = reports.closed() => {}
        () = keep_dialling => {}
    }
}

async fn exchange(sidecars: &Sidecars, end: &mut FarEnd, limit: &RateLimit) -> Result<Infallible, LinkError> {
    end.instructions.wait_for(Option::is_some).await.map_err(|_| LinkError::Closed)?;
    let stream = sidecars.dial_broker(&end.address.broker_uid, end.address.ip).await?;
    let mut lines = Framed::new(stream, LinesCodec::new_with_max_length(MESSAGE_BYTES));

    let authority = sidecars.authority();
    let mut sent: Option<Arc<Instructions>> = None;
    let mut heard_at = Instant::now();
    let mut send_at = heard_at;
    // The certificate that a pod starts with is as old as its AccessBroker, so the first update renews it.
    let mut renew_at = heard_at;

    loop {
        tokio::select! {
            line = lines.next() => {
                let report = serde_json::from_str(&line.ok_or(LinkError::Closed)??).map_err(|_| LinkError::InvalidReport)?;
                end.received(bounded(report)).await;
                limit.spend(1).await;
                heard_at = Instant::now();
                continue;
            }
            changed = end.instructions.changed() => changed.map_err(|_| LinkError::Closed)?,
            () = sleep_until(send_at.min(renew_at)) => {}
            () = sleep_until(heard_at + SILENCE) => return Err(LinkError::Silent),
        }

        let instructions = end.instructions.borrow_and_update().clone().unwrap_or_default();
        let mut update = instructions.update_from(sent.as_deref());
        if Instant::now() >= renew_at {
            update.identity = Some(authority.for_broker(&end.address.broker_uid)?);
            renew_at = Instant::now() + authority.lifetime / 2;
        }
        timeout(SILENCE, lines.send(serde_json::to_string(&update)?)).await??;
        sent = Some(instructions);
        send_at = Instant::now() + HEARTBEAT;
    }
}

fn bounded(mut report: Report) -> Report {
    report.secret_problems.truncate(SECRET_PROBLEMS);
    report.refusals.truncate(REFUSALS);

    let refusals = report.refusals.iter_mut().map(|refusal| &mut refusal.message);
    let providers = report.accounts.iter_mut().filter_map(|account| Some(&mut account.failing.as_mut()?.provider));
    for message in report.secret_problems.iter_mut().chain(refusals).chain(providers) {
        *message = clip(message, text::MESSAGE_BYTES).replace(char::is_control, "");
    }
    report
}
