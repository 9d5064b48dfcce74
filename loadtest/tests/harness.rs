//! The benchmarks' own handling of a cluster that is slow.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderMap, Method, Uri};
use bytes::Bytes;
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Api, Cluster, run};
use serde_json::Value;
use tokio::net::TcpListener;

async fn wait_until_the_schedule_has_ended(apply: &[u8]) {
    let apply: Value = serde_json::from_slice(apply).unwrap();
    let end: Timestamp = serde_json::from_value(apply["jobs"][0]["schedule"]["end"].clone()).unwrap();
    // The admin's clock is not ours to the millisecond.
    tokio::time::sleep(Duration::from_millis((end + 500 - Timestamp::now()).max(0) as u64)).await;
}

/// Passes requests on to the admin, and holds back the first that saves jobs.
async fn slow_front(admin: Api) -> String {
    let is_first = Arc::new(AtomicBool::new(true));
    let pass_on = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
        if uri.path().ends_with("/apply") && is_first.swap(false, Ordering::Relaxed) {
            wait_until_the_schedule_has_ended(&body).await;
        }
        let response = admin.request(method, &uri.to_string()).headers(headers).body(body).send().await.unwrap();
        (response.status(), response.bytes().await.unwrap())
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(pass_on)).into_future());
    url
}

#[tokio::test(flavor = "multi_thread")]
async fn a_save_that_outlasts_its_schedule_is_tried_again() {
    let loadtest = Path::new(env!("CARGO_BIN_EXE_jetjob-loadtest"));
    let cluster = Cluster::new(loadtest.with_file_name("jetjob")).await;
    let admin = cluster.admin().start().await;
    let url = slow_front(admin.api().clone()).await;

    let mut burst = Command::new(loadtest);
    burst.args(["burst", "--quick", "--json", "--jobs", "5"]);
    burst.args(["--url", &url, "--token", cluster.token(), "--nats", &cluster.nats_url()]);
    let output = run(burst).await.success();

    assert!(output.stderr.contains("trying again"), "{output:#?}");
    let report: Value = output.json();
    assert_eq!([&report["runs"], &report["doubled"], &report["missed"]], [5, 0, 0], "{report:#}");
}
