//! Chooses where an attempt is offered.

use std::sync::Arc;

use jetjob_job::{Job, Route};
use jetjob_messages::Choice;
use jetjob_protocol::SmolStr;
use jetjob_protocol::wire::AttemptId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Engine;
use super::busyover::place_of;
use crate::fact::{Fact, Target};
use crate::presence::Member;
use crate::state::{JobState, Run};

struct Chosen {
    index: usize,
    why: Choice,
    uses: Option<u64>,
}

fn pinned(run: &Run) -> Option<&str> {
    run.by_hand()?.executor.as_deref()
}

impl Engine {
    pub(super) fn candidates<'a>(&'a self, run: &'a Run, spec: &Job) -> impl Iterator<Item = &'a Member> + use<'a> {
        let (executors, chosen) = (self.roster.executors(&spec.app), pinned(run));
        let takers = executors.takers(&spec.handler_name());
        let members = (0..takers.all.len()).map(move |place| &executors[takers.all[place]]);
        members.filter(move |member| member.is_named(chosen))
    }

    /// Puts a shard that has its turn on offer, unless its route finds no executor.
    pub(super) fn route(&mut self, mut attempt: AttemptId, spec: &Job) {
        let run = &self.state.runs[&attempt.run];
        if spec.route() == Route::Queue && pinned(run).is_none() {
            return self.offers.add(attempt, spec, None);
        }
        if let Some(target) = &run.shards[usize::from(attempt.shard)].target {
            // A new owner keeps its predecessor's choice until it has heard who is there.
            let member = self.roster.member(&spec.app, &target.instance);
            if member.is_some_and(|member| member.can_take(&spec.handler_name()) && member.is_named(pinned(run))) {
                return self.offers.add(attempt, spec, Some(target.instance.clone()));
            } else if self.roster.heard_through.is_some() {
                self.record(Fact::Recalled(attempt));
                attempt.serial = attempt.serial.wrapping_add(1);
            }
        }
        let (dice, key) = (self.rng.u32(..) as usize, self.state.runs[&attempt.run].job.clone());
        let busy =
            if spec.route() == Route::Busyover { self.busy_instances(&key, attempt.run) } else { FxHashSet::default() };
        let run = &self.state.runs[&attempt.run];
        let candidates: Vec<&Member> = self.candidates(run, spec).collect();
        let Some(choice) = self.choose(run, attempt.shard, spec.route(), &candidates, (dice, &busy)) else {
            let are_all_busy = !candidates.is_empty();
            let blocked = self.busy.get_mut(&key).filter(|_| are_all_busy).map(|busy| &mut busy.blocked);
            blocked.unwrap_or(&mut self.unrouted).insert(attempt.run);
            return;
        };
        let instance = candidates[choice.index].instance.clone();
        let executors = self.roster.executors(&spec.app);
        let routing = executors.explain(spec.route(), choice.why, &spec.handler_name(), pinned(run));
        let target = Box::new(Target { instance: instance.clone(), routing: Arc::new(routing) });
        self.record(Fact::Routed { attempt, target, uses: choice.uses });
        self.offers.add(attempt, spec, Some(instance));
    }

    fn choose(
        &self,
        run: &Run,
        shard: u16,
        route: Route,
        candidates: &[&Member],
        (dice, busy): (usize, &FxHashSet<SmolStr>),
    ) -> Option<Chosen> {
        let job = &self.state.jobs[&run.job];
        let count = Some(candidates.len()).filter(|count| *count > 0)?;
        let choice = |index: usize, why| Some(Chosen { index, why, uses: None });
        match route {
            _ if pinned(run).is_some() => choice(0, Choice::ByHand),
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
                    None => choice(fewest_shards(run, shard, candidates)?, Choice::FewestShards),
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

fn fewest_shards(run: &Run, shard: u16, candidates: &[&Member]) -> Option<usize> {
    let mut loads: FxHashMap<&SmolStr, u32> = FxHashMap::default();
    for (_, other) in run.shards.iter().enumerate().filter(|(index, _)| *index != usize::from(shard)) {
        if let Some(instance) = place_of(other).or(other.attempts.last().map(|attempt| &attempt.holder.instance)) {
            *loads.entry(instance).or_default() += 1;
        }
    }
    let load = |index: &usize| loads.get(&candidates[*index].instance);
    (0..candidates.len()).find(|index| load(index).is_none()).or_else(|| (0..candidates.len()).min_by_key(load))
}
