//! Spans reach a collector, which here is a receiver that decodes them with OpenTelemetry's own types.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use jetjob_api::{Run, Status};
use jetjob_testkit::{Cluster, eventually, json};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use reqwest::Method;

use crate::shop::*;

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const CALLER: &str = "00f067aa0ba902b7";

struct Collector {
    url: String,
    /// Each with its resource's attributes added to its own.
    spans: Arc<Mutex<Vec<Span>>>,
}

impl Collector {
    /// It wants a key. It also answers `/echo` with the request's `traceparent`.
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, spans) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<Span>>>::default());
        let kept = spans.clone();
        let receive = async move |headers: HeaderMap, body: Bytes| {
            if headers.get("x-key").is_none_or(|key| key != "a key") {
                return StatusCode::UNAUTHORIZED;
            }
            assert_eq!(headers["content-type"], "application/x-protobuf");
            for group in ExportTraceServiceRequest::decode(body).unwrap().resource_spans {
                for mut span in group.scope_spans.into_iter().flat_map(|scope| scope.spans) {
                    span.attributes.extend(group.resource.iter().flat_map(|resource| resource.attributes.clone()));
                    kept.lock().unwrap().push(span);
                }
            }
            StatusCode::OK
        };
        let echo = async |headers: HeaderMap| headers["traceparent"].as_bytes().to_vec();
        let router = axum::Router::new().route("/v1/traces", post(receive)).route("/echo", post(echo));
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { url, spans }
    }

    /// The span of a whole run, and all that had come of its trace.
    async fn trace_of(&self, run: &str) -> (Span, Vec<Span>) {
        eventually(&format!("the span of the run {run}"), async || {
            let spans = self.spans.lock().unwrap().clone();
            let whole = spans.iter().find(|span| span.name.contains('/') && attribute(span, "jetjob.run.id") == run)?;
            Some((whole.clone(), spans.iter().filter(|span| span.trace_id == whole.trace_id).cloned().collect()))
        })
        .await
    }
}

fn attribute(span: &Span, key: &str) -> String {
    let value = |found: &KeyValue| found.value.clone()?.value;
    match span.attributes.iter().find(|it| it.key == key).and_then(value) {
        Some(Value::StringValue(text)) => text,
        Some(Value::IntValue(number)) => number.to_string(),
        _ => String::new(),
    }
}

fn path(span: &Span, spans: &[Span]) -> String {
    let own = format!("{} {}", span.name, attribute(span, "jetjob.status")).trim().to_string();
    let parent = spans.iter().find(|other| other.span_id == span.parent_span_id);
    parent.map_or(own.clone(), |parent| format!("{} > {own}", path(parent, spans)))
}

async fn run_for_caller(cluster: &Cluster, job: &str, traceparent: &str) -> String {
    let api = cluster.api();
    let request = api.request(Method::POST, &format!("/api/v1/apps/shop/jobs/{job}/runs"));
    api.send(request.header("traceparent", traceparent)).await.success().parse::<Run>().id.to_string()
}

#[tokio::test]
async fn a_callers_trace_reaches_scripts_and_calls_and_outlives_an_admin() {
    let (collector, cluster) = (Collector::start().await, Cluster::new(env!("CARGO_BIN_EXE_jetjob")).await);
    let traced = || {
        let admin = cluster.admin().args(&["--partitions", "1"]).env(ENDPOINT, &collector.url);
        admin.env("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20key").env("OTEL_RESOURCE_ATTRIBUTES", "team=ops")
    };
    let first = traced().start().await;
    std::fs::write(cluster.path("a.toml"), format!("[http.echo]\nurl = '{}/echo'", collector.url)).unwrap();
    cluster.executor("shop", "a").args(&["--config", "a.toml"]).start();
    let script = shell(r#"echo "$TRACEPARENT" | tee -a given; hold go; [ "$JETJOB_ATTEMPT" = 2 ]"#);
    let steps = json!({"work": {"script": script}, "call": {"handler": "echo", "after": "work"}});
    let flow = job("flow", json!({"params": "private", "retries": 1, "retry_backoff": "0s", "steps": steps}));
    first.api().put_job(flow).await;

    let id = run_for_caller(&cluster, "flow", &format!("00-{TRACE}-{CALLER}-01")).await;
    cluster.wait_for_lines("given", 1).await;
    first.kill();
    let second = traced().env("OTEL_SERVICE_NAME", "scheduler").start().await;
    std::fs::write(cluster.path("go.gate"), "").unwrap();
    let run = second.api().wait_for_status(&id, Status::Succeeded).await;
    let (whole, spans) = collector.trace_of(&id).await;
    assert_eq!([hex::encode(&whole.trace_id), hex::encode(&whole.parent_span_id)], [TRACE, CALLER]);
    let below = Vec::from_iter(spans.iter().map(|span| path(span, &spans).replace("shop/flow succeeded", "run")));
    let expected = [
        "run > step work succeeded > wait",
        "run > step work succeeded > attempt failed",
        "run > step work succeeded > wait",
        "run > step work succeeded > attempt succeeded",
        "run > step work succeeded",
        "run > step call succeeded > wait",
        "run > step call succeeded > attempt succeeded",
        "run > step call succeeded",
        "run",
    ];
    assert_eq!(below, expected);
    let header = |place: usize| format!("00-{TRACE}-{}-01", hex::encode(&spans[place].span_id));
    assert_eq!(cluster.lines("given"), [header(1), header(3)]);
    assert_eq!(run.steps[1].attempts[0].message, format!("200 OK: {}", header(6)));
    let (failed, attempt) = (&spans[1], &run.steps[0].attempts[0]);
    let times = [failed.start_time_unix_nano, failed.end_time_unix_nano].map(|nanos| nanos as i64 / 1_000_000);
    assert_eq!(times, [attempt.started_at.0, attempt.ended_at.unwrap().0]);
    assert_says(&failed.status.as_ref().unwrap().message, &["exit code 1"]);
    let keys = ["jetjob.step", "jetjob.attempt", "jetjob.executor", "jetjob.reason", "service.name", "team"];
    assert_eq!(keys.map(|key| attribute(failed, key)), ["work", "1", "a", "handler_failed", "scheduler", "ops"]);
    assert!(!format!("{spans:?}").contains("private"));

    let api = second.api();
    api.put_job(job("tick", json!({"handler": "echo", "schedule": {"every": "1s"}}))).await;
    let runs = api.wait_for_runs("shop/tick", |runs| runs.iter().any(|run| run.status == Status::Succeeded)).await;
    let (whole, _) = collector.trace_of(&runs.last().unwrap().id.to_string()).await;
    assert_eq!((whole.parent_span_id.len(), &*attribute(&whole, "jetjob.cause")), (0, "schedule"));

    // A wrong header begins a new trace, and an admin that stops sends what it has left.
    let id = run_for_caller(&cluster, "flow", "00-nonsense").await;
    api.wait_for_status(&id, Status::Succeeded).await;
    assert!(second.stop().await.success());
    assert!(collector.trace_of(&id).await.0.parent_span_id.is_empty());
}

#[tokio::test]
async fn runs_go_on_with_tracing_off_or_a_collector_that_refuses() {
    let (collector, (shop, _executors)) = (Collector::start().await, Shop::with(["a"]).await);
    shop.save_script("show", r#"echo "${TRACEPARENT-unset}""#, json!({})).await;
    let id = run_for_caller(&shop, "show", &format!("00-{TRACE}-{CALLER}-01")).await;
    assert_eq!(shop.until(&id, Status::Succeeded).await.attempts[0].message, "unset");

    shop.admin.stop().await;
    let admin = shop.admin().env(ENDPOINT, &collector.url).start().await;
    assert!(shop.run_until("show", Status::Succeeded).await.attempts[0].message.starts_with("00-"));
    admin.wait_for_output("spans did not reach the collector").await;
    assert_says(&admin.output(), &[&collector.url, "401"]);

    let wrong = shop.admin().env(ENDPOINT, &collector.url).env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc").spawn();
    assert!(!wrong.wait_for_exit().await.success());
    wrong.wait_for_output("OTEL_EXPORTER_OTLP_PROTOCOL can only be http/protobuf").await;
}
