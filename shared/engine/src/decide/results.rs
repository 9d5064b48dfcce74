//! Takes in what executors report, and decides on retries.

use std::sync::Arc;

use jetjob_api::Status;
use jetjob_job::ExitCodes;
use jetjob_messages::{Code, StepWhy, Why};
use jetjob_protocol::limits::{ITEM_RESULT_BYTES, RESULT_BYTES, RUN_OUTPUT_BYTES, cut};
use jetjob_protocol::wire::{AttemptId, Callback, Outcome, Report};
use jetjob_protocol::{SmolStr, Timestamp};

use super::{Engine, Todo};
use crate::Now;
use crate::fact::{Ending, Fact, InboxPosition};
use crate::outputs::check_output;
use crate::reason::StoredReason;
use crate::state::Attempt;

/// The backoff doubles up to this, unless it starts higher.
const LONGEST_BACKOFF_MS: i64 = 3_600_000;
const LONGEST_DEFERRAL_MS: i64 = 7 * 86_400_000;
/// After this many, asking to be tried later counts as a failure.
const MOST_DEFERRALS: usize = 100;
/// After this many, a shutdown spends a retry, so that a handler which brings its executor down comes to an end.
const MOST_SHUTDOWNS: usize = 10;
/// Of a handler's message, in a reason. The attempt has all of it.
const REASON_BYTES: usize = 300;

/// Whether another attempt may follow one that ended.
#[derive(Clone, Copy)]
pub(super) enum Next {
    Nothing,
    Retry,
    Later(i64),
    AfterShutdown,
}

/// What bears on how a report is read. The default is for a run that is forgotten.
#[derive(Default)]
struct Context<'a> {
    codes: ExitCodes,
    stop: Option<&'a StoredReason>,
    is_overdue: bool,
    is_item: bool,
    /// `None` if its output counts for nothing. Otherwise the bytes that the run's outputs have so far.
    output_bytes: Option<usize>,
    /// A step that needs the output to be a list.
    list_for: Option<&'a SmolStr>,
}

fn output_of(report: &Report, context: &Context) -> Result<Option<Arc<str>>, StepWhy> {
    let Some(used) = context.output_bytes.filter(|_| report.outcome == Outcome::Succeeded) else { return Ok(None) };
    if let Some(bytes) = report.output_bytes {
        return Err(StepWhy::OutputTooLarge { bytes });
    }
    let output = report.output.as_deref().map(str::trim_ascii);
    check_output(output, context.list_for)?;
    match output {
        Some(output) if used + output.len() > RUN_OUTPUT_BYTES => Err(StepWhy::RunOutputsTooLarge),
        _ => Ok(output.map(Arc::from)),
    }
}

fn ending(report: &Report, context: &Context) -> (Ending, Next) {
    let (&Context { codes, stop, is_overdue, is_item, .. }, output) = (context, output_of(report, context));
    let mut message = report.message.clone();
    cut(&mut message, if is_item { ITEM_RESULT_BYTES } else { RESULT_BYTES });
    let said = || {
        let mut text = report.message.clone();
        cut(&mut text, REASON_BYTES);
        text
    };
    let failed = |why: Why, next| (Status::Failed, Some(why.into()), next);
    let handler_failed = || failed(Why::HandlerFailed { said: said() }, Next::Retry);
    let timed_out = || (Status::TimedOut, Some(Why::TimedOut.into()), Next::Retry);
    let (status, reason, next) = match report.outcome {
        Outcome::GaveUp | Outcome::Later if codes == ExitCodes::Plain => handler_failed(),
        Outcome::Succeeded => match &output {
            Ok(_) => (Status::Succeeded, None, Next::Nothing),
            Err(why) => failed(why.clone().into(), Next::Retry),
        },
        Outcome::GaveUp => failed(Why::GaveUp { said: said() }, Next::Nothing),
        Outcome::Later => {
            let after = report.after_ms.unwrap_or(0).clamp(0, LONGEST_DEFERRAL_MS);
            failed(Why::Deferred { said: said() }, Next::Later(after))
        }
        Outcome::TimedOut => timed_out(),
        Outcome::Cancelled => match stop {
            Some(stop) => (Status::Cancelled, Some(stop.clone()), Next::Nothing),
            None if is_overdue => timed_out(),
            None => (Status::Cancelled, Some(Why::CancelledOnExecutor { said: said() }.into()), Next::Nothing),
        },
        Outcome::Interrupted => failed(Why::Interrupted, Next::AfterShutdown),
        Outcome::Disconnected => failed(Why::Disconnected, Next::Retry),
        Outcome::Failed | Outcome::HandedBack => handler_failed(),
    };
    let (shard_ignored, output) = (report.shard_ignored, output.unwrap_or_default());
    (Ending { message, shard_ignored, output, ..Ending::new(status, reason) }, next)
}

impl Engine {
    /// Where to go on reading the inbox.
    pub fn inbox_read(&self) -> InboxPosition {
        self.inbox_read
    }

    /// Moves past a message that could not be read, or past other partitions' messages.
    pub fn handle_inbox_skipped(&mut self, position: InboxPosition) {
        self.inbox_read = position;
    }

    pub(super) fn record_inbox_read(&mut self) {
        if self.inbox_read != self.state.inbox_read {
            self.record(Fact::InboxRead(self.inbox_read));
        }
    }

    /// `app` is from the message's subject.
    pub fn handle_callback(&mut self, app: &str, callback: &Callback, position: InboxPosition, now: Now) {
        self.set_time(now);
        for report in &callback.results {
            self.take_report(app, &callback.executor, report);
            self.settle();
        }
        self.inbox_read = position;
    }

    fn take_report(&mut self, app: &str, executor: &SmolStr, report: &Report) {
        let (attempt, nonce) = (report.attempt, report.nonce);
        let never_ran = report.outcome == Outcome::HandedBack;
        let Some((run, shard)) = self.shard_of(app, &attempt) else {
            // Only the run index still has the run. It can tell whether this corrects anything.
            let is_forgotten = attempt.run <= self.state.forgotten_run && !self.state.runs.contains_key(&attempt.run);
            if is_forgotten && attempt.partition == self.config.partition && !never_ran {
                let context = Context { output_bytes: self.state.has_format_2().then_some(0), ..Context::default() };
                self.correct(executor, report, ending(report, &context).0);
                // A lookup that is under way may miss this.
                self.looking_up.iter_mut().for_each(|numbers| _ = numbers.remove(&attempt.run));
            }
            return;
        };
        let (step, in_step) = (run.step_at(attempt.shard), run.workflow.as_ref().zip(run.round_at(attempt.shard)));
        let context = |attempt: &Attempt| Context {
            codes: self
                .state
                .settings_of(run, step, Some(attempt.revision))
                .map(|it| it.exit_codes())
                .unwrap_or_default(),
            stop: run.stop.as_ref().filter(|_| run.is_interrupted()),
            is_overdue: attempt.overdue,
            is_item: step.is_some_and(|step| step.plan.for_each.is_some()),
            output_bytes: in_step.map(|(workflow, _)| workflow.output_bytes),
            list_for: in_step.filter(|(_, round)| !round.is_list).and_then(|(it, round)| it.list_for(round.step)),
        };
        let is_reported = |running: &&Attempt| running.serial == attempt.serial && running.is_held_by(executor, nonce);
        #[cfg(feature = "sabotage")]
        let is_reported =
            |running: &&Attempt| self.sabotage == Some(super::Sabotage::ResultDedup) || is_reported(running);

        if let Some(running) = shard.running().filter(is_reported) {
            let attempt = AttemptId { serial: running.serial, ..attempt };
            if never_ran {
                self.release(attempt);
                self.record(Fact::Returned(attempt));
                self.reconsider(attempt);
            } else {
                let (mut ending, next) = ending(report, &context(running));
                if let Next::AfterShutdown = next
                    && let Some(grace_ms) = self.roster.member(app, executor).and_then(|member| member.beat.grace_ms)
                {
                    ending.reason =
                        Some(Why::InterruptedAfter { executor: running.holder.name.clone(), grace_ms }.into());
                }
                self.finish(attempt, ending, next);
            }
        } else if never_ran {
            // The request that it gave up on may still arrive.
            if shard.is_waiting() && shard.serial == attempt.serial {
                self.recall(attempt);
            }
        } else if let Some(lost) = shard.lost_attempt(attempt.serial, executor, nonce) {
            let lost = &shard.attempts[lost];
            self.correct(executor, report, ending(report, &context(lost)).0);
            if !self.state.runs[&attempt.run].shards[usize::from(attempt.shard)].is_waiting() {
                self.offers.remove((attempt.run, attempt.shard));
            }
            self.reconsider(attempt);
        }
    }

    fn correct(&mut self, executor: &SmolStr, report: &Report, mut ending: Ending) {
        ending.late_success = ending.status == Status::Succeeded && self.state.has_format_2();
        self.record(Fact::Corrected {
            attempt: report.attempt,
            executor: executor.clone(),
            nonce: report.nonce,
            ending,
        });
    }

    pub(super) fn finish(&mut self, attempt: AttemptId, ending: Ending, next: Next) {
        let retry_at = self.retry_time(attempt, next);
        self.release(attempt);
        self.record(Fact::Finished { attempt, ending, retry_at });
        self.reconsider(attempt);
    }

    /// A run that goes on may still have made way for another, so its job is looked at too.
    fn reconsider(&mut self, attempt: AttemptId) {
        let run = &self.state.runs[&attempt.run];
        self.todo.push_back(Todo::Shard(attempt.run, attempt.shard));
        if run.verdict().is_none() {
            self.todo.push_back(Todo::Job(run.job.clone()));
        }
    }

    fn retry_time(&self, attempt: AttemptId, next: Next) -> Option<Timestamp> {
        let run = &self.state.runs[&attempt.run];
        if matches!(next, Next::Nothing) || run.stop.is_some() {
            return None;
        }
        self.state.jobs.get(&run.job)?.spec.as_ref()?;
        let spec = self.state.settings_of(run, run.step_at(attempt.shard), None)?;
        let shard = &run.shards[usize::from(attempt.shard)];
        let earlier = || shard.attempts.iter().skip(shard.before_resume as usize).filter_map(Attempt::ending);
        let count = |code| earlier().filter(|it| it.reason.as_ref().is_some_and(|reason| reason.code == code)).count();
        let deferrals = count(Code::Deferred).min(MOST_DEFERRALS);
        let shutdowns = count(Code::Interrupted).min(MOST_SHUTDOWNS);
        let retries_used = earlier().count() - deferrals - shutdowns;
        match next {
            // A lost attempt has turned out to have done the work.
            _ if shard.has_succeeded() => None,
            Next::Later(after) if deferrals < MOST_DEFERRALS => Some(self.now.wall + after),
            // A job with no retries may not be safe to repeat.
            Next::AfterShutdown if shutdowns < MOST_SHUTDOWNS && spec.retries() > 0 => {
                Some(self.now.wall + spec.retry_backoff().0)
            }
            _ if retries_used < spec.retries().into() => {
                let first = spec.retry_backoff().0;
                let doubled = first.saturating_mul(1 << retries_used.min(40));
                Some(self.now.wall + doubled.min(LONGEST_BACKOFF_MS.max(first)))
            }
            _ => None,
        }
    }
}
