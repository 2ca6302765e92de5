//! The gateway's Prometheus metrics. No label holds a user's or an object's name.

use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

#[derive(Clone, Default)]
pub struct Metrics {
    calls: Family<CallLabels, Counter>,
    streams: Gauge,
    bytes: Family<ByteLabels, Counter>,
    archive_reads: Family<ArchiveLabels, Counter>,
}

/// What came of turning to the archive.
#[derive(Clone, Copy)]
pub(crate) enum ArchiveRead {
    Complete,
    Behind,
    Missing,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ArchiveLabels {
    result: &'static str,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct CallLabels {
    route: String,
    code: u16,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ByteLabels {
    direction: &'static str,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        registry.register("calls", "Session calls by route and HTTP status", metrics.calls.clone());
        registry.register("streams", "Open WebSockets", metrics.streams.clone());
        registry.register("bytes", "Bytes carried, in from clients and out to them", metrics.bytes.clone());
        registry.register(
            "archive_reads",
            "Calls that turned to the archive, by result",
            metrics.archive_reads.clone(),
        );

        // A series appears once it has been asked for, and these two should read 0 until then.
        metrics.bytes_in();
        metrics.bytes_out();

        metrics
    }

    pub(crate) fn count_call(&self, route: String, code: u16) {
        self.calls.get_or_create(&CallLabels { route, code }).inc();
    }

    pub(crate) fn count_archive_read(&self, read: ArchiveRead) {
        let result = match read {
            ArchiveRead::Complete => "complete",
            ArchiveRead::Behind => "behind",
            ArchiveRead::Missing => "missing",
            ArchiveRead::Failed => "failed",
        };
        self.archive_reads.get_or_create(&ArchiveLabels { result }).inc();
    }

    pub(crate) fn open_stream(&self) -> OpenStream {
        self.streams.inc();
        OpenStream(self.streams.clone())
    }

    pub(crate) fn bytes_in(&self) -> Counter {
        self.bytes.get_or_create_owned(&ByteLabels { direction: "in" })
    }

    pub(crate) fn bytes_out(&self) -> Counter {
        self.bytes.get_or_create_owned(&ByteLabels { direction: "out" })
    }
}

/// Counts as one open WebSocket until it is dropped.
pub(crate) struct OpenStream(Gauge);

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.0.dec();
    }
}
