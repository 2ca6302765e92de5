//! What all the reconcilers of one process share.

use std::sync::Arc;

use super::reservations::Reservations;
use crate::broker_link::{Counts, PullRequests};
use crate::metrics::Metrics;
use crate::options::PodOptions;

pub struct Context<E> {
    pub environment: E,
    pub pod_options: PodOptions,
    pub metrics: Metrics,
    pub reservations: Reservations,
    pub counts: Counts,
    pub pull_requests: PullRequests,
}

impl<E> Context<E> {
    pub fn new(environment: E, pod_options: PodOptions, metrics: Metrics) -> Arc<Self> {
        Arc::new(Self {
            environment,
            pod_options,
            metrics,
            reservations: Reservations::default(),
            counts: Counts::default(),
            pull_requests: PullRequests::default(),
        })
    }
}
