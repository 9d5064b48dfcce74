//! Simulated time: a queue of events, and all that the processes have around them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Arguments;
use std::io::Write;

use jetjob_protocol::Timestamp;

use crate::check::Checker;
use crate::dice::Dice;
use crate::event::Event;
use crate::options::Options;
use crate::plan::Plan;
use crate::store::Store;

#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub life: u32,
    pub is_up: bool,
    pub paused_until: i64,
    pub cut_until: i64,
    /// Of its wall clock, from the true time.
    pub clock_ahead: i64,
    /// A bit for each partition whose start requests and inbox it receives.
    pub serves: u32,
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
    pub scheduled: u64,
}

impl Env {
    pub fn new(plan: Plan, options: Options, dice: Dice) -> Self {
        Self {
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
        }
    }

    pub fn schedule(&mut self, at: i64, event: Event) {
        let place = self.vacant.pop().unwrap_or_else(|| {
            self.events.push(None);
            self.events.len() - 1
        });
        self.events[place] = Some(event);
        self.scheduled += 1;
        self.queue.push(Reverse((at.max(self.now), self.scheduled, place)));
    }

    pub fn next_event(&mut self) -> Option<Event> {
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
