//! The course of a seed: a stormy time of work and faults, and then calm.

mod faults;
mod jobs;
mod operator;
mod workflows;

use std::sync::Arc;

use jetjob_protocol::wire::Directive;

use crate::admin::Admin;
use crate::check::Rule;
use crate::event::{Action, Event, ExecutorInput};
use crate::world::World;

/// Work that the storm left must be done this long after it.
const PROGRESS_WITHIN_MS: i64 = 300_000;

impl World {
    pub fn begin(&mut self) {
        let env = &mut self.env;
        env.trace(format_args!("{:?}", env.plan));
        let mut actions = vec![(env.plan.calm_at, Action::Calm), (0, Action::Trim)];
        for machine in 0..env.machines.len() {
            actions.push((env.dice.scale(1, 4000), Action::Boot(machine)));
        }
        for key in &env.plan.jobs {
            actions.push((env.dice.scale(1, 2000), Action::Save(key.clone())));
        }
        let (operations, faults) = (env.dice.pick(&[0, 5, 15, 40, 80]), env.dice.pick(&[2, 4, 8, 14]));
        for index in 0..operations + faults {
            let action = if index < operations { Action::Operate } else { Action::Fault };
            actions.push((env.dice.between(2000, env.plan.calm_at - 1), action));
        }
        actions.into_iter().for_each(|(at, action)| env.schedule(at, Event::Action(action)));
    }

    pub fn act(&mut self, action: Action) {
        let env = &mut self.env;
        match action {
            Action::Boot(machine) => self.boot(machine),
            Action::Save(key) => self.save_new(key),
            Action::Operate => self.operate(),
            Action::Fault => self.inject_fault(),
            Action::EndExecutor(machine) if env.dice.chance(0.7) => env.crash(machine, "executor crashed"),
            Action::EndExecutor(machine) => self.shut_down(machine),
            Action::MoveClock(machine, by_ms) => self.move_clock(machine, by_ms),
            Action::Trim => {
                env.store.shelves.iter_mut().for_each(|shelf| shelf.trim());
                let at = env.now + env.dice.scale(200, 8000);
                env.schedule(at, Event::Action(Action::Trim));
            }
            Action::Calm => {
                env.trace(format_args!("calm"));
                if env.plan.jobs_with_steps > 0.0 {
                    env.schedule(env.now, Event::Action(Action::Approve));
                }
                env.schedule(env.now + 3000, Event::Action(Action::Inspect));
                // A rate may be too low for the work. The limits stay, so that a leaked permit shows.
                self.change_rules(|rules| rules.pools.values_mut().for_each(|pool| Arc::make_mut(pool).rate = None));
            }
            Action::Approve => self.approve_all(),
            Action::Inspect => self.inspect(),
        }
    }

    fn boot(&mut self, index: usize) {
        let env = &mut self.env;
        let machine = &mut env.machines[index];
        (machine.is_up, machine.life, machine.paused_until) = (true, machine.life + 1, 0);
        env.trace(format_args!("boot: {:?}", env.address(index)));
        match index.checked_sub(env.plan.admins) {
            None => self.admins[index] = Some(Admin::boot(index, env)),
            Some(index) => self.executors[index].boot(env),
        }
    }

    /// Ends the simulation once all that the storm left has been dealt with.
    fn inspect(&mut self) {
        let env = &mut self.env;
        // A request to drain may have been on its way until now.
        for machine in env.plan.admins..env.machines.len() {
            env.tell_executor(env.address(machine), ExecutorInput::Directive(Directive::Drain(false)));
        }
        // A plan may give its executors more than they can do, and then some run is always under way.
        let is_last_look = env.now > env.plan.calm_at + PROGRESS_WITHIN_MS;
        let young_ms = if is_last_look { PROGRESS_WITHIN_MS / 10 } else { 1000 };
        let undone = (0..env.plan.partitions).find_map(|partition| {
            let claim = &env.store.shelves[usize::from(partition)].claim;
            let alive = self.admins.iter().flatten().filter(|admin| admin.is_alive(env));
            match alive.filter_map(|admin| admin.engine(partition)).find(|engine| engine.epoch() == claim.epoch) {
                Some(engine) => env.checker.undone_by_owner(&engine, &env.store, env.server_time(), young_ms),
                None => Some(format!("partition {partition} has no owner")),
            }
        });
        match undone.map(|what| (Rule::Progress, what)).or_else(|| env.checker.undone(env.server_time())) {
            None => self.is_over = true,
            Some((rule, what)) if is_last_look => env.checker.fail(rule, what),
            Some(_) => env.schedule(env.now + 1700, Event::Action(Action::Inspect)),
        }
    }
}
