//! Prints a run, and waits for its end.

use jetjob_api::{Attempt, Resolution, Run, Status, Step};
use jetjob_messages::Reason;
use jetjob_protocol::Period;
use reqwest::Method;
use uuid::Uuid;

use super::step_graph;
use crate::client::{Client, POLL_EVERY, fetch_patiently};
use crate::exit::Code;
use crate::output::{self, or_empty};

pub fn describe_reason(reason: &Reason) -> String {
    format!("{} ({})", reason.message, reason.code)
}

fn describe_progress(attempt: &Attempt) -> String {
    or_empty(attempt.progress.as_ref().map(|progress| format!("{}% {}", progress.percent, progress.message)))
}

/// The one thing most worth knowing beside the status.
pub fn detail(run: &Run) -> String {
    match (&run.reason, run.attempts.last()) {
        (Some(reason), _) => reason.message.clone(),
        (None, Some(attempt)) if attempt.status == Status::Running => describe_progress(attempt),
        (None, attempt) => or_empty(attempt.map(|attempt| &attempt.message)),
    }
}

fn summary(run: &Run) -> String {
    let detail = Some(detail(run)).filter(|detail| !detail.is_empty()).map(|detail| format!(": {detail}"));
    format!("run {} {}{}", run.id, run.status, or_empty(detail))
}

pub fn print_briefly(run: &Run, json: bool) -> anyhow::Result<()> {
    if json { output::json(run) } else { output::line(summary(run)) }
}

/// Waits for a run to end, and fails unless it succeeded.
pub async fn wait(client: &Client, id: Uuid, json: bool) -> anyhow::Result<()> {
    let mut said = None;
    let run = loop {
        let run: Run = fetch_patiently(client, || client.request(Method::GET, &["runs", &id.to_string()])).await?;
        if run.status.has_ended() {
            break run;
        }
        let state = Some((run.status, run.reason.as_ref().map(|reason| reason.code)));
        if std::mem::replace(&mut said, state) != state {
            output::note(summary(&run));
        }
        tokio::time::sleep(POLL_EVERY).await;
    };
    let printed = print_briefly(&run, json);
    match run.status {
        Status::Succeeded => printed,
        _ => Err(Code::RunFailed.error(format!("the run did not succeed; see `jetjob run logs {id}`"))),
    }
}

pub fn print_whole(run: &Run) -> anyhow::Result<()> {
    let by_hand = run.by_hand.clone().unwrap_or_default();
    let skipped = run.skipped.map(|ticks| format!("{} from {} through {}", ticks.count, ticks.from, ticks.through));
    let facts = [
        ("run", run.id.to_string()),
        ("job", format!("{}/{}", run.app, run.job)),
        ("status", run.status.to_string()),
        ("reason", or_empty(run.reason.as_ref().map(describe_reason))),
        ("failure", describe_failure(run)),
        ("cause", run.cause.to_string()),
        ("by", by_hand.by),
        ("note", or_empty(by_hand.note)),
        ("params", or_empty(run.params.as_ref().map(|params| format!("{params:?}")))),
        ("asked of", or_empty(by_hand.executor)),
        ("forced", or_empty(by_hand.force.then_some("yes"))),
        ("parent", or_empty(run.parent.as_ref().map(|parent| format!("{} of {}", parent.run_id, parent.job)))),
        ("rerun of", or_empty(run.rerun_of)),
        ("reruns", Vec::from_iter(run.reruns.iter().map(Uuid::to_string)).join(", ")),
        ("ticks skipped", or_empty(skipped)),
        ("task", or_empty(run.task.as_ref())),
        ("due", or_empty(run.scheduled_at)),
        ("created", run.created_at.to_string()),
        ("ended", or_empty(run.ended_at)),
        ("shards", or_empty((run.shards > 1).then_some(run.shards))),
        ("done before", Vec::from_iter(run.shards_done.iter().map(|shard| format!("shard {shard}"))).join(", ")),
    ];
    output::facts(facts.into_iter().chain(run.warnings.iter().map(|warning| ("warning", describe_reason(warning)))))?;
    if !run.steps.is_empty() {
        output::line("")?;
        let rows = run.steps.iter().zip(step_graph::draw(&run.steps)).map(|(step, graph)| {
            let took = step.began_at.zip(step.ended_at).map(|(began_at, end)| Period(end - began_at));
            [graph, step.status.to_string(), or_empty(took), output::short(&step_detail(step))]
        });
        output::table(["STEP", "STATUS", "TOOK", "DETAIL"], rows)?;
    }
    if !run.actions.is_empty() {
        output::line("")?;
        let rows = run
            .actions
            .iter()
            .cloned()
            .map(|it| [it.at.to_string(), it.by, it.kind.to_string(), or_empty(it.step), it.note]);
        output::table(["AT", "BY", "ACTION", "STEP", "NOTE"], rows)?;
    }
    print_attempts(&run.attempts, run.shards > 1)
}

fn describe_items(step: &Step) -> String {
    or_empty(step.items.map(|items| {
        let others = [(items.running, "running"), (items.waiting, "waiting"), (items.failed, "failed")];
        let others = others.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
        format!("{} of {} succeeded{}", items.succeeded, items.total, String::from_iter(others))
    }))
}

fn step_detail(step: &Step) -> String {
    let said = match (&step.reason, step.attempts.last()) {
        (Some(reason), _) => reason.message.clone(),
        (None, _) if step.items.is_some() => String::new(),
        (None, _) if !step.output.is_null() => step.output.to_string(),
        (None, Some(attempt)) if attempt.status == Status::Running => describe_progress(attempt),
        (None, attempt) => or_empty(attempt.map(|attempt| &attempt.message)),
    };
    Vec::from_iter([describe_items(step), said].into_iter().filter(|part| !part.is_empty())).join("; ")
}

pub fn print_step(step: &Step) -> anyhow::Result<()> {
    output::facts([
        ("step", step.name.clone()),
        ("status", step.status.to_string()),
        ("reason", or_empty(step.reason.as_ref().map(describe_reason))),
        ("after", step.after.join(", ")),
        ("app", or_empty(step.app.as_ref())),
        ("for each", or_empty(step.for_each.as_ref())),
        ("items", describe_items(step)),
        ("began", or_empty(step.began_at)),
        ("ended", or_empty(step.ended_at)),
        ("output", or_empty(Some(&step.output).filter(|output| !output.is_null()))),
    ])?;
    print_attempts(&step.attempts, step.attempts.iter().any(|attempt| attempt.shard > 0))
}

fn print_attempts(attempts: &[Attempt], has_shards: bool) -> anyhow::Result<()> {
    for attempt in attempts {
        let routing = &attempt.routing;
        output::line("")?;
        output::facts([
            ("attempt", attempt.number.to_string()),
            ("shard", or_empty(has_shards.then_some(attempt.shard))),
            ("item", or_empty(attempt.item)),
            ("status", attempt.status.to_string()),
            ("reason", or_empty(attempt.reason.as_ref().map(describe_reason))),
            ("message", attempt.message.clone()),
            ("progress", describe_progress(attempt)),
            ("executor", format!("{} ({})", attempt.executor, attempt.instance)),
            ("route", format!("{}: {}", routing.route, routing.why)),
            ("considered", routing.considered.join(", ")),
            ("passed over", routing.passed_over.join("; ")),
            ("started", attempt.started_at.to_string()),
            ("declared lost", or_empty(attempt.lost_at)),
            (
                "ended",
                or_empty(attempt.ended_at.map(|end| format!("{end}, after {}", Period(end - attempt.started_at)))),
            ),
            ("job revision", attempt.revision.to_string()),
            ("fencing token", attempt.fencing_token.to_string()),
        ])?;
    }
    Ok(())
}

/// Empty unless it is a failure.
pub fn describe_failure(run: &Run) -> String {
    match &run.resolution {
        None => or_empty(run.unresolved.then_some("unresolved")),
        Some(Resolution::Mended { run_id, .. }) => format!("mended by {run_id}"),
        Some(Resolution::MadeUp { run_id, .. }) => format!("made up for by {run_id}"),
        Some(Resolution::Dismissed { by, note, .. }) => format!("dismissed by {by}: {note}"),
    }
}
