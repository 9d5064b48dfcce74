//! Runs cases side by side, and explains those that fail.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;

use crate::audit;
use crate::case::{Case, Stage};
use crate::cases::Definition;

const LINES_SHOWN: usize = 20;
const LINE_CHARS: usize = 300;

pub async fn run(jetjob: PathBuf, programs: Vec<String>, patience: Duration, chosen: &[&Definition]) -> bool {
    let stage = Stage::new(jetjob, programs, patience).await;
    // A case fails by panicking, and its message is shown with the rest of its story.
    panic::set_hook(Box::new(|_| {}));
    let outcomes = join_all(chosen.iter().map(|definition| run_one(&stage, definition))).await;
    drop(panic::take_hook());

    let failures: Vec<_> = outcomes.into_iter().flatten().collect();
    for failure in &failures {
        println!("\n{failure}");
    }
    println!("{} passed, {} failed", chosen.len() - failures.len(), failures.len());
    failures.is_empty()
}

/// Returns the explanation if the case fails.
async fn run_one(stage: &Stage, definition: &Definition) -> Option<String> {
    let Definition { name, rule, steps } = definition;
    let case = Case::new(stage, name).await;
    let judged = async {
        steps(&case).await;
        audit::check(&case);
    };
    let Err(panic) = AssertUnwindSafe(judged).catch_unwind().await else {
        println!("ok      {name}");
        return None;
    };
    println!("FAILED  {name}");
    let literal = || panic.downcast_ref::<&str>().map(|text| text.to_string());
    let cause = panic.downcast_ref::<String>().cloned().or_else(literal).unwrap_or_default();
    let mut story = format!("==== {name} ====\nThe rule: {rule}\n");
    story += &section("What went wrong", cause.lines().take(LINES_SHOWN).map(String::from).collect());
    for program in case.programs() {
        let fate = program.exit_status().map_or("still running".into(), |exit| exit.to_string());
        story += &section(&format!("The program ({fate})"), program.output().lines().map(String::from).collect());
    }
    story += &section("The evidence", case.evidence_lines());
    story += &section("The wire (> from the program, < to it)", case.wire.transcript());
    Some(story)
}

fn section(title: &str, lines: Vec<String>) -> String {
    let left_out = lines.len().saturating_sub(LINES_SHOWN);
    let mut text = match (lines.len(), left_out) {
        (0, _) => format!("{title}: nothing\n"),
        (_, 0) => format!("{title}:\n"),
        (all, _) => format!("{title}, last {LINES_SHOWN} of {all} lines:\n"),
    };
    for line in &lines[left_out..] {
        let cut = line.char_indices().nth(LINE_CHARS).map(|(end, _)| format!("{}…", &line[..end]));
        text += &format!("    {}\n", cut.as_ref().unwrap_or(line));
    }
    text
}
