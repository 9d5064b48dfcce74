//! A span as OpenTelemetry's exporter takes it.

use std::time::{Duration, SystemTime};

use jetjob_engine::trace::{Attribute, Span};
use jetjob_protocol::Timestamp;
use opentelemetry::trace::{SpanContext, SpanKind, Status, TraceFlags, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_sdk::trace::{SpanData, SpanEvents, SpanLinks};

pub fn span_data(Span { id, parent, is_entry, name, start, end, error, attributes }: Span) -> SpanData {
    let time = |at: Timestamp| SystemTime::UNIX_EPOCH + Duration::from_millis(at.0.max(0) as u64);
    let attribute = |(key, value)| match value {
        Attribute::Text(text) => KeyValue::new(key, text),
        Attribute::Number(number) => KeyValue::new(key, number),
    };
    SpanData {
        span_context: SpanContext::new(id.trace.into(), id.span.into(), TraceFlags::SAMPLED, false, TraceState::NONE),
        parent_span_id: parent.unwrap_or_default().into(),
        parent_span_is_remote: is_entry && parent.is_some(),
        span_kind: if is_entry { SpanKind::Consumer } else { SpanKind::Internal },
        name: name.into(),
        start_time: time(start),
        // Two owners' clocks may differ.
        end_time: time(end.max(start)),
        attributes: attributes.into_iter().map(attribute).collect(),
        dropped_attributes_count: 0,
        events: SpanEvents::default(),
        links: SpanLinks::default(),
        status: error.map_or(Status::Unset, Status::error),
        instrumentation_scope: InstrumentationScope::builder("jetjob").with_version(env!("CARGO_PKG_VERSION")).build(),
    }
}
