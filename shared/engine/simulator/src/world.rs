//! Simulated time: a queue of events, and the processes that they go to.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Arguments;
use std::io::Write;

use jetjob_protocol::Timestamp;

use crate::admin::{self, Admin};
use crate::check::{Checker, Rule};
use crate::dice::Dice;
use crate::executor::{self, Executor};
use crate::jetstream::{Request, Store};
use crate::network::{Address, Machine};
use crate::scenario::{Action, Plan};
use crate::{Options, Report};

/// No seed needs nearly this many, so something is going round in circles.
const MOST_EVENTS: u64 = 5_000_000;

pub enum Event {
    Server(Request),
    Admin(Address, admin::Input),
    Executor(Address, executor::Input),
    Action(Action),
}

/// Everything outside the processes.
pub struct Env {
    /// True milliseconds since the simulation began.
    pub now: i64,
    pub plan: Plan,
    pub options: Options,
    pub dice: Dice,
    /// The admins', then the executors'.
    pub machines: Vec<Machine>,
    pub store: Store,
    pub checker: Checker,
    /// By time and then order of arrival, each with its place in `events`.
    queue: BinaryHeap<Reverse<(i64, u64, usize)>>,
    events: Vec<Option<Event>>,
    vacant: Vec<usize>,
    scheduled: u64,
}

impl Env {
    pub fn schedule(&mut self, at: i64, event: Event) {
        let place = self.vacant.pop().unwrap_or_else(|| {
            self.events.push(None);
            self.events.len() - 1
        });
        self.events[place] = Some(event);
        self.scheduled += 1;
        self.queue.push(Reverse((at.max(self.now), self.scheduled, place)));
    }

    fn next_event(&mut self) -> Option<Event> {
        let Reverse((at, _, place)) = self.queue.pop()?;
        (self.now, self.checker.now) = (at, at);
        self.vacant.push(place);
        self.events[place].take()
    }

    pub fn is_stormy(&self) -> bool {
        self.now < self.plan.calm_at
    }

    pub fn server_time(&self) -> Timestamp {
        self.plan.origin + self.now + self.store.clock_ahead
    }

    pub fn trace(&self, what: Arguments) {
        if self.options.trace {
            let _ = writeln!(std::io::stdout(), "{:>9.3} {what}", self.now as f64 / 1000.0);
        }
    }

    /// Counts and traces something that happened to `whom`.
    pub fn note(&mut self, group: &'static str, name: &'static str, whom: impl std::fmt::Debug) {
        self.trace(format_args!("{group}: {name}: {whom:?}"));
        self.checker.tally.add(group, name);
    }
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
        let env = Env {
            now: 0,
            machines: vec![Machine::default(); plan.admins + plan.executors],
            store: Store::new(&plan),
            checker: Checker::new(&plan),
            plan,
            options,
            dice,
            queue: BinaryHeap::new(),
            events: Vec::new(),
            vacant: Vec::new(),
            scheduled: 0,
        };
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

    pub fn into_report(self) -> Report {
        let Checker { violation, tally, fingerprint, .. } = self.env.checker;
        Report { violation, tally, fingerprint, simulated_ms: self.env.now }
    }
}
