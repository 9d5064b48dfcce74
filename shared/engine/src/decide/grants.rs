//! Answers start requests. This is the only place where a handler gets leave to run.

use std::fmt::Write;
use std::sync::Arc;

use jetjob_job::{Job, OnDisconnect, Ticks};
use jetjob_protocol::limits::{CONCURRENCY, HANDLER_BYTES, LIST_BYTES};
use jetjob_protocol::wire::{AttemptId, ExecutorState, Grant, StartReply, StartRequest};
use jetjob_protocol::{SmolStr, check_name};

use super::{Engine, Task};
use crate::fact::{Fact, Holder, Start};
use crate::state::{Run, Shard};
use crate::{Effect, Now};

/// Past this, further grants wait for the next request. One alone always fits in a message.
const REPLY_BYTES: usize = 2 * LIST_BYTES;
const GRANT_BYTES: usize = 750;
/// Of replies that wait for one instant, a long one goes a little later, so that it delays no short one.
const GRANTS_PER_MS: usize = 150;

enum Ruling {
    /// With the handler, if no route chose this executor.
    Grant {
        revision: u64,
        queue: Option<SmolStr>,
    },
    GrantAgain,
    /// The offer is current, but not for this executor.
    Recall,
    Refuse,
    /// The executor holds the attempt and is being told to cancel it. A refusal would make it forget
    /// the attempt without a word.
    Silence,
}

/// An upper bound on the text's length as JSON.
pub(super) fn encoded_bytes(text: &str) -> usize {
    text.len() + 5 * text.bytes().filter(|byte| *byte < b' ' || matches!(byte, b'"' | b'\\')).count()
}

fn params<'a>(run: &'a Run, spec: &'a Job) -> &'a str {
    run.by_hand().and_then(|by_hand| by_hand.params.as_deref()).unwrap_or(&spec.params)
}

impl Engine {
    /// `app` is from the request's subject. The driver has checked that `reply_to` is that app's.
    /// Returns whether the request was well-formed.
    pub fn handle_start(&mut self, app: &str, mut request: StartRequest, reply_to: String, now: Now) -> bool {
        if check_name(&request.executor).is_err()
            || request.name.len() > HANDLER_BYTES
            || request.start.len() > CONCURRENCY
        {
            return false;
        }
        self.set_time(now);
        self.offers.hear_of_room(app, request.free.saturating_add(request.start.len() as u32), now.mono);
        for attempt in &request.hand_back {
            if self.offers.lane_of(attempt).is_some_and(|lane| lane.app == app) {
                self.changes += u64::from(self.offers.hand_back(attempt));
            }
        }
        request.start.sort_unstable();
        request.start.dedup();
        let holder = Arc::new(Holder { instance: request.executor, name: request.name, nonce: request.nonce });
        let member = self.roster.member(app, &holder.instance);
        let takes_work = member.is_none_or(|member| member.state() == ExecutorState::Online);

        let mut reply = StartReply::default();
        let (mut granted, mut bytes) = (Vec::with_capacity(request.start.len()), 0);
        let mut starts: Vec<(Option<SmolStr>, Vec<Start>)> = Vec::new();
        for attempt in request.start {
            let ruling = self.rule_on(app, &attempt, &holder, takes_work);
            if matches!(ruling, Ruling::Grant { .. } | Ruling::GrantAgain) {
                let size = self.grant_bytes(&attempt);
                if !granted.is_empty() && bytes + size > REPLY_BYTES {
                    break;
                }
                bytes += size;
                granted.push(attempt);
            }
            match ruling {
                Ruling::Grant { revision, queue } => {
                    let start = Start { attempt, token: self.next_number(), revision };
                    match starts.last_mut().filter(|(last, _)| *last == queue) {
                        Some((_, group)) => group.push(start),
                        None => starts.push((queue, vec![start])),
                    }
                }
                Ruling::Recall => {
                    self.recall(attempt);
                    reply.refused.push(attempt);
                }
                Ruling::Refuse => reply.refused.push(attempt),
                Ruling::GrantAgain | Ruling::Silence => {}
            }
        }
        let made_at = granted.iter().map(|attempt| self.not_before(self.state.runs[&attempt.run].created_at));
        let mut at = made_at.max().unwrap_or(now.wall);
        for (queue, attempts) in starts {
            let routing = queue.map(|handler| self.roster.executors(app).takers(&handler).routing.clone());
            self.record_at(Fact::Started { holder: holder.clone(), routing, attempts }, at);
        }
        if at > now.wall {
            at = at + (granted.len() / GRANTS_PER_MS) as i64;
        }
        for attempt in granted {
            self.offers.remove((attempt.run, attempt.shard));
            self.hold(attempt);
            reply.granted.extend(self.grant(attempt));
        }
        if reply != StartReply::default() {
            self.output.emit(Effect::Reply { to: reply_to, reply, at }, bytes, now.wall);
        }
        self.settle();
        true
    }

    /// The run and shard of an attempt of this partition and app.
    pub(super) fn shard_of(&self, app: &str, attempt: &AttemptId) -> Option<(&Run, &Shard)> {
        let run = self.state.runs.get(&attempt.run)?;
        let shard =
            run.shards.get(usize::from(attempt.shard)).filter(|_| attempt.partition == self.config.partition)?;
        let is_late_from_elsewhere = || {
            let is_lost = shard.attempts.iter().any(|it| it.serial == attempt.serial && it.lost_at.is_some());
            is_lost && self.state.moved.contains(&run.job)
        };
        (self.state.app_of(run, shard) == app || is_late_from_elsewhere()).then_some((run, shard))
    }

    fn rule_on(&self, app: &str, attempt: &AttemptId, holder: &Holder, takes_work: bool) -> Ruling {
        let current = self.shard_of(app, attempt).filter(|(_, shard)| shard.serial == attempt.serial);
        let Some((run, shard)) = current else { return Ruling::Refuse };
        if let Some(running) = shard.running() {
            #[cfg(feature = "sabotage")]
            if self.sabotage == Some(super::Sabotage::GrantCheck) {
                return Ruling::GrantAgain;
            }
            return match running.is_held_by(&holder.instance, holder.nonce) {
                true if run.is_interrupted() || running.overdue => Ruling::Silence,
                true => Ruling::GrantAgain,
                false => Ruling::Refuse,
            };
        }
        let Some(job) = self.state.jobs.get(&run.job).filter(|_| shard.is_waiting()) else { return Ruling::Refuse };
        let lane = self.offers.lane_of(attempt);
        let lane = lane.filter(|lane| lane.target.as_ref().is_none_or(|target| *target == holder.instance));
        match (lane, &job.spec) {
            (Some(lane), Some(spec)) if takes_work && job.has_turn(spec, run) => {
                Ruling::Grant { revision: job.revision, queue: lane.target.is_none().then(|| lane.handler.clone()) }
            }
            _ => Ruling::Recall,
        }
    }

    fn grant_bytes(&self, attempt: &AttemptId) -> usize {
        let run = &self.state.runs[&attempt.run];
        let job = &self.state.jobs[&run.job];
        let running = run.shards[usize::from(attempt.shard)].running();
        let Some(spec) = job.spec_at(running.map_or(job.revision, |running| running.revision)) else { return 0 };
        let script = spec.script.as_ref().map_or("", |script| &script.source);
        let parent = run.parent().map_or("", |parent| &parent.result);
        let handler = spec.handler.as_deref().unwrap_or_default();
        let texts = [params(run, spec), script, parent, handler].map(encoded_bytes);
        GRANT_BYTES + run.job.as_str().len() + spec.app.len() + spec.name.len() + texts.iter().sum::<usize>()
    }

    /// The run's zone, and its due time there.
    pub(super) fn zoned_time(&self, run: &Run) -> (SmolStr, Option<String>) {
        if let Some(chain) = run.parent().and_then(|parent| parent.chain.as_ref()) {
            return (chain.tz.as_str().into(), Some(chain.scheduled_local.clone()));
        }
        let ticks = self.state.jobs.get(&run.job).and_then(|job| job.ticks.as_ref());
        let zone = ticks.and_then(Ticks::zone).unwrap_or(self.config.zone);
        (SmolStr::new_static(zone.name()), run.due.map(|due| due.to_local(zone)))
    }

    /// The same for as long as the attempt runs.
    fn grant(&mut self, attempt: AttemptId) -> Option<Grant> {
        let run = &self.state.runs[&attempt.run];
        let shard = &run.shards[usize::from(attempt.shard)];
        let (running, job) = (shard.running()?, &self.state.jobs[&run.job]);
        let spec = job.spec_at(running.revision)?;
        if !job.rare().backlog.is_empty() || !job.rare().line.is_empty() {
            self.tasks.push_back(Task::Job(run.job.clone()));
        }
        let mut idempotency_key = String::with_capacity(run.job.as_str().len() + 32);
        let _ = match (run.work().keyed_by(), run.work().tick()) {
            (None, Some((due, ""))) => write!(idempotency_key, "{}/{due}/{}", run.job, attempt.shard),
            (None, Some((due, chain))) => write!(idempotency_key, "{}/{due}/{}/{chain}", run.job, attempt.shard),
            (id, _) => write!(idempotency_key, "{}/{}", id.unwrap_or(run.id), attempt.shard),
        };
        let (tz, scheduled_local) = self.zoned_time(run);
        Some(Grant {
            attempt,
            number: shard.attempts.len() as u32,
            run_id: run.id,
            job: spec.name_for(&run.job),
            handler: spec.handler_name(),
            script: spec.script.clone(),
            params: params(run, spec).into(),
            scheduled_at: run.due,
            scheduled_local,
            tz: Some(tz),
            shard_index: attempt.shard,
            shard_total: run.shards.len() as u16,
            idempotency_key,
            fencing_token: running.token,
            timeout_ms: spec.timeout.map(|timeout| timeout.0),
            lease_ms: (spec.on_disconnect() == OnDisconnect::Cancel).then(|| spec.lost_after_at_least_offline().0),
            parent: run.parent().cloned().map(Box::new),
            step: None,
        })
    }
}
