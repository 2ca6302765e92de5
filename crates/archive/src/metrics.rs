//! The archive's Prometheus metrics. No label holds a namespace or a name.

use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use ptyard_cluster::archive::Error;

#[derive(Clone, Default)]
pub struct Metrics {
    pub(crate) written_bytes: Counter,
    pub(crate) deleted_bytes: Counter,
    pub(crate) answers: Counter,
    failures: Family<FailureLabels, Counter>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct FailureLabels {
    cause: &'static str,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        registry.register("archive_written_bytes", "Bytes written to the store", metrics.written_bytes.clone());
        registry.register("archive_deleted_bytes", "Bytes deleted from the store", metrics.deleted_bytes.clone());
        registry.register("archive_answers", "Session calls that the archive answered", metrics.answers.clone());
        registry.register("archive_failures", "Calls to the archive that failed, by cause", metrics.failures.clone());
        metrics
    }

    pub(crate) fn count_failure(&self, error: &Error) {
        let cause = match error {
            Error::Unavailable(_) => "unavailable",
            Error::Full(_) => "full",
            Error::OverLimit(_) => "over_limit",
            Error::Damaged(_) => "damaged",
            Error::Conflict(_) => "conflict",
            Error::Refused(_) => "refused",
        };
        self.failures.get_or_create(&FailureLabels { cause }).inc();
    }
}
