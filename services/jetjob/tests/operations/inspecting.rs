//! Runs the commands of docs/inspecting.md with the real `nats` CLI.

use std::path::{Path, PathBuf};
use std::process::Command;

use jetjob_testkit::{Cluster, Process, Status, json};

use crate::support::*;

/// What the commands under each heading must print, in order.
const EXPECTED: [(&str, &[&str]); 7] = [
    ("Which cluster this is", &["\"partitions\":2", "JETJOB_JOURNAL"]),
    ("Who owns what", &["\"owner\":\""]),
    ("What is waiting", &["\"offers\"", "Unprocessed Messages", "jetjob.callback.demo."]),
    ("Who is alive", &["worker-1"]),
    ("Following a job", &["\"status\":\"succeeded\"", "second version", "first version"]),
    ("A job's earlier versions", &["PUT", "first version"]),
    ("The journal", &["\"facts\"", "jetjob_snapshots"]),
];

fn nats_cli() -> PathBuf {
    let mut install = Command::new(in_repository("nats/find-cli.sh"));
    let found = install.arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("nats-cli")).output().unwrap();
    assert!(found.status.success(), "{}", String::from_utf8_lossy(&found.stderr));
    String::from_utf8(found.stdout).unwrap().trim_end().into()
}

#[tokio::test]
async fn every_recipe_shows_what_the_manual_says() {
    let cli = nats_cli();
    let cluster = Cluster::new(JETJOB).await;
    let api = start_admin(&cluster).await.api().clone();
    cluster.executor("demo", "worker-1").start();
    api.put_job(script_job("demo/hello", "echo first version")).await;
    api.wait_for_status(api.run_now("demo/hello").await, Status::Succeeded).await;
    let mut job = script_job("demo/hello", "echo second version");
    job["schedule"] = json!({"every": "1s"});
    api.put_job(job).await;
    take_snapshots(&cluster.nats().client().await).await;

    let manual = std::fs::read_to_string(in_repository("docs/inspecting.md")).unwrap();
    let sections: Vec<_> = manual.split("\n## ").skip(1).collect();
    assert_eq!(sections.len(), EXPECTED.len());
    for (section, (heading, expected)) in sections.into_iter().zip(EXPECTED) {
        assert_eq!(section.lines().next(), Some(heading));
        let commands: Vec<_> = section.lines().filter_map(|line| line.strip_prefix("nats ")).collect();
        assert_eq!(commands.len(), expected.len(), "{heading}");
        for (arguments, text) in commands.into_iter().zip(expected) {
            let mut command = Command::new("bash");
            command.arg("-c").arg(format!("exec \"$0\" {arguments}")).arg(&cli).env_clear();
            command.env("HOME", cluster.path("")).env("NATS_URL", cluster.nats_url());
            let process = Process::spawn(&format!("nats {arguments}"), command);
            process.wait_for_output(text).await;
            let goes_on = arguments.starts_with("sub ") && !arguments.contains("--terminate-at-end");
            assert!(goes_on || process.wait_for_exit().await.success(), "nats {arguments}");
        }
    }
}
