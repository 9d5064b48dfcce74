//! The processes, and the loop that gives each event to one of them.

use crate::admin::Admin;
use crate::check::{Checker, Rule, Truth, Violation};
use crate::dice::Dice;
use crate::env::Env;
use crate::event::Event;
use crate::executor::Executor;
use crate::options::Options;
use crate::plan::Plan;
use crate::tally::Tally;

/// No seed needs nearly this many, so something is going round in circles.
const MOST_EVENTS: u64 = 5_000_000;

#[derive(Debug, PartialEq)]
pub struct Report {
    /// The first one. The simulation ends there.
    pub violation: Option<Violation>,
    pub tally: Tally,
    pub simulated_ms: i64,
    /// A hash of every journal entry and the time at which it was stored.
    pub fingerprint: u64,
    pub truth: Option<Truth>,
}

pub struct World {
    pub env: Env,
    pub admins: Vec<Option<Admin>>,
    pub executors: Vec<Executor>,
    pub is_over: bool,
}

impl World {
    pub fn new(seed: u64, options: Options) -> Self {
        let mut dice = Dice::new(seed);
        let plan = Plan::draw(&mut dice);
        let admins = (0..plan.admins).map(|_| None).collect();
        let executors = (0..plan.executors).map(|index| Executor::draw(index, &plan, &mut dice)).collect();
        let mut env = Env::new(plan, options, dice);
        env.checker.entries = options.truth.then(Vec::new);
        Self { env, admins, executors, is_over: false }
    }

    pub fn run(&mut self) {
        self.begin();
        while !self.is_over
            && self.env.checker.violation.is_none()
            && let Some(event) = self.env.next_event()
        {
            self.dispatch(event);
            if self.env.scheduled > MOST_EVENTS {
                self.env.checker.fail(Rule::Progress, format!("it has not ended after {MOST_EVENTS} events"));
            }
        }
    }

    fn dispatch(&mut self, event: Event) {
        let env = &mut self.env;
        if let Event::Admin(to, _) | Event::Executor(to, _) = &event {
            let machine = &env.machines[to.machine];
            if !env.is_alive(*to) {
                return;
            } else if machine.paused_until > env.now {
                return env.schedule(machine.paused_until, event);
            }
        }
        match event {
            Event::Server(request) => env.serve(request),
            Event::Admin(to, input) => {
                if let Some(admin) = &mut self.admins[to.machine] {
                    admin.handle(input, env);
                }
            }
            Event::Executor(to, input) => self.executors[to.machine - env.plan.admins].handle(input, env),
            Event::Action(action) => self.act(action),
        }
    }

    pub fn into_report(mut self) -> Report {
        let truth = self.env.checker.truth();
        let Checker { violation, tally, fingerprint, .. } = self.env.checker;
        Report { violation, tally, fingerprint, truth, simulated_ms: self.env.now }
    }
}
