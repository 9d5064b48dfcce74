//! What a client can make an admin hold: memory, connections and time.

use std::process::Command;

use futures_util::future::join_all;
use jetjob_testkit::{Admin, Method, PATIENCE, run};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::support::*;

const BODY_BYTES: usize = 15_000_000;

fn repeated(before: &str, item: &str, after: &str) -> String {
    [before, &item.repeat(BODY_BYTES / item.len()), after].concat()
}

async fn connect(admin: &Admin, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(admin.url().trim_start_matches("http://")).await.unwrap();
    stream.write_all(sent.as_bytes()).await.unwrap();
    stream
}

/// All that the admin sends until it hangs up.
async fn rest_of(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    let _ = timeout(PATIENCE, stream.read_to_end(&mut bytes)).await.expect("the admin closes the connection");
    String::from_utf8(bytes).unwrap()
}

#[tokio::test]
async fn bodies_that_would_swell_are_refused_in_memory_near_their_size() {
    let cluster = empty_cluster().await;
    let admin = cluster.admin().args(&["--partitions", "1"]).start().await;
    let (api, job, before) = (admin.api(), path("job"), admin.peak_rss());
    let keys: String = (0..BODY_BYTES / 12).map(|number| format!(r#""{number}":0,"#)).collect();
    let (apply, runs) = ("/api/v1/apply", format!("{job}/runs"));
    let cases = [
        (apply, repeated(r#"{"jobs":["#, "{},", "{}]}"), "body has more than 100000 jobs"),
        ("/api/v1/plan", repeated(r#"{"jobs":[{"children":["#, "[],", "0]}]}"), "jobs[0] has more than 10000 values"),
        (apply, format!(r#"{{"jobs":[{{{keys}"a":0}}]}}"#), "jobs[0] has more than 10000 values"),
        (apply, repeated(r#"{"jobs":[],"prune":["#, r#""a","#, r#""a"]}"#), "body has more than 10000 values"),
        (apply, repeated(r#"{"jobs":[{"a":"#, "[", "}]}"), "cannot be read as JSON"),
        (&runs, repeated(r#"{"force":""#, "x", r#""}"#), "body has more than 2 MiB of text"),
        ("/api/v1/tokens", format!(r#"{{"roles":{{{keys}"a":0}}}}"#), "body has more than 10000 values"),
        (&job, repeated(r#"{"state":["#, r#"{"a":0},"#, "0]}"), "body has more than 10000 values"),
    ];
    let answers = cases.iter().chain(&cases[..1]).map(async |(route, body, cause)| {
        let method = if *route == job { Method::PUT } else { Method::POST };
        let answer = api.send(api.request(method, route).body(body.clone())).await;
        assert!(matches!(answer.status, 400 | 413) && answer.text.contains(cause), "{route}: {}", answer.text);
    });
    join_all(answers).await;
    let grown = (admin.peak_rss() - before) as usize;
    assert!(grown < 8 * BODY_BYTES, "nine bodies at once took {} MB", grown / 1_000_000);
}

#[tokio::test]
async fn connections_that_idle_or_dawdle_are_closed() {
    let cluster = empty_cluster().await;
    let admin = cluster.admin().args(&["--partitions", "1", "--http-timeout", "2s"]).start().await;
    let cases = [
        ("", ""),
        ("GET /healthz HTTP/1.1\r\nHost: ", ""),
        ("GET /healthz HTTP/1.1\r\n\r\n", "HTTP/1.1 200"),
        ("POST /api/v1/login HTTP/1.1\r\nContent-Length: 9\r\n\r\n{", "HTTP/1.1 408"),
    ];
    let closings = cases.map(async |(sent, status)| {
        let answer = rest_of(connect(&admin, sent).await).await;
        assert_eq!(answer.get(..12).unwrap_or_default(), status, "{sent}");
    });
    join_all(closings).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_oldest_connections_make_way_and_a_lack_of_descriptors_is_logged() {
    let cluster = empty_cluster().await;
    let admin = cluster.admin().args(&["--partitions", "1", "--http-timeout", "1h"]).start().await;
    let allow_files = async |count: u32| {
        let mut command = Command::new("prlimit");
        command.args([format!("--pid={}", admin.pid()), format!("--nofile={count}:")]);
        run(command).await.success();
    };
    allow_files(100).await;
    let mut idle = Vec::new();
    for _ in 0..60 {
        idle.push(connect(&admin, "GET /").await);
    }
    admin.api().get("/healthz").await.success();
    assert_eq!(rest_of(idle.remove(0)).await, "");
    admin.wait_for_output("50 are open, which is the limit").await;
    drop(idle);

    admin.restart().await;
    allow_files(4).await;
    let waiting = connect(&admin, "GET /healthz HTTP/1.0\r\n\r\n").await;
    admin.wait_for_output("Too many open files").await;
    allow_files(100).await;
    assert!(rest_of(waiting).await.ends_with("ok\n"));
}
