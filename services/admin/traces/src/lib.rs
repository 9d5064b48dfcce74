//! Sends the engine's spans to an OpenTelemetry collector. No run ever waits for it.

mod convert;
mod settings;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use jetjob_engine::trace::{Sampler, Span};
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::trace::SpanExporter as _;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::settings::Settings;

const MOST_WAITING: usize = 50_000;
const BATCH_SPANS: usize = 1000;
/// After a batch that was not full, so that a quiet cluster makes few requests.
const PAUSE: Duration = Duration::from_millis(500);
const CLOSE_WITHIN: Duration = Duration::from_secs(3);
const COMPLAIN_EVERY: Duration = Duration::from_secs(60);

pub struct Traces {
    pub sampler: Sampler,
    queue: mpsc::Sender<Box<Span>>,
    /// Spans that found the queue full, and are not yet in the log.
    overflow: Arc<AtomicUsize>,
    closing: CancellationToken,
}

impl Traces {
    /// `None` unless the `OTEL_` variables name a collector. `instance` tells this admin from the others.
    pub fn start(instance: &str) -> anyhow::Result<Option<Self>> {
        let Some(settings) = Settings::read(|name| std::env::var(name).ok())? else { return Ok(None) };
        let (exporter, (queue, spans)) = (settings.exporter(instance)?, mpsc::channel(MOST_WAITING));
        let collector = settings.endpoint.origin().ascii_serialization();
        info!("sending traces to {collector}");
        let (overflow, closing) = (Arc::<AtomicUsize>::default(), CancellationToken::new());
        tokio::spawn(export(exporter, collector, spans, overflow.clone(), closing.clone()));
        Ok(Some(Self { sampler: settings.sampler, queue, overflow, closing }))
    }

    pub fn send(&self, span: Box<Span>) {
        if self.queue.try_send(span).is_err() {
            self.overflow.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Sends what still waits.
    pub async fn close(&self) {
        self.closing.cancel();
        if timeout(CLOSE_WITHIN, self.queue.closed()).await.is_err() {
            warn!("the last spans are lost: the collector did not take them within {CLOSE_WITHIN:?}");
        }
    }
}

async fn export(
    exporter: SpanExporter,
    collector: String,
    mut spans: mpsc::Receiver<Box<Span>>,
    overflow: Arc<AtomicUsize>,
    closing: CancellationToken,
) {
    let (mut batch, mut lost, mut cause, mut quiet_until) = (Vec::new(), 0, None, Instant::now());
    loop {
        let count = tokio::select! {
            biased;
            count = spans.recv_many(&mut batch, BATCH_SPANS) => count,
            () = closing.cancelled() => 0,
        };
        if count == 0 {
            return;
        }
        // The library has tried again where that could help.
        if let Err(failure) = exporter.export(batch.drain(..).map(|span| convert::span_data(*span)).collect()).await {
            (lost, cause) = (lost + count, Some(failure.to_string()));
        }
        lost += overflow.swap(0, Ordering::Relaxed);
        if lost > 0 && quiet_until <= Instant::now() {
            let cause =
                cause.take().unwrap_or_else(|| "it is too slow; trace fewer runs with OTEL_TRACES_SAMPLER".into());
            warn!("{lost} spans did not reach the collector at {collector}: {cause}");
            (lost, quiet_until) = (0, Instant::now() + COMPLAIN_EVERY);
        }
        if count < BATCH_SPANS {
            closing.run_until_cancelled(sleep(PAUSE)).await;
        }
    }
}
