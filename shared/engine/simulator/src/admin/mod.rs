//! An admin process: its clock, its view of the executors, and its partitions.

mod common;
mod driver;
mod partition;
mod serving;

use std::cell::Ref;
use std::sync::Arc;

use jetjob_engine::presence::{ADMIN_BEAT_EVERY_MS, Presence};
use jetjob_engine::{Claim, Clock, ClockChange, Engine, partitions_to_ask_for};
use jetjob_protocol::SmolStr;
use jetjob_protocol::wire::Heartbeat;

use self::common::{Common, local_time};
use self::partition::Partition;
use crate::env::Env;
use crate::event::{AdminInput as Input, Beat, Event, Request};

const BEATS_PER_BALANCING: u32 = 4;

pub struct Admin {
    common: Common,
    presence: Presence,
    beats_sent: u32,
    beats_read: usize,
    partitions: Vec<Partition>,
}

impl Admin {
    pub fn boot(machine: usize, env: &mut Env) -> Self {
        let address = env.address(machine);
        let mono_origin = env.dice.pick(&[-env.now, 1_000_000]);
        let (name, clock) = (format!("a{machine}-{}", address.life), Clock::new(local_time(address, mono_origin, env)));
        let common = Common { address, name: name.into(), clock, mono_origin, roster: None, is_leaving: false };
        let partitions = (0..env.plan.partitions).map(|number| Partition::new(number, &common, env)).collect();
        env.schedule(env.now, Event::Admin(address, Input::Beat));
        Self { common, presence: Presence::default(), beats_sent: 0, beats_read: 0, partitions }
    }

    pub fn is_alive(&self, env: &Env) -> bool {
        env.is_alive(self.common.address)
    }

    pub fn name(&self) -> &SmolStr {
        &self.common.name
    }

    pub fn engine(&self, partition: u16) -> Option<Ref<'_, Engine>> {
        self.partitions[usize::from(partition)].engine()
    }

    pub fn handle(&mut self, input: Input, env: &mut Env) {
        let (common, partitions) = (&mut self.common, &mut self.partitions);
        match input {
            Input::Beat => self.beat(env),
            Input::Beats(end) => self.read_beats(end, env),
            Input::Wake(partition) => partitions[usize::from(partition)].advance(common, env),
            Input::Answer { partition, id, call, reply } => {
                partitions[usize::from(partition)].handle_answer(id, call, reply, common, env);
            }
            Input::Delivered { partition, ends } => {
                partitions[usize::from(partition)].serve(common, env, |serving, _| serving.handle_delivered(ends));
            }
            Input::Start { partition, app, request, reply_to } => {
                partitions[usize::from(partition)].serve(common, env, |serving, now| {
                    serving.handle_start(&app, request, reply_to, now);
                });
            }
            Input::HandOver { partition, to } => {
                partitions[usize::from(partition)].serve(common, env, |serving, _| serving.handle_hand_over(to));
            }
            Input::Released { partition, to } => partitions[usize::from(partition)].handle_release(&to, common, env),
            Input::Need(need) => {
                let partition = &mut partitions[usize::from(need.job.partition(env.plan.partitions))];
                let schedule = partition
                    .engine()
                    .and_then(|it| it.state().jobs.get(&need.job).map(|job| (job.revision, job.set_at)));
                let to = env.checker.need_asked(&need, schedule.unwrap_or_default());
                partition.serve(common, env, |serving, now| _ = serving.owner.engine.answer_needs(&[need], to, now));
            }
            Input::Note(partition, note) => {
                partitions[usize::from(partition)].serve(common, env, |serving, now| serving.handle_note(note, now));
            }
            Input::Shutdown => {
                common.is_leaving = true;
                partitions.iter_mut().for_each(|partition| partition.advance(common, env));
            }
        }
        if self.partitions.iter().all(Partition::has_stopped) {
            let down_ms = env.dice.scale(50, 15_000);
            env.halt(self.common.address.machine, down_ms);
        }
    }

    fn beat(&mut self, env: &mut Env) {
        let (from, sent) = (self.common.address, self.common.local(env).mono);
        env.publish(from, Request::Heartbeat { from, beat: Beat::Admin { sent }, ticket: None });
        env.schedule(env.now + ADMIN_BEAT_EVERY_MS, Event::Admin(from, Input::Beat));
        self.beats_sent += 1;
        if self.beats_sent.is_multiple_of(BEATS_PER_BALANCING) && !self.common.is_leaving {
            let claims: Vec<Claim> = self.partitions.iter().map(Partition::claim).collect();
            for partition in partitions_to_ask_for(&self.common.name, self.common.is_skewed(), &claims) {
                env.publish(from, Request::AskForPartition { partition, to: self.common.name.clone() });
            }
        }
    }

    fn read_beats(&mut self, end: usize, env: &mut Env) {
        let (local, mut is_news, mut changes) = (self.common.local(env), false, Vec::new());
        let unread = env.store.beats.get(self.beats_read..end).unwrap_or_default();
        self.beats_read += unread.len();
        for (index, (from, beat, stored_at)) in unread.iter().enumerate() {
            // The stream keeps only the last of each subject.
            if unread[index + 1..].iter().any(|(later, ..)| later == from) {
                continue;
            }
            match beat {
                Beat::Executor { app, instance, heartbeat } => {
                    let heartbeat = Heartbeat::clone(heartbeat);
                    is_news |= self.presence.handle_heartbeat(app, instance, heartbeat, *stored_at, local.mono);
                }
                Beat::Admin { sent } if *from == self.common.address => {
                    changes.extend(self.common.clock.handle_server_time(*stored_at, *sent, local));
                    self.presence.handle_echo(*sent, *stored_at);
                    is_news = true;
                }
                Beat::Admin { .. } => {}
            }
        }
        for change in changes {
            let name = match change {
                ClockChange::JumpIgnored(_) => "clock jump ignored",
                ClockChange::JumpBelieved(_) => "clock jump believed",
                ClockChange::Skewed(_) => "clock found skewed",
                ClockChange::Agrees => "clock agrees again",
            };
            env.note("admin", name, (&self.common.name, change));
        }
        if is_news && let Some(roster) = self.presence.roster().map(Arc::new) {
            self.common.roster = Some(roster.clone());
            for partition in &mut self.partitions {
                partition.serve(&mut self.common, env, |serving, now| {
                    serving.owner.engine.handle_roster(roster.clone(), now);
                });
            }
        }
    }
}
