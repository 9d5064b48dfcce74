use std::collections::HashSet;
use std::process::Command;
use std::time::Duration;

use jetjob_testkit::{Process, eventually_within, free_port, run};
use nix::sys::signal::kill;
use nix::unistd::Pid;

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

#[tokio::test]
async fn output_is_captured_for_each_start() {
    let process = Process::spawn("echo", shell("echo out $WORD; echo err >&2; exit 3"));
    assert_eq!(process.wait_for_exit().await.code(), Some(3));
    assert_eq!(process.output(), "out\nerr\n");

    process.restart_with(|command| _ = command.env("WORD", "again"));
    assert_eq!(process.wait_for_output("out").await, "out again");

    let output = run(shell("echo out; echo err >&2; exit 3")).await;
    assert_eq!((output.code, &*output.stdout, &*output.stderr), (Some(3), "out\n", "err\n"));
}

#[tokio::test]
#[should_panic(expected = "without printing \"ready\"")]
async fn waiting_for_output_fails_when_the_process_ends() {
    Process::spawn("quitter", shell("echo no")).wait_for_output("ready").await;
}

#[tokio::test]
#[should_panic(expected = "which has ended")]
async fn a_process_that_has_ended_is_not_signalled() {
    let process = Process::spawn("quitter", shell("true"));
    process.wait_for_exit().await;
    process.freeze();
}

#[test]
fn dropping_kills_even_a_frozen_process() {
    let process = Process::spawn("sleeper", shell("exec sleep 600"));
    let pid = Pid::from_raw(process.pid() as i32);
    process.freeze();
    drop(process);
    assert!(kill(pid, None).is_err());
}

#[tokio::test]
async fn a_frozen_process_handles_sigterm_once_thawed() {
    let process = Process::spawn("trap", shell("trap 'exit 7' TERM; echo ready; while :; do sleep 0.02; done"));
    process.wait_for_output("ready").await;
    process.freeze();
    process.terminate();
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert!(process.is_running());
    process.thaw();
    assert_eq!(process.wait_for_exit().await.code(), Some(7));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn processor_time_and_memory_are_measured() {
    let process = Process::spawn("spinner", shell("big=$(printf '%08000000d' 0); echo full; while :; do :; done"));
    process.wait_for_output("full").await;
    let before = process.cpu_time();
    jetjob_testkit::eventually("time to be used", async || (process.cpu_time() > before).then_some(())).await;
    assert!(process.rss() >= 8_000_000 && process.peak_rss() >= 8_000_000);
}

#[tokio::test]
#[should_panic(expected = "in vain for the impossible")]
async fn a_check_that_hangs_still_meets_its_deadline() {
    eventually_within(Duration::from_millis(20), "the impossible", std::future::pending::<Option<()>>).await;
}

#[test]
fn no_port_is_given_twice() {
    assert_eq!((0..120).map(|_| free_port()).collect::<HashSet<_>>().len(), 120);
}
