//! Promises 3, 4 and 5, as far as the journal shows them.

use std::sync::Arc;

use jetjob_api::Status;
use jetjob_engine::fact::{Ending, Holder, Start, Target};
use jetjob_job::{Job, Overlap};
use jetjob_messages::Code;
use jetjob_protocol::wire::AttemptId;
use jetjob_protocol::{SmolStr, Timestamp};

use super::books::{AttemptBook, Checker, ShardBook};
use super::rule::{Checked, Rule, require};
use crate::address::process_of;

impl Checker {
    fn shard(&mut self, attempt: AttemptId) -> Result<&mut ShardBook, (Rule, String)> {
        let shard = self.run((attempt.partition, attempt.run))?.shards.get_mut(usize::from(attempt.shard));
        shard.ok_or_else(|| (Rule::StartsOnce, format!("{attempt} is of no shard")))
    }

    /// The definition under which it would start now, and its step's name.
    fn spec_of(&self, attempt: AttemptId) -> Option<(Arc<Job>, Option<SmolStr>)> {
        let run = &self.runs[&(attempt.partition, attempt.run)];
        let step = run.step_at(attempt.shard);
        self.spec_for(run, step).map(|spec| (spec, step.map(|step| step.name.clone())))
    }

    pub(super) fn last_status(&self, shard: &ShardBook) -> Option<Status> {
        shard.attempts.last().map(|attempt| self.attempts[attempt].status)
    }

    fn running(&mut self, attempt: AttemptId) -> Result<&mut AttemptBook, (Rule, String)> {
        let book = self.attempts.get_mut(&attempt).filter(|book| book.status == Status::Running && !book.is_returned);
        book.ok_or_else(|| (Rule::ResultsOnce, format!("{attempt} ends, and was not running")))
    }

    pub(super) fn routed(&mut self, attempt: AttemptId, target: &Target) -> Checked {
        self.tally.add("routed by", target.routing.route.to_string());
        let executor = &self.executors[&process_of(&target.instance)].config;
        let can = self.spec_of(attempt).is_some_and(|(spec, step)| {
            let settings = spec.settings(step.map(|name| &spec.steps[&name]));
            *settings.app() == executor.app && executor.handlers.contains(&settings.handler_name())
        });
        require!(GrantIsRight, can, "{attempt} is routed to {}, which cannot run it", target.instance);
        Ok(())
    }

    pub(super) fn started(&mut self, start: &Start, holder: &Holder, at: Timestamp) -> Checked {
        let attempt = start.attempt;
        require!(StartsOnce, !self.attempts.contains_key(&attempt), "{attempt} is granted a second time");
        let shard = self.shard(attempt)?.clone();
        for earlier in &shard.attempts {
            let status = self.attempts[earlier].status;
            let is_over = !matches!(status, Status::Running | Status::Succeeded);
            require!(RetriesByPolicy, is_over, "{attempt} starts, and {earlier} has the status {status}");
        }
        require!(RerunIsExact, !shard.was_done, "{attempt} repeats a shard that has succeeded");
        require!(RetriesByPolicy, !shard.is_closed, "{attempt} starts, and no retry was asked for");
        let run = &self.runs[&(attempt.partition, attempt.run)];
        require!(
            RetriesByPolicy,
            run.stop.is_none() && run.end.is_none(),
            "{attempt} starts in a run that was stopped"
        );
        // The clock may have stepped back since the offer was made.
        let is_early = shard.not_before > Some(self.journals[usize::from(attempt.partition)].latest_clock);
        require!(RetriesByPolicy, !is_early, "{attempt} starts at {at}, before {:?}", shard.not_before);

        let book = &self.jobs[&run.created.job];
        let (spec, step) =
            self.spec_of(attempt).ok_or_else(|| (Rule::GrantIsRight, format!("{attempt} has no job")))?;
        let (mut number, mut inputs) = (shard.attempts.len() + 1, None);
        if let Some(step) = run.step_at(attempt.shard) {
            let is_open = step.began_at.is_some() && step.end.is_none() && shard.round + 1 == step.rounds.len();
            require!(StepsInOrder, is_open && shard.is_released, "{attempt} starts, and its step does not let it");
            let redone = step.rounds[..shard.round].iter().map(|round| &run.shards[round.clone()]);
            number +=
                redone.filter_map(|it| it.get(usize::from(shard.index))).map(|it| it.attempts.len()).sum::<usize>();
            let item =
                step.graph.for_each.as_ref().map(|source| run.output_of(source)[usize::from(shard.index)].take());
            inputs = Some((step.inputs.clone(), item));
        } else {
            require!(StepsInOrder, run.flow.is_none() && spec.steps.is_empty(), "{attempt} is of no step");
        }
        let is_of_task = run.is_of_task();
        let overlap = book.spec.as_ref().map(|spec| spec.overlap());
        let kept = run.flow.as_ref().filter(|_| book.spec.as_ref().is_some_and(|it| !Arc::ptr_eq(it, &spec)));
        let revision = kept.map_or(book.revision, |flow| flow.revision);
        require!(GrantIsRight, start.revision == revision, "{attempt} names another revision than it runs under");
        require!(NoOverlap, is_of_task || book.open.contains(&attempt.run), "{attempt} starts while it is in line");
        if overlap != Some(Overlap::Parallel) && !is_of_task {
            require!(NoOverlap, book.open.first() == Some(&attempt.run), "{attempt} starts out of turn");
            let others = book.open.iter().skip(1).flat_map(|number| &self.runs[&(attempt.partition, *number)].shards);
            let mut others = others.flat_map(|shard| &shard.attempts);
            let running = others.find(|other| self.attempts[other].status == Status::Running);
            require!(NoOverlap, running.is_none(), "{attempt} starts while {running:?} runs");
        }
        self.shard(attempt)?.attempts.push(attempt);
        let book = AttemptBook {
            holder: process_of(&holder.instance),
            token: start.token,
            number,
            spec,
            step,
            inputs,
            is_parallel: overlap == Some(Overlap::Parallel) || is_of_task,
            is_of_task,
            granted_at: self.now,
            status: Status::Running,
            code: None,
            lost: None,
            is_returned: false,
        };
        self.attempts.insert(attempt, book);
        Ok(())
    }

    pub fn owner_read_clock(&mut self, partition: u16, now: Timestamp) {
        let latest = &mut self.journals[usize::from(partition)].latest_clock;
        *latest = now.max(*latest);
    }

    pub(super) fn returned(&mut self, attempt: AttemptId) -> Checked {
        self.running(attempt)?.is_returned = true;
        require!(StartsOnce, !self.handlers.has_started(attempt), "{attempt} counts as unused, and its handler ran");
        self.shard(attempt)?.attempts.pop();
        Ok(())
    }

    pub(super) fn finished(
        &mut self,
        attempt: AttemptId,
        ending: &Ending,
        retry_at: Option<Timestamp>,
        at: Timestamp,
    ) -> Checked {
        let code = ending.reason.as_ref().map(|reason| reason.code);
        self.tally
            .add("attempt ended", code.map_or_else(|| "succeeded".into(), |code| format!("{}: {code}", ending.status)));
        let book = self.running(attempt)?;
        (book.status, book.code) = (ending.status, code);
        if ending.status == Status::Lost {
            book.lost = code;
            self.require_cause_of_loss(attempt, code)?;
        } else {
            self.count_result(attempt, ending)?;
        }

        let run = &self.runs[&(attempt.partition, attempt.run)];
        let shard = &run.shards[usize::from(attempt.shard)];
        let attempts = shard.attempts.iter().map(|attempt| &self.attempts[attempt]);
        let failures = attempts
            .clone()
            .skip(shard.before_resume)
            .filter(|attempt| !matches!(attempt.code, Some(Code::Deferred | Code::Interrupted)))
            .count();
        let is_over = attempts.clone().any(|attempt| attempt.status == Status::Succeeded)
            || matches!(code, Some(Code::GaveUp | Code::Killed | Code::Covered))
            || run.stop.is_some();
        let spec = self.spec_of(attempt).filter(|_| !is_over);
        let settings = spec.as_ref().map(|(spec, step)| spec.settings(step.as_ref().map(|name| &spec.steps[name])));
        let wanted = settings.and_then(|spec| match code {
            Some(Code::Deferred) => self.handlers.asked_to_wait(attempt),
            // No seed interrupts one shard as often as is needed for that to spend a retry.
            Some(Code::Interrupted) => (spec.retries() > 0).then(|| spec.retry_backoff().0),
            _ => (failures <= spec.retries().into()).then(|| spec.retry_backoff().0 << (failures - 1)),
        });
        let wanted = wanted.map(|wait| at + wait);
        require!(RetriesByPolicy, retry_at == wanted, "{attempt} is retried at {retry_at:?}, and not {wanted:?}");
        let shard = self.shard(attempt)?;
        (shard.is_closed, shard.not_before) = (retry_at.is_none(), retry_at);
        Ok(())
    }

    pub(super) fn corrected(&mut self, attempt: AttemptId, ending: &Ending) -> Checked {
        self.tally.add("lost attempt corrected", ending.status.to_string());
        let book = self.attempts.get_mut(&attempt).filter(|book| book.status == Status::Lost);
        let book = book.ok_or_else(|| (Rule::ResultsOnce, format!("{attempt} is corrected, and was not lost")))?;
        (book.status, book.code) = (ending.status, ending.reason.as_ref().map(|reason| reason.code));
        self.count_result(attempt, ending)
    }
}
