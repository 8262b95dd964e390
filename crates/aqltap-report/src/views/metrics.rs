//! Shows [`Metrics`] in Prometheus's classic text format.

use aqltap_trace::totals::DURATION_BOUNDS_NS;
use prometheus::TextEncoder;
use prometheus::proto::{
    Bucket, Counter, Gauge, Histogram, LabelPair, Metric, MetricFamily, MetricType,
};

use crate::analyses::metrics::{Metrics, OTHER};
use crate::gather::rises::{Gpu, GpuCount, GpuUse};

impl Metrics {
    /// The media type of [`Metrics::text`].
    pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

    /// The text for a scrape, or for a textfile collector.
    pub fn text(&self) -> String {
        let kernels = || (self.kernels.iter()).map(|(name, work)| ([("kernel", &**name)], work));
        let gpus = || self.gpus.iter().map(|(gpu, used)| (labels(gpu), used));
        let idle = gpus().flat_map(|([host, gpu], used)| {
            used.counts.iter().filter_map(move |(count, &ns)| {
                let GpuCount::IdleNs(cause) = count else {
                    return None;
                };
                Some(counter([("cause", cause), host, gpu], seconds(ns)))
            })
        });
        let families = [
            family(
                "aqltap_kernel_dispatches_total",
                "Dispatches that have finished.",
                MetricType::COUNTER,
                kernels().map(|(labels, work)| counter(labels, work.calls as f64)),
            ),
            family(
                "aqltap_kernel_gpu_seconds_total",
                "GPU time of the dispatches that have finished.",
                MetricType::COUNTER,
                kernels().map(|(labels, work)| counter(labels, seconds(work.ns))),
            ),
            family(
                "aqltap_dispatch_duration_seconds",
                "How long each timed dispatch ran.",
                MetricType::HISTOGRAM,
                gpus().map(|(labels, used)| durations(labels, used)),
            ),
            family(
                "aqltap_gpu_busy_seconds_total",
                "Time in which a process had a kernel running, summed over processes.",
                MetricType::COUNTER,
                gpus().map(|(labels, it)| counter(labels, seconds(count(it, GpuCount::BusyNs)))),
            ),
            family(
                "aqltap_gpu_idle_seconds_total",
                "Time between a process's kernels, summed over processes.",
                MetricType::COUNTER,
                idle,
            ),
            family(
                "aqltap_gpu_memory_used_bytes",
                "GPU memory that living processes hold.",
                MetricType::GAUGE,
                gpus().map(|(labels, used)| gauge(labels, used.memory_bytes as f64)),
            ),
            family(
                "aqltap_oldest_unfinished_packet_age_seconds",
                "Time since a living process submitted the oldest unfinished packet, or 0.",
                MetricType::GAUGE,
                gpus().map(|(labels, used)| gauge(labels, seconds(used.oldest_ns))),
            ),
            family(
                "aqltap_lost_records_total",
                "Records that were lost. Those that a bounded trace overwrote are not.",
                MetricType::COUNTER,
                (self.lost.iter()).map(|(kind, &lost)| counter([("kind", kind)], lost as f64)),
            ),
            family(
                "aqltap_living_processes",
                "Traced processes that are running.",
                MetricType::GAUGE,
                [gauge([], self.living as f64)],
            ),
            family(
                "aqltap_unreadable_traces",
                "Traces and folders that could not be read.",
                MetricType::GAUGE,
                [gauge([], self.unreadable.len() as f64)],
            ),
        ];
        let families = Vec::from_iter(families.into_iter().flatten());
        (TextEncoder::new().encode_to_string(&families)).expect("each has a name and a series")
    }
}

type Label<'a> = (&'a str, &'a str);

fn labels(gpu: &Option<Gpu>) -> [Label<'_>; 2] {
    match gpu {
        Some(gpu) => [("gpu", &gpu.pci_address), ("host", &gpu.host)],
        None => [("gpu", OTHER), ("host", OTHER)],
    }
}

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

fn count(used: &GpuUse, which: GpuCount) -> u64 {
    used.counts.get(&which).copied().unwrap_or(0)
}

/// The format has no place for a family with no series.
fn family(
    name: &str,
    help: &str,
    kind: MetricType,
    series: impl IntoIterator<Item = Metric>,
) -> Option<MetricFamily> {
    let mut family = MetricFamily::default();
    family.set_name(name.into());
    family.set_help(help.into());
    family.set_field_type(kind);
    family.set_metric(Vec::from_iter(series));
    (!family.get_metric().is_empty()).then_some(family)
}

fn series<const N: usize>(labels: [Label<'_>; N]) -> Metric {
    let pairs = labels.map(|(name, value)| {
        let mut pair = LabelPair::default();
        pair.set_name(name.into());
        pair.set_value(value.into());
        pair
    });
    Metric::from_label(pairs.into())
}

fn counter<const N: usize>(labels: [Label<'_>; N], value: f64) -> Metric {
    let (mut series, mut counter) = (series(labels), Counter::default());
    counter.set_value(value);
    series.set_counter(counter);
    series
}

fn gauge<const N: usize>(labels: [Label<'_>; N], value: f64) -> Metric {
    let (mut series, mut gauge) = (series(labels), Gauge::default());
    gauge.set_value(value);
    series.set_gauge(gauge);
    series
}

fn durations(labels: [Label<'_>; 2], used: &GpuUse) -> Metric {
    let bounds = DURATION_BOUNDS_NS.map(seconds);
    let mut calls = 0u64;
    let buckets = bounds.into_iter().enumerate().map(|(index, bound)| {
        calls = calls.saturating_add(count(used, GpuCount::Bucket(index)));
        let mut bucket = Bucket::default();
        bucket.set_upper_bound(bound);
        bucket.set_cumulative_count(calls);
        bucket
    });
    let (mut series, mut histogram) = (series(labels), Histogram::default());
    histogram.set_bucket(buckets.collect());
    let longer = count(used, GpuCount::Bucket(bounds.len()));
    histogram.set_sample_count(calls.saturating_add(longer));
    histogram.set_sample_sum(seconds(count(used, GpuCount::KernelNs)));
    series.set_histogram(histogram);
    series
}
