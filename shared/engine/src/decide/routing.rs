//! Chooses where an attempt is offered.

use std::sync::Arc;

use jetjob_job::{Route, Settings};
use jetjob_messages::Choice;
use jetjob_protocol::SmolStr;
use jetjob_protocol::limits::SHARDS;
use jetjob_protocol::wire::AttemptId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Engine;
use super::busyover::place_of;
use super::lanes::LaneKey;
use super::tickets::Ticket;
use crate::fact::{Fact, Target};
use crate::presence::{Ability, Member};
use crate::state::{JobState, Phase, Run, Shard};

struct Chosen {
    index: usize,
    why: Choice,
    uses: Option<u64>,
}

/// The executor that a run by hand has chosen. It is one of the job's own app.
pub(super) fn pinned<'a>(run: &'a Run, settings: Settings) -> Option<&'a str> {
    run.by_hand()?.executor.as_deref().filter(|_| *settings.app() == settings.job.app)
}

/// A person who chooses the executor has chosen the side of a canary too.
pub(super) fn ability_for(run: &Run, settings: Settings) -> Ability {
    if pinned(run, settings).is_some() { settings.into() } else { Ability::of_run(settings, run.id) }
}

impl Engine {
    pub(super) fn candidates<'a>(
        &'a self,
        run: &'a Run,
        settings: Settings,
    ) -> impl Iterator<Item = &'a Member> + use<'a> {
        let (executors, chosen) = (self.roster.executors(settings.app()), pinned(run, settings));
        let takers = executors.takers(&ability_for(run, settings));
        let members = (0..takers.all.len()).map(move |place| &executors[takers.all[place]]);
        members.filter(move |member| member.is_named(chosen))
    }

    /// How many shards the work has. `None` for a broadcast that has no executor yet.
    pub(super) fn count_shards(&mut self, number: u64, settings: Settings) -> Option<u16> {
        if !settings.is_broadcast() {
            return Some(settings.shards().unwrap_or(1));
        }
        let executors = self.candidates(&self.state.runs[&number], settings).count().min(SHARDS.into()) as u16;
        self.unrouted.extend((executors == 0).then_some(number));
        (executors > 0).then_some(executors)
    }

    /// Puts a shard on offer, if it is ready. Returns false if its route finds no executor.
    pub(super) fn offer_shard(&mut self, number: u64, index: u16, settings: Settings) -> bool {
        let shard = &self.state.runs[&number].shards[usize::from(index)];
        match shard.phase {
            Phase::RetryAt(at) if at > self.now.wall => drop(self.timers.insert((at, number, Some(index)))),
            Phase::Ready | Phase::RetryAt(_) if !self.offers.has((number, index)) => {
                let (partition, serial) = (self.config.partition, shard.serial);
                return self.route(AttemptId { partition, run: number, shard: index, serial }, settings);
            }
            _ => {}
        }
        true
    }

    fn route(&mut self, mut attempt: AttemptId, settings: Settings) -> bool {
        let (run, route) = (&self.state.runs[&attempt.run], settings.route());
        if route == Route::Queue && pinned(run, settings).is_none() {
            return self.offer(attempt, settings, None);
        }
        if let Some(target) = &run.shards[usize::from(attempt.shard)].target {
            // A new owner keeps its predecessor's choice until it has heard who is there.
            let member = self.roster.executors(settings.app()).taker(&target.instance, &ability_for(run, settings));
            if member.is_some_and(|it| it.is_named(pinned(run, settings))) {
                return self.offer(attempt, settings, Some(target.instance.clone()));
            } else if self.roster.heard_through.is_some() {
                self.record(Fact::Recalled(attempt));
                attempt.serial = attempt.serial.wrapping_add(1);
            }
        }
        let (dice, key) = (self.rng.u32(..) as usize, self.state.runs[&attempt.run].job.clone());
        let busy = if route == Route::Busyover { self.busy_instances(&key, attempt.run) } else { FxHashSet::default() };
        let run = &self.state.runs[&attempt.run];
        let candidates: Vec<&Member> = self.candidates(run, settings).collect();
        let Some(choice) = self.choose(run, attempt.shard, settings, &candidates, (dice, &busy)) else {
            let are_all_busy = !candidates.is_empty();
            let blocked = self.busy.get_mut(&key).filter(|_| are_all_busy).map(|busy| &mut busy.blocked);
            blocked.unwrap_or(&mut self.unrouted).insert(attempt.run);
            return false;
        };
        let instance = candidates[choice.index].instance.clone();
        let executors = self.roster.executors(settings.app());
        let routing = executors.explain(route, choice.why, &ability_for(run, settings), pinned(run, settings));
        let target = Box::new(Target { instance: instance.clone(), routing: Arc::new(routing) });
        self.record(Fact::Routed { attempt, target, uses: choice.uses });
        self.offer(attempt, settings, Some(instance))
    }

    /// The permit is the last thing that an attempt waits for, so none is held by work that could not start.
    fn offer(&mut self, attempt: AttemptId, settings: Settings, target: Option<SmolStr>) -> bool {
        let run = &self.state.runs[&attempt.run];
        let (ability, ticket) = (ability_for(run, settings), Ticket::of(run, attempt, settings));
        let has_permit = ticket.is_some();
        if has_permit && self.candidates(run, settings).next().is_none() {
            self.unrouted.insert(attempt.run);
            return false;
        } else if ticket.is_none_or(|ticket| self.has_permit(ticket)) {
            let (app, priority) = (settings.app().clone(), settings.priority());
            self.offers.add(attempt, LaneKey { app, ability, target, priority, has_permit });
        }
        true
    }

    fn choose(
        &self,
        run: &Run,
        shard: u16,
        settings: Settings,
        candidates: &[&Member],
        (dice, busy): (usize, &FxHashSet<SmolStr>),
    ) -> Option<Chosen> {
        let (route, (siblings, shard)) = (settings.route(), run.siblings(shard));
        let job = &self.state.jobs[&run.job];
        let count = Some(candidates.len()).filter(|count| *count > 0)?;
        let choice = |index: usize, why| Some(Chosen { index, why, uses: None });
        match route {
            _ if pinned(run, settings).is_some() => choice(0, Choice::ByHand),
            Route::Queue | Route::First => choice(0, Choice::FirstByName),
            Route::Last => choice(count - 1, Choice::LastByName),
            Route::Failover => choice(0, Choice::FirstOnline),
            Route::Random => choice(dice % count, Choice::Random),
            Route::Round => {
                // Jobs begin at different places, so that those due together do not move as a herd.
                let turn = job.rare().turn + run.job.stable_hash("round") % (1 << 32);
                choice((turn % count as u64) as usize, Choice::NextInTurn)
            }
            Route::ConsistentHash => choice(highest_hash(run, shard, candidates)?, Choice::HighestHash),
            Route::LeastFrequentlyUsed | Route::LeastRecentlyUsed => least_used(job, route, candidates),
            Route::Busyover => {
                let idle = (0..count).filter(|index| !busy.contains(&candidates[*index].instance));
                choice(idle.min_by_key(|index| candidates[*index].beat.free == 0)?, Choice::FirstIdle)
            }
            Route::ShardingBroadcast => {
                let before = run.work().repeat().and_then(|repeat| repeat.places.get(&shard));
                match candidates.iter().position(|member| Some(&member.beat.name) == before) {
                    Some(index) => choice(index, Choice::AsBefore),
                    None => choice(fewest_shards(siblings, shard, candidates)?, Choice::FewestShards),
                }
            }
        }
    }
}

/// Rendezvous hashing: an executor that joins takes an even share, and nothing else moves. Names
/// outlive restarts, so instances count only between executors that share a name.
fn highest_hash(run: &Run, shard: u16, candidates: &[&Member]) -> Option<usize> {
    (0..candidates.len()).max_by_key(|index| {
        let member = candidates[*index];
        let is_namesake = *index > 0 && candidates[index - 1].beat.name == member.beat.name;
        run.job.stable_hash(&format!("{shard} {}", if is_namesake { &member.instance } else { &member.beat.name }))
    })
}

fn least_used(job: &JobState, route: Route, candidates: &[&Member]) -> Option<Chosen> {
    let uses = job.rare().uses.iter().enumerate();
    let uses: FxHashMap<_, _> = uses.map(|(recency, (instance, count))| (instance, (*count, recency))).collect();
    let known = |index: usize| uses.get(&candidates[index].instance).copied();
    // A newcomer starts level with the least used, or it would get every run until it had caught up.
    let least = (0..candidates.len()).filter_map(known).map(|(count, _)| count).min().unwrap_or(1);
    let count = |index: usize| known(index).map_or(least.saturating_sub(1), |(count, _)| count);
    let recency = |index: usize| known(index).map(|(_, recency)| recency);
    let (index, why) = if route == Route::LeastFrequentlyUsed {
        ((0..candidates.len()).min_by_key(|index| (count(*index), recency(*index)))?, Choice::LeastOftenUsed)
    } else {
        ((0..candidates.len()).min_by_key(|index| recency(*index))?, Choice::LongestUnused)
    };
    Some(Chosen { index, why, uses: Some(count(index) + 1) })
}

fn fewest_shards(siblings: &[Shard], shard: u16, candidates: &[&Member]) -> Option<usize> {
    let mut loads: FxHashMap<&SmolStr, u32> = FxHashMap::default();
    for (_, other) in siblings.iter().enumerate().filter(|(index, _)| *index != usize::from(shard)) {
        if let Some(instance) = place_of(other).or(other.attempts.last().map(|attempt| &attempt.holder.instance)) {
            *loads.entry(instance).or_default() += 1;
        }
    }
    let load = |index: &usize| loads.get(&candidates[*index].instance);
    (0..candidates.len()).find(|index| load(index).is_none()).or_else(|| (0..candidates.len()).min_by_key(load))
}
