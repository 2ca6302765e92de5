//! The two ends of a link to a broker, within the operator.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use ptyard_cluster::cache::BrokerPod;
use ptyard_protocol::broker::Report;
use tokio::sync::{Notify, mpsc, watch};

use super::instructions::Instructions;
use crate::sidecar::Outage;

/// Reports that wait for the reconciler. Beyond them the socket is not read.
const QUEUED_REPORTS: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BrokerAddress {
    /// The AccessBroker's, which its certificate names.
    pub broker_uid: String,
    pub pod_uid: String,
    pub ip: IpAddr,
}

impl BrokerAddress {
    /// A pod has none until it has been given an IP.
    pub fn of(pod: &BrokerPod, broker_uid: &str) -> Option<Self> {
        let ip = pod.status.pod_ip.as_ref()?.parse().ok()?;
        Some(Self { broker_uid: broker_uid.into(), pod_uid: pod.metadata.uid.clone()?, ip })
    }
}

/// The reconciler's end. The far end stops when this is dropped.
pub struct BrokerLink {
    pub address: BrokerAddress,
    instructions: watch::Sender<Option<Arc<Instructions>>>,
    reports: mpsc::Receiver<Report>,
    outage: watch::Receiver<Option<Outage>>,
}

/// The end of whoever talks to the broker.
pub struct FarEnd {
    pub address: BrokerAddress,
    /// Nothing until the reconciler has said any.
    pub instructions: watch::Receiver<Option<Arc<Instructions>>>,
    pub reports: mpsc::Sender<Report>,
    outage: watch::Sender<Option<Outage>>,
    wake: Arc<Notify>,
}

impl BrokerLink {
    /// `wake` is notified of each report, and whenever the link comes or goes.
    pub fn new(address: BrokerAddress, wake: Arc<Notify>, now: Instant) -> (Self, FarEnd) {
        let instructions = watch::Sender::new(None);
        let outage = watch::Sender::new(Some(Outage { since: now, cause: "connecting".into() }));
        let (sender, reports) = mpsc::channel(QUEUED_REPORTS);

        let link = Self { address: address.clone(), outage: outage.subscribe(), reports, instructions };
        let far_end = FarEnd { address, instructions: link.instructions.subscribe(), reports: sender, outage, wake };
        (link, far_end)
    }

    pub fn instruct(&self, instructions: Instructions) {
        if self.instructions.borrow().as_deref() != Some(&instructions) {
            self.instructions.send_replace(Some(Arc::new(instructions)));
        }
    }

    pub fn next_report(&mut self) -> Option<Report> {
        self.reports.try_recv().ok()
    }

    /// Nothing while the broker has its instructions and answers.
    pub fn outage(&self) -> Option<Outage> {
        self.outage.borrow().clone()
    }
}

impl FarEnd {
    pub async fn received(&self, report: Report) {
        if self.reports.send(report).await.is_ok() {
            self.outage.send_replace(None);
            self.wake.notify_one();
        }
    }

    pub fn disconnected(&self, cause: String, now: Instant) {
        let before = self.outage.borrow().clone();
        if before.as_ref().is_none_or(|outage| outage.cause != cause) {
            self.outage.send_replace(Some(Outage { since: before.map_or(now, |outage| outage.since), cause }));
            self.wake.notify_one();
        }
    }
}
