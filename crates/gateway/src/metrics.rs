//! The gateway's Prometheus metrics. No label holds a user's or an object's name.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Clone, Default)]
pub struct Metrics {
    calls: Family<Labels<2>, Counter>,
    streams: Gauge,
    bytes: Family<Labels<1>, Counter>,
}

pub(crate) struct OpenStream(Gauge);

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        registry.register("calls", "Session calls by route and HTTP status", metrics.calls.clone());
        registry.register("streams", "Open WebSockets", metrics.streams.clone());
        registry.register("bytes", "Bytes carried, in from clients and out to them", metrics.bytes.clone());
        let _ = (metrics.bytes_in(), metrics.bytes_out());
        metrics
    }

    pub(crate) fn count_call(&self, route: String, code: u16) {
        self.calls.get_or_create(&[("route", route), ("code", code.to_string())]).inc();
    }

    pub(crate) fn open_stream(&self) -> OpenStream {
        self.streams.inc();
        OpenStream(self.streams.clone())
    }

    pub(crate) fn bytes_in(&self) -> Counter {
        self.bytes.get_or_create_owned(&[("direction", "in".into())])
    }

    pub(crate) fn bytes_out(&self) -> Counter {
        self.bytes.get_or_create_owned(&[("direction", "out".into())])
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.0.dec();
    }
}
