//! Answers start requests. This is the only place where a handler gets leave to run.

use std::fmt::Write;
use std::sync::Arc;

use jetjob_job::{OnDisconnect, Ticks};
use jetjob_protocol::limits::{CONCURRENCY, HANDLER_BYTES, LIST_BYTES};
use jetjob_protocol::wire::{AttemptId, ExecutorState, Grant, GrantedStep, StartReply, StartRequest, Wait};
use jetjob_protocol::{SmolStr, check_name};

use super::inputs::{Inputs, encoded_bytes};
use super::{Engine, Todo};
use crate::fact::{Fact, Holder, Start};
use crate::presence::{Ability, Member};
use crate::state::{Run, Shard, Workflow};
use crate::{Effect, Now};

/// Past this, further grants wait for the next request. One alone always fits in a message.
const REPLY_BYTES: usize = 2 * LIST_BYTES;
const GRANT_BYTES: usize = 840;
const STEP_BYTES: usize = 80;
/// Of replies that wait for one instant, a long one goes a little later, so that it delays no short one.
const GRANTS_PER_MS: usize = 150;

enum Ruling {
    /// With what it takes, if no route chose this executor.
    Grant {
        revision: u64,
        queue: Option<Ability>,
    },
    GrantAgain,
    /// The offer is current, but not for this executor.
    Recall,
    Refuse,
    /// The executor holds the attempt and is being told to cancel it. A refusal would make it forget
    /// the attempt without a word.
    Silence,
}

/// The same for every attempt at one piece of work. A step that is redone is other work.
fn idempotency_key(run: &Run, shard: u16) -> String {
    let (mut key, work) = (String::with_capacity(run.job.as_str().len() + 32), run.work());
    let tick = work.tick().filter(|_| work.keyed_by().is_none());
    let _ = match tick {
        Some((due, _)) => write!(key, "{}/{due}", run.job),
        None => write!(key, "{}", work.keyed_by().unwrap_or(run.id)),
    };
    let _ = match run.step_at(shard) {
        None => write!(key, "/{shard}"),
        Some(step) if step.redone.is_empty() => write!(key, "/{}/{}", step.plan.name, run.siblings(shard).1),
        Some(step) => write!(key, "/{}.{}/{}", step.plan.name, step.redone.len() + 1, run.siblings(shard).1),
    };
    key.extend(tick.into_iter().filter(|(_, chain)| !chain.is_empty()).flat_map(|(_, chain)| ["/", chain]));
    key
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
        let roster = self.roster.clone();
        let member = roster.member(app, &holder.instance);
        if !self.offers.unanswered.is_empty() && !request.start.is_empty() {
            self.offers.unanswered.remove(&(app.into(), holder.instance.clone()));
        }

        let mut reply = StartReply::default();
        let (mut granted, mut bytes) = (Vec::with_capacity(request.start.len()), 0);
        let mut starts: Vec<(Option<Ability>, Vec<Start>)> = Vec::new();
        // The steps whose inputs the reply has, in their order.
        let mut steps = Vec::new();
        for attempt in request.start {
            let ruling = self.rule_on(app, &attempt, &holder, member);
            if matches!(ruling, Ruling::Grant { .. } | Ruling::GrantAgain) {
                let step = self.prepare_inputs(&attempt).filter(|step| !steps.contains(step));
                let size =
                    self.grant_bytes(&attempt) + step.map_or(0, |step| encoded_bytes(&self.inputs[&step].object));
                if !granted.is_empty() && bytes + size > REPLY_BYTES {
                    break;
                }
                bytes += size;
                granted.push(attempt);
                steps.extend(step);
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
        let mut at = now.wall;
        for made_at in granted.iter().map(|attempt| self.state.runs[&attempt.run].created_at) {
            at = at.max(self.not_before(made_at));
            self.ahead.hear_of_request(made_at, now.wall);
        }
        for (queue, attempts) in starts {
            let routing = queue.map(|ability| self.roster.executors(app).takers(&ability).routing.clone());
            self.record_at(Fact::Started { holder: holder.clone(), routing, attempts }, at);
        }
        if at > now.wall && request.waits {
            (reply.wait, at) = (Some(Wait { until: at, ms: at - now.wall }), now.wall);
        } else if at > now.wall {
            at = at + (granted.len() / GRANTS_PER_MS) as i64;
        }
        for attempt in granted {
            self.offers.remove((attempt.run, attempt.shard));
            self.hold(attempt);
            reply.granted.extend(self.grant(attempt, &steps));
        }
        reply.inputs = steps.iter().map(|step| self.inputs[step].object.clone()).collect();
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
        (self.state.app_of(run, attempt.shard) == app || is_late_from_elsewhere()).then_some((run, shard))
    }

    fn rule_on(&self, app: &str, attempt: &AttemptId, holder: &Holder, member: Option<&Member>) -> Ruling {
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
        // Its first heartbeat may still be on its way, and it asks only for handlers that it has.
        let fits = |ability: &Ability| match ability.is_plain() && member.is_none_or(|member| !member.beat.reserved) {
            true => member.is_none_or(|member| member.state() == ExecutorState::Online),
            false => self.roster.executors(app).taker(&holder.instance, ability).is_some(),
        };
        match (lane, &job.spec) {
            (Some(lane), Some(spec))
                if fits(&lane.ability) && job.has_turn(spec, run) && self.blackout_over(run, spec).is_none() =>
            {
                // A step that the job no longer has runs under the definition from the run's beginning.
                let is_kept = |_: &&Workflow| {
                    self.state.spec_of(run, run.step_at(attempt.shard), None).is_some_and(|it| !Arc::ptr_eq(it, spec))
                };
                let revision = run.workflow.as_deref().filter(is_kept).map_or(job.revision, |it| it.revision);
                Ruling::Grant { revision, queue: lane.target.is_none().then(|| lane.ability.clone()) }
            }
            _ => Ruling::Recall,
        }
    }

    /// The run and the place of the attempt's step. A new owner has yet to work out its inputs.
    fn prepare_inputs(&mut self, attempt: &AttemptId) -> Option<(u64, u16)> {
        let run = &self.state.runs[&attempt.run];
        let (key, step) = ((attempt.run, run.round_at(attempt.shard)?.step), run.step_at(attempt.shard)?);
        self.inputs.entry(key).or_insert_with(|| Inputs::of(run, step).unwrap_or_default());
        Some(key)
    }

    fn item_of(&self, run: &Run, shard: u16) -> Option<&String> {
        self.inputs.get(&(run.number, run.round_at(shard)?.step))?.items.get(usize::from(run.siblings(shard).1))
    }

    fn grant_bytes(&self, attempt: &AttemptId) -> usize {
        let run = &self.state.runs[&attempt.run];
        let Some(settings) = self.state.settings_at(run, attempt.shard) else { return 0 };
        let script = settings.script().map_or("", |script| &script.source);
        let parent = run.parent().map_or("", |parent| &parent.result);
        let item = self.item_of(run, attempt.shard).map_or("", |item| item);
        let checkpoint = run.shards[usize::from(attempt.shard)].checkpoint.as_ref().map_or("", |saved| &saved.text);
        let task = run.work().task().map_or("", |task| &task.key);
        let texts =
            [self.state.params_of(run, settings), script, parent, &settings.handler_name(), item, checkpoint, task]
                .map(encoded_bytes);
        let step = run.step_at(attempt.shard).map_or(0, |step| STEP_BYTES + 2 * step.plan.name.len());
        let names = 2 * run.job.as_str().len() + settings.job.app.len() + settings.job.name.len();
        let secrets: usize = settings.secrets().iter().map(|name| encoded_bytes(name) + 3).sum();
        GRANT_BYTES + step + names + secrets + texts.iter().sum::<usize>()
    }

    /// The run's zone, and its due time there.
    pub(super) fn zoned_time(&self, run: &Run) -> (SmolStr, Option<String>) {
        if let Some(chain) = run.parent().and_then(|parent| parent.chain.as_ref()) {
            return (chain.tz.as_str().into(), Some(chain.scheduled_local.clone()));
        }
        let ticks = self.state.jobs.get(&run.job).and_then(|job| job.ticks.as_ref());
        let zone = ticks.and_then(Ticks::zone).unwrap_or(self.config.zone);
        (SmolStr::new_static(zone.name()), run.work().scheduled_at().map(|due| due.to_local(zone)))
    }

    /// The same for as long as the attempt runs.
    fn grant(&mut self, attempt: AttemptId, steps: &[(u64, u16)]) -> Option<Grant> {
        let run = &self.state.runs[&attempt.run];
        let shard = &run.shards[usize::from(attempt.shard)];
        let (running, job) = (shard.running()?, &self.state.jobs[&run.job]);
        let settings = self.state.settings_at(run, attempt.shard)?;
        if !job.rare().backlog.is_empty() || !job.rare().line.is_empty() {
            self.todo.push_back(Todo::Job(run.job.clone()));
        }
        let ((tz, scheduled_local), (siblings, place)) = (self.zoned_time(run), run.siblings(attempt.shard));
        let step = run.round_at(attempt.shard).zip(run.step_at(attempt.shard)).map(|(round, step)| GrantedStep {
            name: step.plan.name.clone(),
            inputs: steps.iter().position(|it| *it == (run.number, round.step)).unwrap_or_default(),
            item: self.item_of(run, attempt.shard).cloned(),
            item_index: step.plan.for_each.map(|_| place),
        });
        // An item is all of its work, and must not be divided again.
        let is_item = step.as_ref().is_some_and(|step| step.item_index.is_some());
        Some(Grant {
            attempt,
            number: run.attempts_before(attempt.shard) + shard.attempts.len() as u32,
            run_id: run.id,
            job: settings.job.name_for(&run.job),
            handler: settings.handler_name(),
            script: settings.script().cloned().map(Box::new),
            params: self.state.params_of(run, settings).into(),
            scheduled_at: run.work().scheduled_at(),
            scheduled_local,
            tz: Some(tz),
            shard_index: if is_item { 0 } else { place },
            shard_total: if is_item { 1 } else { siblings.len() as u16 },
            idempotency_key: idempotency_key(run, attempt.shard),
            fencing_token: running.token,
            timeout_ms: settings.timeout().map(|timeout| timeout.0),
            lease_ms: (settings.on_disconnect() == OnDisconnect::Cancel).then(|| settings.lost_after().0),
            parent: run.parent().cloned().map(Box::new),
            step: step.map(Box::new),
            task: run.work().task().map(|task| task.key.as_str().into()),
            checkpoint: shard.checkpoint.as_ref().map(|saved| saved.text.as_str().into()),
            secrets: settings.secrets().into(),
            traceparent: self.traceparent_of_attempt(run, running.token).map(|id| id.to_string().into()),
        })
    }
}
