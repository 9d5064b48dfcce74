//! Follows docs/tutorial.md as a reader does: saves its files, runs its commands, and looks for the output that it shows.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use jetjob_testkit::{Cluster, Process, eventually};

use crate::support::*;

const ENGLISH: &str = include_str!("../../../../docs/tutorial.md");
const CHINESE: &str = include_str!("../../../../docs/tutorial.zh-CN.md");
/// Each has a terminal of its own.
const KEEP_RUNNING: [&str; 2] = ["jetjob dev", "python billing.py"];
/// These read the index, which a reader is too slow to find behind.
const ONLY_READ: [&str; 3] = ["jetjob why", "jetjob run list", "jetjob run logs"];

/// The language and the text of each block of code.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect()
}

/// Whether the output has these lines in this order. A `…` stands for any text, and spacing does not count.
fn shows(output: &str, shown: &str) -> bool {
    let tidy = |line: &str| format!("^{}$", Vec::from_iter(line.split_whitespace()).join(" "));
    let fits = |line: &str, pattern: &str| {
        pattern.split('…').try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    };
    let mut lines = output.lines().map(tidy);
    shown.lines().map(tidy).all(|pattern| lines.any(|line| fits(&line, &pattern)))
}

fn word_after<'a>(output: &'a str, label: &str) -> &'a str {
    output.split_whitespace().skip_while(|word| *word != label).nth(1).unwrap()
}

fn shell(cluster: &Cluster, line: &str) -> Command {
    let binaries = Path::new(env!("CARGO_BIN_EXE_jetjob")).parent().unwrap();
    // With -c, bash becomes the command, which so gets the test's signals.
    let mut bash = Command::new("bash");
    bash.args(["-c", line]).current_dir(cluster.path("first-hour"));
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("JETJOB_")) {
        bash.env_remove(name);
    }
    bash.env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()));
    bash.envs(["XDG_DATA_HOME", "XDG_STATE_HOME"].map(|name| (name, cluster.path(".home"))));
    bash.env("JETJOB_LISTEN", "127.0.0.1:0");
    bash
}

#[test]
fn both_languages_have_the_same_code() {
    assert_eq!(blocks(ENGLISH), blocks(CHINESE));
}

#[tokio::test]
async fn each_command_prints_what_the_tutorial_shows() {
    // It only lends its directory, which stands for the clone.
    let cluster = no_admin().await;
    std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared"), cluster.path("shared")).unwrap();
    fs::create_dir(cluster.path("first-hour")).unwrap();

    let (mut terminals, mut tokens, mut run) = (Vec::new(), String::new(), String::new());
    // The first block installs jetjob.
    for (language, text) in blocks(ENGLISH).into_iter().skip(1) {
        if language != "console" {
            write(&cluster, &format!("first-hour/{}", word_after(text, "#")), text);
            continue;
        }
        for (line, shown) in
            format!("\n{text}").split("\n$ ").skip(1).map(|step| step.split_once('\n').unwrap_or((step, "")))
        {
            let line = line.replace(" FILE", &format!(" '{tokens}'")).replace(" ID", &format!(" {run}"));
            let terminal = Process::spawn(&line, shell(&cluster, &line));
            if KEEP_RUNNING.iter().any(|command| line.contains(command)) {
                eventually(&line, async || shows(&terminal.output(), shown).then_some(())).await;
                terminals.push(terminal);
                tokens = word_after(&terminals[0].output(), "tokens:").into();
            } else if ONLY_READ.iter().any(|command| line.starts_with(command)) {
                eventually(&line, async || {
                    let fits = terminal.wait_for_exit().await.success() && shows(&terminal.output(), shown);
                    if !fits {
                        terminal.restart();
                    }
                    fits.then_some(())
                })
                .await;
            } else {
                assert_eq!(terminal.wait_for_exit().await.success(), !shown.contains("\nerror: "), "{line}");
                assert!(shows(&terminal.output(), shown), "{line} does not print:\n{shown}");
                if line.starts_with("jetjob job run") {
                    run = word_after(&terminal.output(), "run")[..8].into();
                }
            }
        }
    }
    assert_eq!(terminals.len(), KEEP_RUNNING.len());
    for terminal in terminals.iter().rev() {
        terminal.interrupt();
        assert!(terminal.wait_for_exit().await.success());
    }
}
