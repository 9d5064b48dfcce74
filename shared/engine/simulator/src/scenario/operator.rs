//! What people do: edits and commands.

use std::sync::Arc;

use jetjob_api::ByHand;
use jetjob_engine::command::{Command, Envelope, Need};
use jetjob_engine::task::{Numbered, Task};
use jetjob_job::{Job, Rules};
use jetjob_protocol::requests::TaskStatus;
use jetjob_protocol::wire::Directive;
use jetjob_protocol::{JobKey, Timestamp};
use uuid::Uuid;

use super::jobs;
use crate::event::{AdminInput, Ends, Event, ExecutorInput};
use crate::rules::{self, CALENDAR};
use crate::store::Mail;
use crate::world::World;

/// A run that was given an executor would wait for ever in another app, so a job gets one or the other.
fn may_move(job: &JobKey) -> bool {
    job.stable_hash("move").is_multiple_of(2)
}

impl World {
    pub(super) fn operate(&mut self) {
        let env = &mut self.env;
        let key = env.dice.pick(&env.plan.jobs);
        let (partition, now) = (key.partition(env.plan.partitions), env.server_time());
        let current = env.store.edits.iter().rev().find(|(edited, ..)| *edited == key).and_then(|edit| edit.1.clone());
        if env.dice.chance(0.4)
            && let Some(run) = env.checker.some_workflow(&key, &mut env.dice)
        {
            return self.act_on(&run);
        }
        if env.dice.chance(env.plan.jobs_with_rules / 5.0) {
            env.note("operator", "change calendar", ());
            let calendar = rules::calendar(env.plan.origin, &mut env.dice);
            return self.change_rules(|rules| drop(rules.calendars.insert(CALENDAR.into(), (calendar, now))));
        }
        match (env.dice.below(35), current) {
            (31.., _) => self.fire_tasks(key),
            (28..31, _) => {
                let need = Need { job: key, at: now - env.dice.between(-1000, 15_000), evidence: None };
                for admin in 0..env.plan.admins {
                    env.schedule(env.now, Event::Admin(env.address(admin), AdminInput::Need(need.clone())));
                }
            }
            (0..7, None) => self.save_new(key),
            (0, Some(_)) => self.save(key, None),
            (1..7, Some(job)) => {
                let other = jobs::draw(&key, &env.plan, now, &mut env.dice);
                let edited = jobs::edit(&job, other, &mut env.dice);
                self.save(key, Some(Job { app: job.app.clone(), name: job.name.clone(), ..edited }));
            }
            (20..25, _) => {
                let Some(run) = env.checker.some_failure(&key, &mut env.dice) else { return };
                let (by, note) = ("someone".into(), "known".into());
                let command = match env.dice.chance(0.8) {
                    true => env.checker.rerun_command(&run, partition),
                    false => Command::Dismiss { job: key, runs: vec![run.work().first()], by, note },
                };
                self.send(partition, command);
            }
            (25, _) => self.send(partition, Command::StopBackfill { job: key, by: "someone".into() }),
            (26..28, Some(job)) => {
                let app = if may_move(&key) { env.dice.pick(&env.plan.apps) } else { job.app.clone() };
                let name = format!("{}-{}", key.name(), env.dice.below(3)).into();
                env.note("operator", if app == job.app { "rename job" } else { "move job" }, &key);
                self.save(key, Some(Job { app, name, ..Job::clone(&job) }));
            }
            (7..9, _) => self.run_by_hand(key, None),
            (9..13, _) => {
                let near = now - env.dice.between(-2000, 20_000);
                let named = env.checker.some_tick(&key, near, &mut env.dice);
                self.run_by_hand(key, Some(named));
            }
            (13..16, _) => {
                let Some(run) = env.checker.some_run(&key, &mut env.dice) else { return };
                let force = env.dice.chance(0.4);
                self.send(partition, Command::Kill { run, force, by: "someone".into() });
            }
            (16..18, _) => {
                let from = now - env.dice.between(0, 25_000);
                let to = from + env.dice.between(0, 15_000);
                let (by, since_created, dry_run) = ("someone".into(), env.dice.chance(0.5), env.dice.chance(0.1));
                self.send(
                    partition,
                    Command::Backfill { job: key, from, to, by, evidence: None, since_created, dry_run },
                );
            }
            (18, _) => {
                let was_paused =
                    env.store.pauses.iter().rev().find(|(app, ..)| app == key.app()).is_some_and(|last| last.1);
                if !was_paused && env.dice.chance(0.6) {
                    return;
                }
                env.note("operator", if was_paused { "resume app" } else { "pause app" }, key.app());
                env.store.pauses.push((key.app().into(), !was_paused, now));
                let ends = Ends { pauses: env.store.pauses.len(), ..Ends::default() };
                (0..env.plan.partitions).for_each(|partition| env.announce(partition, ends));
            }
            _ => {
                let (machine, drains) = (env.plan.admins + env.dice.below(env.plan.executors), env.dice.chance(0.6));
                env.note("operator", if drains { "drain" } else { "undrain" }, machine);
                env.tell_executor(env.address(machine), ExecutorInput::Directive(Directive::Drain(drains)));
            }
        }
    }

    /// Someone may try to cancel the last.
    fn fire_tasks(&mut self, job: JobKey) {
        let env = &mut self.env;
        let (partition, at) = (job.partition(env.plan.partitions), env.server_time());
        env.note("operator", "fire tasks", &job);
        for _ in 0..=env.dice.below(3) {
            let (params, log) = (env.dice.maybe(0.5, |_| "of a task".into()), &mut env.store.shelf(partition).fired);
            let (number, status) = (log.len() as u64 + 1, TaskStatus::Fired);
            let task = Task {
                key: number.to_string().into(),
                status,
                at,
                since: at,
                by: "someone".into(),
                params,
                pool_key: None,
            };
            log.push(Numbered { number, job: job.clone(), task });
        }
        env.announce(partition, Ends::default());
        let runs = Vec::from_iter(env.store.shelf(partition).fired.last().map(Numbered::run_id));
        if env.dice.chance(0.3) {
            self.send(partition, Command::Withdraw { job, runs, by: "someone".into() });
        }
    }

    pub(super) fn change_rules(&mut self, change: impl FnOnce(&mut Rules)) {
        let env = &mut self.env;
        let mut rules = env.store.rules.last().cloned().unwrap_or_default();
        change(Arc::make_mut(&mut rules));
        env.store.rules.push(rules);
        let ends = Ends { rules: env.store.rules.len(), ..Ends::default() };
        (0..env.plan.partitions).for_each(|partition| env.announce(partition, ends));
    }

    pub(super) fn save_new(&mut self, key: JobKey) {
        let env = &mut self.env;
        let job = jobs::draw(&key, &env.plan, env.server_time(), &mut env.dice);
        self.save(key, Some(job));
    }

    fn save(&mut self, key: JobKey, job: Option<Job>) {
        let env = &mut self.env;
        env.note("operator", if job.is_some() { "save job" } else { "delete job" }, &key);
        let partition = key.partition(env.plan.partitions);
        env.store.edits.push((key, job.map(Arc::new), env.server_time()));
        env.announce(partition, Ends { edits: env.store.edits.len(), ..Ends::default() });
    }

    fn run_by_hand(&mut self, job: JobKey, scheduled_at: Option<Timestamp>) {
        let env = &mut self.env;
        // The app's first executor has every handler.
        let first = self.executors.iter().find(|executor| executor.config.app == job.app());
        let by_hand = ByHand {
            by: "someone".into(),
            note: None,
            params: env.dice.maybe(0.3, |_| "by hand".into()),
            executor: first
                .filter(|_| !may_move(&job) && env.dice.chance(0.2))
                .map(|first| first.config.name.to_string()),
            pool_key: env.dice.maybe(env.plan.jobs_with_rules, |_| "other".into()),
            force: scheduled_at.is_some() && env.dice.chance(0.2),
        };
        let (id, partition) = (Uuid::from_u64_pair(1, env.dice.any()), job.partition(env.plan.partitions));
        let answer_by = env.server_time() + 3000;
        self.send(
            partition,
            Command::Run { id, job, scheduled_at, by_hand, answer_by, evidence: None, traceparent: None },
        );
    }

    pub(super) fn send(&mut self, partition: u16, command: Command) {
        let env = &mut self.env;
        let name = match &command {
            Command::Run { by_hand, .. } if by_hand.force => "force a tick",
            Command::Run { scheduled_at: Some(_), .. } => "name a tick",
            Command::Run { .. } => "run now",
            Command::Kill { force: true, .. } => "kill by force",
            Command::Kill { .. } => "kill",
            Command::Rerun { .. } => "rerun",
            Command::Act { .. } => "act on a workflow",
            Command::Dismiss { .. } => "dismiss",
            Command::StopBackfill { .. } => "stop a backfill",
            _ => "backfill",
        };
        env.note("operator", name, &command);
        let copies = env.dice.pick(&[1, 1, 1, 2]);
        let reply_to = Some(env.checker.command_stored(partition, &command, copies).to_string());
        for envelope in std::iter::repeat_n(Envelope { format: 1, command, reply_to }, copies) {
            env.post(partition, Mail::Command(envelope));
        }
    }
}
