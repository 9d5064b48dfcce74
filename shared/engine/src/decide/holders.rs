//! Watches running attempts: repeats cancellations, notes timeouts, and declares attempts lost.

use jetjob_api::Status;
use jetjob_messages::{Code, Why};
use jetjob_protocol::SmolStr;
use jetjob_protocol::limits::LIST_ITEMS;
use jetjob_protocol::wire::{AttemptId, Cancel, Directive, ExecutorState};

use super::Engine;
use super::holdings::{Barrier, Executor, Held, Holders, Holding};
use super::results::Next;
use super::tickets::Ticket;
use crate::Effect;
use crate::command::Command;
use crate::fact::{Ending, Fact};
use crate::presence::{Member, Roster};

const REPEAT_CANCEL_AFTER_MS: i64 = 1000;
const REPEAT_BARRIER_AFTER_MS: i64 = 2000;
/// The executor times the attempt too, from a little later, and usually reports within this.
const OVERDUE_AFTER_MS: i64 = 500;

/// What the roster says of one executor.
struct Evidence<'a> {
    roster: &'a Roster,
    member: Option<&'a Member>,
    is_replaced: bool,
    silence_ms: i64,
}

impl<'a> Evidence<'a> {
    fn gather(roster: &'a Roster, (app, instance): &Executor, holding: &mut Holding) -> Self {
        let member = roster.member(app, instance);
        let heard = member.map(|member| roster.listened_ms - member.silence_ms);
        holding.last_heard = heard.or(holding.last_heard).or(roster.heard_through.map(|_| roster.listened_ms));
        let silence_ms = holding.last_heard.map_or(0, |heard| roster.listened_ms - heard);
        Self { roster, member, is_replaced: roster.executors(app).is_replaced(instance), silence_ms }
    }

    fn of_loss(&self, attempt: &AttemptId, held: &mut Held) -> Option<Code> {
        let leaves_out = self.member.filter(|member| member.leaves_out(attempt, held.nonce));
        held.left_out_by = leaves_out.map(|member| held.left_out_by.unwrap_or(member.beats));
        let waited = self.roster.heard_through.map_or(0, |through| through - held.since);
        if self.is_replaced {
            Some(Code::ExecutorReplaced)
        } else if leaves_out
            .is_some_and(|member| held.left_out_by < Some(member.beats) || member.state() == ExecutorState::Stopped)
        {
            Some(Code::ExecutorDropped)
        } else {
            (self.silence_ms.min(waited) >= held.lost_after_ms).then_some(Code::ExecutorSilent)
        }
    }
}

impl Engine {
    pub(super) fn executor_of(&self, attempt: AttemptId) -> Option<Executor> {
        let run = self.state.runs.get(&attempt.run)?;
        let shard = &run.shards[usize::from(attempt.shard)];
        Some((self.state.app_of(run, attempt.shard).into(), shard.running()?.holder.instance.clone()))
    }

    pub(super) fn running_attempts(&self, number: u64) -> Vec<AttemptId> {
        let shards = self.state.runs[&number].shards.iter().zip(0..).filter(|(shard, _)| shard.running().is_some());
        let partition = self.config.partition;
        shards.map(|(state, shard)| AttemptId { partition, run: number, shard, serial: state.serial }).collect()
    }

    pub(super) fn hold_running(&mut self, number: u64) {
        self.running_attempts(number).into_iter().for_each(|attempt| self.hold(attempt));
    }

    pub(super) fn hold(&mut self, attempt: AttemptId) {
        let run = &self.state.runs[&attempt.run];
        let Some(running) = run.shards[usize::from(attempt.shard)].running() else { return };
        let Some(settings) = self.state.settings_at(run, attempt.shard) else { return };
        let started = self.now.mono - (self.now.wall - running.started_at).max(0);
        let held = Held {
            nonce: running.holder.nonce,
            since: self.now.mono,
            lost_after_ms: settings.lost_after().0,
            overdue_at: settings
                .timeout()
                .filter(|_| !running.overdue)
                .map(|timeout| started + timeout.0 + OVERDUE_AFTER_MS),
            cancel: (run.is_interrupted() || running.overdue).then_some((!run.is_interrupted(), i64::MIN)),
            left_out_by: None,
            unreadable: None,
        };
        let executor = (settings.app().clone(), running.holder.instance.clone());
        let ticket = Ticket::of(run, attempt, settings);
        self.holders.by_executor.entry(executor).or_default().attempts.insert(attempt, held);
        ticket.into_iter().for_each(|ticket| self.start_using(ticket));
    }

    /// Call it before recording that the attempt no longer runs.
    pub(super) fn release(&mut self, attempt: AttemptId) {
        if let Some(holding) =
            self.executor_of(attempt).and_then(|executor| self.holders.by_executor.get_mut(&executor))
        {
            holding.attempts.remove(&attempt);
        }
    }

    pub(super) fn cancel_running(&mut self, number: u64) {
        for attempt in self.running_attempts(number) {
            let Some(executor) = self.executor_of(attempt) else { continue };
            let holding = self.holders.by_executor.get_mut(&executor);
            if let Some(held) = holding.and_then(|holding| holding.attempts.get_mut(&attempt)) {
                held.cancel = Some((false, self.now.mono));
            }
            self.send_cancels(executor, &[Cancel { attempt, timed_out: false }]);
        }
    }

    fn send_cancels(&mut self, (app, instance): Executor, cancels: &[Cancel]) {
        for cancels in cancels.chunks(LIST_ITEMS) {
            let directive = Directive::Cancel(cancels.to_vec());
            self.emit(Effect::Direct { app: app.clone(), instance: instance.clone(), directive });
        }
    }

    pub(super) fn watch_holders(&mut self) {
        let now = self.now.mono;
        let (mut suspects, mut overdue, mut cancelling) = (Vec::new(), Vec::new(), Vec::new());
        let Holders { by_executor, unreadable, .. } = &mut self.holders;
        by_executor.retain(|_, holding| !holding.attempts.is_empty());
        unreadable.retain(|app, _| by_executor.keys().any(|(holder, _)| holder == app));
        for (executor, holding) in &mut self.holders.by_executor {
            let evidence = Evidence::gather(&self.roster, executor, holding);
            let mut cancels = Vec::new();
            for (attempt, held) in &mut holding.attempts {
                if evidence.of_loss(attempt, held).is_some() {
                    suspects.push((executor.clone(), *attempt));
                }
                // Until the inbox has been read, its result may well be waiting there.
                if self.is_firing && held.overdue_at.take_if(|at| *at <= now).is_some() && held.cancel.is_none() {
                    held.cancel = Some((true, i64::MIN));
                    overdue.push(*attempt);
                }
                if let Some((timed_out, sent_at)) =
                    held.cancel.as_mut().filter(|(_, at)| *at <= now - REPEAT_CANCEL_AFTER_MS)
                {
                    *sent_at = now;
                    cancels.push(Cancel { attempt: *attempt, timed_out: *timed_out });
                }
            }
            if !cancels.is_empty() {
                cancelling.push((executor.clone(), cancels));
            }
        }
        overdue.into_iter().for_each(|attempt| self.record(Fact::Overdue(attempt)));
        cancelling.into_iter().for_each(|(executor, cancels)| self.send_cancels(executor, &cancels));
        self.raise_barrier(suspects);
    }

    /// A barrier that is slow is sent again under the same number: any copy was stored late enough.
    fn raise_barrier(&mut self, suspects: Vec<(Executor, AttemptId)>) {
        let Holders { barrier, barriers_sent, .. } = &mut self.holders;
        if suspects.is_empty() && !self.state.doubt.commands {
            *barrier = None;
            return;
        }
        let barrier = barrier.get_or_insert_with(|| {
            *barriers_sent += 1;
            Barrier { number: *barriers_sent, sent_at: i64::MIN, suspects }
        });
        if barrier.sent_at <= self.now.mono - REPEAT_BARRIER_AFTER_MS {
            barrier.sent_at = self.now.mono;
            let command = Command::Barrier { epoch: self.epoch, number: barrier.number };
            self.emit(Effect::Command { partition: self.config.partition, command });
        }
    }

    pub(super) fn pass_barrier(&mut self, epoch: u64, number: u64) {
        let is_awaited = |barrier: &mut Barrier| epoch == self.epoch && barrier.number == number;
        let Some(barrier) = self.holders.barrier.take_if(is_awaited) else { return };
        if self.state.doubt.commands {
            self.record(Fact::Listening);
        }
        for (executor, attempt) in barrier.suspects {
            let Some(holding) = self.holders.by_executor.get_mut(&executor) else { continue };
            let evidence = Evidence::gather(&self.roster, &executor, holding);
            let Some(held) = holding.attempts.get_mut(&attempt) else { continue };
            let Some(code) = evidence.of_loss(&attempt, held) else { continue };
            let (silent_ms, grace_ms) = (held.lost_after_ms, evidence.member.and_then(|member| member.beat.grace_ms));
            let has_left = |member: &Member| member.has_shut_down || evidence.is_replaced && grace_ms.is_some();
            let is_shutdown = code != Code::ExecutorDropped && evidence.member.is_some_and(has_left);
            let of_app = self.holders.unreadable.get(&executor.0).filter(|(_, at)| *at >= held.since);
            let unreadable = held.unreadable.as_ref().or(of_app.map(|(problem, _)| problem)).map(ToString::to_string);
            let why = |executor| match (code, unreadable) {
                _ if is_shutdown => Why::ShutDown { executor, grace_ms },
                (Code::ExecutorReplaced, _) => Why::ExecutorReplaced { executor },
                (Code::ExecutorDropped, Some(problem)) => Why::ResultUnreadable { executor, problem },
                (Code::ExecutorDropped, None) => Why::ExecutorDropped { executor },
                _ => Why::ExecutorSilent { executor, silent_ms },
            };
            self.lose(attempt, why, if is_shutdown { Next::AfterShutdown } else { Next::Retry });
        }
    }

    /// Says so if an executor of the run is silent or gone, and its attempt is not lost yet.
    pub(super) fn doubt_about(&self, number: u64) -> Option<Why> {
        let run = self.state.runs.get(&number)?;
        self.running_attempts(number).into_iter().find_map(|attempt| {
            let (app, instance) = &self.executor_of(attempt)?;
            let held = self.holders.by_executor.get(&(app.clone(), instance.clone()))?.attempts.get(&attempt)?;
            let member = self.roster.member(app, instance)?;
            let waited = self.roster.heard_through.map_or(0, |through| through - held.since);
            let seconds = |millis: i64| (millis + 500).max(0) / 1000 * 1000;
            (member.state() == ExecutorState::Offline || member.has_shut_down).then_some(Why::NotHeardFrom {
                executor: run.shards[usize::from(attempt.shard)].running()?.holder.name.clone(),
                silent_ms: seconds(member.silence_ms),
                lost_in_ms: seconds(held.lost_after_ms - member.silence_ms.min(waited)),
                has_shut_down: member.has_shut_down,
            })
        })
    }

    /// `why` is given the name of the attempt's executor.
    pub(super) fn lose(&mut self, attempt: AttemptId, why: impl FnOnce(SmolStr) -> Why, next: Next) {
        let Some(running) = self.state.runs[&attempt.run].shards[usize::from(attempt.shard)].running() else { return };
        let reason = Some(why(running.holder.name.clone()).into());
        self.finish(attempt, Ending::new(Status::Lost, reason), next);
    }
}
