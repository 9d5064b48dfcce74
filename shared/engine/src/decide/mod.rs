//! The engine: turns inputs into facts and effects.

mod acts;
mod ahead;
mod alarms;
mod allowance;
mod backlog;
mod busyover;
mod checkpoints;
mod children;
mod commands;
mod edits;
mod events;
mod grants;
mod holders;
mod holdings;
mod inputs;
mod inspect;
mod lanes;
mod late;
mod level;
mod measures;
mod needs;
mod offers;
mod pace;
mod past;
mod pools;
mod reruns;
mod results;
mod routing;
mod rules;
mod runs;
mod spans;
mod spills;
mod steps;
mod tasks;
mod tickets;
mod ticks;
mod unreadable;
mod waits;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use jetjob_job::Rules;
use jetjob_protocol::{JobKey, Timestamp};

pub use ahead::{MOST_AHEAD_MS, wait_for};
pub use edits::Edit;
pub use pace::{Credit, Pace};

use crate::fact::{Fact, InboxPosition};
use crate::output::Output;
use crate::presence::Roster;
use crate::upgrade::prose::turn_into_prose;
use crate::{Config, Effect, Now, State};

const SWEEP_EVERY_MS: i64 = 250;
/// Ticks fired before the first of them go to the journal, so that a burst flows.
const TICKS_PER_POLL: usize = 500;
/// A clock that is set back by less just waits until it has caught up.
const REWIND_AFTER_MS: i64 = 60_000;
/// Numbers follow the clock, so that they still rise after the store has lost some.
const NUMBERS_PER_MS: u64 = 1000;
/// Leaves room below 2^53, where JSON numbers stop being exact, however wrong the clock is.
const HIGHEST_NUMBER_FROM_CLOCK: u64 = 1 << 52;
const GENERATION_MARGIN_MS: i64 = 10_000;

/// A safeguard that is left out.
#[cfg(feature = "sabotage")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sabotage {
    GrantCheck,
    ResultDedup,
}

#[derive(Debug)]
enum Todo {
    Run(u64),
    /// Of a run to which nothing else has happened.
    Shard(u64, u16),
    Job(JobKey),
}

/// Decides everything about one partition's jobs.
///
/// A new owner feeds it the edits it has missed, then the inbox, and then calls
/// [`begin_firing`](Self::begin_firing). Call [`poll`](Self::poll) at [`wake_in_ms`](Self::wake_in_ms).
#[derive(Debug)]
pub struct Engine {
    config: Config,
    epoch: u64,
    state: State,
    pub(crate) output: Output,
    #[cfg(feature = "sabotage")]
    pub sabotage: Option<Sabotage>,

    // The rest is worked out again by each owner.
    now: Now,
    claimed_through: Timestamp,
    is_firing: bool,
    counter: u64,
    inbox_read: InboxPosition,
    rng: fastrand::Rng,
    roster: Arc<Roster>,
    rules: Arc<Rules>,
    todo: VecDeque<Todo>,
    alarms: alarms::Alarms,
    ahead: ahead::Ahead,
    credits: pace::Credits,
    /// When to look again at a run, or at one of its shards.
    timers: BTreeSet<(Timestamp, u64, Option<u16>)>,
    /// Workflows' runs that wait for their turn.
    out_of_turn: BTreeSet<u64>,
    /// Of the steps that are under way, by run and place.
    inputs: BTreeMap<(u64, u16), inputs::Inputs>,
    needs: waits::Waits,
    /// Runs that a blackout has kept from beginning.
    blacked_out: BTreeSet<u64>,
    tickets: tickets::Tickets,
    pools: pools::Pools,
    /// Runs that wait for the executors to change.
    unrouted: BTreeSet<u64>,
    busy: BTreeMap<JobKey, busyover::Busy>,
    offers: lanes::Offers,
    holders: holdings::Holders,
    /// Partitions to which a list of orders is on its way.
    ordering: BTreeSet<u16>,
    /// The runs of the lookup that is under way.
    looking_up: Option<BTreeSet<u64>>,
    events: allowance::Allowance,
    swept_at: i64,
    changes: u64,
}

impl Engine {
    pub(crate) fn new(config: Config, epoch: u64, state: State, now: Now) -> Self {
        let mut engine = Self {
            epoch,
            output: Output::default(),
            #[cfg(feature = "sabotage")]
            sabotage: None,
            now,
            claimed_through: Timestamp::default(),
            is_firing: false,
            counter: state.counter,
            inbox_read: state.inbox_read,
            rng: fastrand::Rng::with_seed(config.seed),
            roster: Arc::default(),
            rules: Arc::default(),
            todo: VecDeque::new(),
            alarms: alarms::Alarms::default(),
            ahead: ahead::Ahead::default(),
            credits: pace::Credits::default(),
            timers: BTreeSet::new(),
            out_of_turn: BTreeSet::new(),
            inputs: BTreeMap::new(),
            needs: waits::Waits::default(),
            blacked_out: BTreeSet::new(),
            tickets: tickets::Tickets::default(),
            pools: pools::Pools::default(),
            unrouted: BTreeSet::new(),
            busy: BTreeMap::new(),
            offers: lanes::Offers::default(),
            holders: holdings::Holders::default(),
            ordering: BTreeSet::new(),
            looking_up: None,
            events: allowance::Allowance::default(),
            swept_at: now.mono,
            changes: 0,
            config,
            state,
        };
        engine.rewind_if_needed();
        engine
    }

    pub(crate) fn begin_generation(&mut self, number: u32, claimed_through: Timestamp) {
        // A claim from far ahead was made by a clock that was wrong.
        let through = claimed_through.clamp(self.now.wall, self.now.wall + GENERATION_MARGIN_MS);
        self.counter = self.counter.max(number_at(through + GENERATION_MARGIN_MS));
        self.record(Fact::Generation { number, through, counter: self.counter });
    }

    /// Picks up whatever the previous owner left undone.
    pub(crate) fn resume(&mut self) {
        self.take_up_level(self.config.level);
        let mut numbers: Vec<u64> = self.state.runs.keys().copied().collect();
        numbers.sort_unstable();
        numbers.iter().for_each(|number| self.hold_running(*number));
        let mut asked = Vec::from_iter(self.state.asked.iter().map(|asked| asked.act.run));
        asked.retain(|number| self.state.runs.contains_key(number));
        asked.into_iter().for_each(|number| self.answer_asked(number, None));
        self.todo.extend(numbers.into_iter().map(Todo::Run));
        self.touch_all_jobs();
        self.settle();
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Includes decisions that the journal has yet to accept.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// It stays the same through an input that was of no use.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    pub fn set_pace(&mut self, pace: Arc<dyn Pace>) {
        self.credits.pace = Some(pace);
    }

    /// Too much waits for the journal. Give the engine no input until it has drained.
    pub fn is_congested(&self) -> bool {
        self.output.is_congested()
    }

    /// Edits and commands may settle ticks up to the present, so they wait while it is unclaimed.
    pub fn takes_edits_and_inbox(&self, now: Now) -> bool {
        !self.is_congested() && now.wall <= self.claimed_through
    }

    /// The ticks bucket has accepted a claim up to here.
    pub fn handle_claimed(&mut self, through: Timestamp) {
        self.claimed_through = through;
    }

    /// The jobs are current, and the results that waited in the inbox have been read.
    pub fn begin_firing(&mut self) {
        self.is_firing = true;
    }

    pub fn is_firing(&self) -> bool {
        self.is_firing
    }

    pub fn handle_roster(&mut self, roster: Arc<Roster>, now: Now) {
        self.set_time(now);
        let has_changed = roster.version != self.roster.version;
        self.roster = roster;
        if has_changed {
            self.recall_from_absent();
            self.todo.extend(std::mem::take(&mut self.unrouted).into_iter().map(Todo::Run));
            self.todo.extend(self.busy.keys().cloned().map(Todo::Job));
            self.settle();
        }
    }

    /// Does what is due.
    pub fn poll(&mut self, now: Now) {
        self.set_time(now);
        if self.is_congested() {
            return;
        }
        while let Some((at, run, shard)) = self.timers.first().copied()
            && at <= now.wall
        {
            self.timers.pop_first();
            self.todo.push_back(shard.map_or(Todo::Run(run), |shard| Todo::Shard(run, shard)));
        }
        if self.is_firing {
            self.fire_due(TICKS_PER_POLL);
            self.fire_ahead();
        }
        self.serve_due_keys();
        self.spill_offers();
        self.offers.changed.extend(self.credits.release(now.mono));
        if now.mono - self.swept_at >= SWEEP_EVERY_MS {
            self.swept_at = now.mono;
            self.record_inbox_read();
            self.watch_holders();
            self.repeat_offers();
        }
        self.settle();
    }

    /// When [`poll`](Self::poll) next has work, unless an input, a claim or an append comes first.
    pub fn wake_in_ms(&self, now: Now) -> Option<i64> {
        if self.is_congested() {
            return None;
        }
        let tick = self.alarms.first().filter(|at| self.is_firing && *at <= self.claimed_through);
        let by_wall = [
            tick.map(|at| self.next_step_for(at)),
            self.timers.first().map(|(at, ..)| *at),
            self.pools.timers.first().map(|(at, _)| *at),
        ];
        let must_sweep = !self.offers.is_empty() || !self.holders.is_empty() || self.state.doubt.commands;
        let must_sweep = must_sweep || self.inbox_read != self.state.inbox_read;
        let by_mono = [
            must_sweep.then(|| self.swept_at + SWEEP_EVERY_MS),
            self.credits.next_at(),
            self.needs.next_ask,
            self.offers.spill_at,
            self.next_reminder(),
        ];
        let waits = by_wall.into_iter().flatten().map(|at| at - now.wall);
        waits.chain(by_mono.into_iter().flatten().map(|at| at - now.mono)).min().map(|wait| wait.max(0))
    }

    /// Closes what has gathered, since an append is about to go.
    pub(crate) fn flush(&mut self, now: Now) {
        self.set_time(now);
        // Messages that changed nothing get no append of their own, or a flood of them would fill the journal.
        if !self.output.is_empty() {
            self.record_inbox_read();
        }
        self.send_orders();
        self.ask_for_forgotten_runs();
        self.send_notes();
        self.send_offers();
    }

    fn set_time(&mut self, now: Now) {
        self.now = now;
        if self.rewind_if_needed() {
            self.timers.clear();
            self.todo.extend(self.state.runs.keys().copied().map(Todo::Run));
            self.touch_all_jobs();
            self.pools.timers.clear();
            self.serve_all_keys();
            self.settle();
        }
    }

    fn rewind_if_needed(&mut self) -> bool {
        let is_needed = self.state.time - self.now.wall > REWIND_AFTER_MS;
        if is_needed {
            self.record(Fact::ClockRewound { from: self.state.time });
        }
        is_needed
    }

    fn record(&mut self, fact: Fact) {
        self.record_at(fact, self.now.wall);
    }

    fn record_at(&mut self, mut fact: Fact, at: Timestamp) {
        self.changes += 1;
        if !self.state.has_format_2() {
            turn_into_prose(&mut fact);
        }
        self.output.record(&fact, at, self.state.has_format_2());
        self.measure(&fact, at);
        self.announce(&fact, at);
        self.trace(&fact, at);
        self.state.apply(&fact, at, &self.config);
        if !self.tickets.is_empty() {
            self.return_permits(&fact);
        }
    }

    fn emit(&mut self, effect: Effect) {
        self.output.emit(effect, 0, self.now.wall);
    }

    fn next_number(&mut self) -> u64 {
        self.counter = (self.counter + 1).max(number_at(self.now.wall));
        self.counter
    }

    fn touch_all_jobs(&mut self) {
        self.todo.extend(self.state.jobs.iter().map(|(key, _)| Todo::Job(key.clone())));
    }

    /// One decision leads to others. A queue keeps a long chain of them off the stack.
    fn settle(&mut self) {
        while let Some(next) = self.todo.pop_front() {
            match next {
                Todo::Run(number) => self.advance_run(number, None),
                Todo::Shard(number, shard) => self.advance_run(number, Some(shard)),
                Todo::Job(key) => self.advance_job(&key),
            }
        }
        self.todo.shrink_to(4096);
    }
}

fn number_at(time: Timestamp) -> u64 {
    (time.0.max(0) as u64).saturating_mul(NUMBERS_PER_MS).min(HIGHEST_NUMBER_FROM_CLOCK)
}
