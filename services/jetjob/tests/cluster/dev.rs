//! `jetjob dev`. The cluster only lends its directory and its clean environment.

use std::os::unix::process::CommandExt;
use std::process::Command;

use jetjob_api::JobView;
use jetjob_testkit::{Cluster, Process, Run, Status, eventually, run};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::support::*;

const DEV: [&str; 3] = ["dev", "--listen", "127.0.0.1:0"];
/// Printed once other commands can find it.
const GREETING: &str = "Try `jetjob job list`";

async fn start(cluster: &Cluster, flags: &[&str]) -> Process {
    let mut command = cluster.command(&[&DEV, flags].concat());
    command.process_group(0);
    let dev = Process::spawn("jetjob dev", command);
    dev.wait_for_output(GREETING).await;
    dev
}

/// The ID, parent's ID and command of each living process.
async fn processes() -> Vec<(u32, u32, String)> {
    let mut ps = Command::new("ps");
    ps.args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "args="]);
    let read = |line: &str| {
        let mut words = line.split_whitespace();
        let (pid, parent, state) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?, words.next()?);
        (!state.starts_with('Z')).then(|| (pid, parent, words.collect::<Vec<_>>().join(" ")))
    };
    run(ps).await.success().stdout.lines().filter_map(read).collect()
}

/// Starts a script with a grandchild that ignores SIGTERM, and returns all of dev's descendants.
async fn make_busy(cluster: &Cluster, dev: &Process) -> Vec<u32> {
    let mut job = script("busy", "(trap '' TERM; sleep 300 & echo started >> busy; wait) & wait");
    job["app"] = "demo".into();
    write(cluster, "busy.json", job.to_string());
    cluster.cli(&["apply", "-f", "busy.json"]).await.success();
    cluster.cli(&["job", "run", "demo/busy"]).await.success();
    cluster.wait_for_lines("busy", 1).await;

    let (all, mut family) = (processes().await, vec![dev.pid()]);
    while let Some((pid, ..)) = all.iter().find(|(pid, parent, _)| family.contains(parent) && !family.contains(pid)) {
        family.push(*pid);
    }
    assert!(all.iter().any(|(pid, _, command)| family.contains(pid) && command.contains("nats-server")));
    assert!(family.len() >= 5, "{family:?}");
    family
}

async fn survivors(family: &[u32]) -> Vec<String> {
    processes().await.into_iter().filter(|(pid, ..)| family.contains(pid)).map(|(.., command)| command).collect()
}

#[tokio::test]
async fn examples_fire_other_commands_need_no_setting_and_data_is_kept() {
    let cluster = empty_cluster().await;
    let dev = start(&cluster, &[]).await;
    assert_has(&dev.output(), &["jetjob is running at http://127.0.0.1:", "nats-server"]);
    let flaky: Run = cluster.cli(&["job", "run", "demo/flaky", "--wait", "--json"]).await.success().json();
    assert_eq!(
        flaky.attempts.iter().map(|attempt| attempt.status).collect::<Vec<_>>(),
        [Status::Failed, Status::Succeeded]
    );
    cluster.cli(&["job", "run", "demo/report", "--wait"]).await.success();
    for job in ["demo/hello", "demo/send-report"] {
        let has_succeeded = |line: &str| line.contains(job) && line.contains("succeeded");
        eventually(job, async || dev.output().lines().any(has_succeeded).then_some(())).await;
    }
    cluster.cli(&["job", "delete", "demo/hello"]).await.success();

    // An executor of one's own finds it too.
    let executor = Process::spawn("executor", cluster.command(&["executor", "--app", APP, "--allow-scripts"]));
    write(&cluster, "mine.json", script("mine", "echo ran >> mine").to_string());
    cluster.cli(&["apply", "-f", "mine.json"]).await.success();
    cluster.cli(&["job", "run", "billing/mine", "--wait"]).await.success();
    assert_eq!(cluster.lines("mine"), ["ran"]);
    executor.stop().await;
    assert_fails(&cluster.cli(&DEV).await, 4, &["another `jetjob dev` is running"]);
    assert!(dev.stop().await.success());
    assert!(!dev.output().contains("WARN"), "{}", dev.output());

    let dev = start(&cluster, &[]).await;
    let jobs: Vec<JobView> = cluster.cli(&["job", "list", "--json"]).await.success().json();
    let names: Vec<_> = jobs.iter().map(|view| view.job.name.as_str()).collect();
    assert_eq!(names, ["mine", "disk-space", "flaky", "month-end", "report", "send-report"]);
    assert_eq!(cluster.cli(&["run", "show", &flaky.id.to_string(), "--json"]).await.success().json::<Run>(), flaky);
    dev.stop().await;
}

#[tokio::test]
async fn the_month_end_example_runs_as_the_manual_shows_it() {
    let example = include_str!("../../../../docs/examples/month-end.yaml");
    assert!(include_str!("../../../../docs/workflows.md").contains(example.split_once('\n').unwrap().1));
    let cluster = empty_cluster().await;
    let dev = start(&cluster, &[]).await;
    let id = cluster.cli(&["job", "run", "demo/month-end", "--json"]).await.success().json::<Run>().id.to_string();
    let show = async || cluster.cli(&["run", "show", &id]).await.success().stdout;
    eventually("the sign-off", async || show().await.contains("to approve or reject").then_some(())).await;
    cluster.cli(&["run", "approve", &id, "--wait"]).await.success();
    let log = async || cluster.cli(&["run", "logs", &id]).await.success().stdout;
    let log = eventually("the last line", async || Some(log().await).filter(|log| log.contains("the drafts"))).await;
    assert_has(&log, &[r#"sending {"statement":[{"region": "east", "pages": 4},{"region": "north""#]);
    dev.stop().await;
}

#[tokio::test]
async fn for_ends_it_and_leaves_no_process() {
    let cluster = empty_cluster().await;
    let output = cluster.cli(&[&DEV[..], &["--for", "1s"]].concat()).await.success();
    assert_has(&output.stdout, &[GREETING]);
    let directory = cluster.path("").display().to_string();
    let left: Vec<_> = processes().await.into_iter().filter(|(.., command)| command.contains(&directory)).collect();
    assert_eq!(left, []);
}

#[tokio::test]
async fn ctrl_c_records_the_interrupted_run_and_leaves_no_process() {
    let cluster = empty_cluster().await;
    let dev = start(&cluster, &["--no-examples"]).await;
    let family = make_busy(&cluster, &dev).await;
    // A terminal signals the whole foreground group.
    killpg(Pid::from_raw(dev.pid() as i32), Signal::SIGINT).unwrap();
    assert_eq!(dev.wait_for_exit().await.code(), Some(0));
    assert_eq!(survivors(&family).await, [""; 0]);

    let dev = start(&cluster, &[]).await;
    let runs = eventually("the run's end", async || {
        let runs: Vec<Run> = cluster.cli(&["run", "list", "--json"]).await.success().json();
        runs.first()?.status.has_ended().then_some(runs)
    })
    .await;
    assert_eq!((runs.len(), runs[0].reason.as_ref().unwrap().code.to_string()), (1, "interrupted".into()), "{runs:#?}");
    dev.stop().await;
}

#[tokio::test]
async fn sigkill_leaves_no_process_and_the_next_start_declares_the_run_lost() {
    let cluster = empty_cluster().await;
    let dev = start(&cluster, &["--no-examples"]).await;
    let family = make_busy(&cluster, &dev).await;
    dev.kill();

    let dev = start(&cluster, &[]).await;
    eventually("its processes to end", async || survivors(&family).await.is_empty().then_some(())).await;
    eventually("the run to be lost", async || {
        cluster.cli(&["run", "list", "--status", "lost", "--json"]).await.success().json::<Vec<Run>>().pop()
    })
    .await;
    assert_eq!(cluster.lines("busy").len(), 1);
    dev.stop().await;
}
