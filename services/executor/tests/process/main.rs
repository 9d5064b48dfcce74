//! Process trees, on real processes.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use jetjob_executor::process::{Ending, Exit, Supervisor, Tree};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::ChildStdout;

const SHORT: Duration = Duration::from_millis(200);
const LONG: Duration = Duration::from_secs(3600);

/// Prints four process IDs: a child, a grandchild that ignores SIGTERM, an orphan that ignores it
/// in a session of its own, and the script.
const FAMILY: &str = r#"
    stubborn='trap "" TERM; echo $$; exec sleep 600'
    bash -c 'echo $$; bash -c "$0" & wait' "$stubborn" &
    (setsid bash -c "$stubborn" &)
    echo $$
"#;

fn supervisor() -> Supervisor {
    Supervisor::at(env!("CARGO_BIN_EXE_jetjob-test-supervisor"))
}

fn start(script: &str, grace: Duration, scratch: Option<&Path>) -> (Tree, Lines<BufReader<ChildStdout>>) {
    let mut command = supervisor().command("bash", grace, scratch);
    command.args(["-c", script]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut tree = Tree::spawn(command).unwrap();
    let (stdout, mut stderr) = tree.take_output().unwrap();
    tokio::spawn(async move { tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await });
    (tree, BufReader::new(stdout).lines())
}

async fn read(lines: &mut Lines<BufReader<ChildStdout>>, count: usize) -> Vec<String> {
    let mut read = Vec::new();
    while read.len() < count {
        read.push(lines.next_line().await.unwrap().unwrap());
    }
    read
}

fn is_alive(process: &String) -> bool {
    std::fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
}

#[tokio::test]
async fn stopping_ends_every_descendant_before_it_is_reported() {
    let (mut tree, mut lines) = start(&format!("{FAMILY} wait"), LONG, None);
    let family = read(&mut lines, 4).await;
    assert!(family.iter().all(is_alive));
    tree.stop(LONG).await;
    until(|| family.iter().filter(|process| is_alive(process)).count() == 2).await;
    assert!(tokio::time::timeout(SHORT, tree.ended()).await.is_err(), "two processes are still alive");
    tree.stop(Duration::ZERO).await;
    assert_eq!(tree.ended().await, Ending { exit: Exit::Signal(15), stopped: true, left_processes: false });
    assert!(!family.iter().any(is_alive));
}

#[tokio::test]
async fn a_program_may_clean_up_within_its_grace() {
    let script = "trap 'sleep 0.2 && echo cleaned; exit 3' TERM; bash -c 'echo ready; exec sleep 600' & wait";
    let (mut tree, mut lines) = start(script, LONG, None);
    read(&mut lines, 1).await;
    tree.stop(LONG).await;
    assert_eq!(tree.ended().await.exit, Exit::Code(3));
    assert_eq!(read(&mut lines, 1).await, ["cleaned"]);
}

#[tokio::test]
async fn processes_left_in_the_background_are_ended_and_the_exit_code_stands() {
    let (mut tree, mut lines) = start("sleep 600 & echo $!; setsid sleep 600 & echo $!", SHORT, None);
    let left = read(&mut lines, 2).await;
    assert_eq!(tree.ended().await, Ending { exit: Exit::Code(0), stopped: false, left_processes: true });
    assert!(!left.iter().any(is_alive));
    assert_eq!(lines.next_line().await.unwrap(), None);
}

#[tokio::test]
async fn nothing_is_left_once_the_starter_has_gone() {
    let directory = tempfile::tempdir().unwrap();
    let script = directory.path().join("script");
    std::fs::write(&script, "").unwrap();
    let (tree, mut lines) = start(&format!("{FAMILY} wait"), SHORT, Some(&script));
    let family = read(&mut lines, 4).await;
    // This closes the socket, just as the death of the process would.
    drop(tree);
    until(|| !family.iter().any(is_alive) && !directory.path().exists()).await;
}

#[tokio::test]
async fn a_steps_files_are_left_for_the_starter_unless_it_has_gone() {
    let files = tempfile::tempdir().unwrap();
    std::fs::write(files.path().join("inputs"), "").unwrap();
    let start = |seconds| {
        let mut command = supervisor().command_with_files("sleep", SHORT, None, Some(files.path()));
        command.arg(seconds);
        Tree::spawn(command).unwrap()
    };
    start("0").ended().await;
    assert!(files.path().join("inputs").exists());
    drop(start("600"));
    until(|| !files.path().exists()).await;
}

#[tokio::test]
async fn a_program_that_signals_its_own_group_does_not_hit_the_supervisor() {
    let (mut tree, _lines) = start("kill -KILL 0", LONG, None);
    assert_eq!(tree.ended().await.exit, Exit::Signal(9));
}

#[tokio::test]
async fn a_real_time_signal_does_not_hang_the_supervisor() {
    let (mut tree, _lines) = start("kill -s RTMIN+1 $$", LONG, None);
    assert!(matches!(tree.ended().await.exit, Exit::Broken(cause) if cause.contains("signal")));
}

#[tokio::test]
async fn a_program_does_not_outlive_a_killed_supervisor() {
    let (mut tree, mut lines) = start("echo $$; echo $PPID; exec sleep 600", LONG, None);
    let processes = read(&mut lines, 2).await;
    // Gives the supervisor's first notice time to arrive.
    assert!(tokio::time::timeout(SHORT, tree.ended()).await.is_err());
    let supervisor = nix::unistd::Pid::from_raw(processes[1].parse().unwrap());
    nix::sys::signal::kill(supervisor, nix::sys::signal::SIGKILL).unwrap();
    assert!(matches!(tree.ended().await.exit, Exit::Broken(cause) if cause.contains("supervisor")));
    until(|| !is_alive(&processes[0])).await;
}

#[tokio::test]
async fn a_missing_program_is_told_from_one_that_fails() {
    let mut tree = Tree::spawn(supervisor().command("no-such-interpreter", LONG, None)).unwrap();
    assert_eq!(tree.ended().await.exit, Exit::NotFound);
    assert_eq!(start("cat; exit 127", LONG, None).0.ended().await.exit, Exit::Code(127));
}
