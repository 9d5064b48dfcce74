//! Sends triggers for the attempts that may start, and repeats them until they do.

use std::collections::{BTreeMap, BTreeSet};

use jetjob_protocol::limits::LIST_ITEMS;
use jetjob_protocol::wire::{AttemptId, Directive, Offer, Trigger};
use jetjob_protocol::{SmolStr, subjects};

use super::lanes::{LaneKey, Offers};
use super::{Engine, Task};
use crate::Effect;
use crate::fact::Fact;
use crate::presence::{Ability, Roster};

const REPEAT_AFTER_MS: i64 = 1000;
/// Even with no slot free, since the trigger stream forgets.
const ALWAYS_REPEAT_AFTER_MS: i64 = 30_000;
const ROOM_FRESH_FOR_MS: i64 = 1000;
/// A repeat suggests that the app's queue is not working. For as long as JetStream may take to elect
/// its leader, the repeated offers and a few new ones also go straight to an executor.
const DETOURS_FOR_MS: i64 = 10_000;
const NEW_DETOURS: usize = 64;

/// The slots, and the free ones, of the executors that can take a lane's attempts. `None` if its target cannot.
fn slots_for(roster: &Roster, key: &LaneKey) -> Option<(usize, usize)> {
    let executors = roster.executors(&key.app);
    let Some(target) = &key.target else {
        let takers = executors.takers(&key.ability);
        return Some((takers.slots, takers.free));
    };
    let member = executors.get(target).filter(|member| member.can_take(&key.ability))?;
    Some((member.beat.slots as usize, member.beat.free as usize))
}

impl Engine {
    pub(super) fn withdraw_offers(&mut self, number: u64) {
        for shard in 0..self.state.runs[&number].shards.len() {
            self.offers.remove((number, shard as u16));
        }
    }

    /// Voids an offer, so that a request for it which is still on its way gets nothing.
    pub(super) fn recall(&mut self, attempt: AttemptId) {
        self.offers.remove((attempt.run, attempt.shard));
        self.record(Fact::Recalled(attempt));
        self.tasks.push_back(Task::Shard(attempt.run, attempt.shard));
    }

    pub(super) fn recall_from_absent(&mut self) {
        self.offers.changed.extend(self.offers.lanes.keys());
        let is_absent = |key: &LaneKey| slots_for(&self.roster, key).is_none();
        let lanes = self.offers.lanes.values().filter(|lane| is_absent(&lane.key));
        let attempts: Vec<AttemptId> = lanes.flat_map(|lane| lane.sent.keys().chain(&lane.unsent)).copied().collect();
        attempts.into_iter().for_each(|attempt| self.recall(attempt));
    }

    pub(super) fn send_offers(&mut self) {
        let roster = self.roster.clone();
        let mut outgoing: BTreeMap<(SmolStr, Option<SmolStr>), Vec<Offer>> = BTreeMap::new();
        // Oldest run first, for when a quota leaves room for only some.
        let oldest = |id| Some((self.offers.lanes.get(&id)?.unsent.first()?.run, id));
        let changed = BTreeSet::from_iter(std::mem::take(&mut self.offers.changed).into_iter().filter_map(oldest));
        for (_, id) in changed {
            let Some(lane) = self.offers.lanes.get_mut(&id) else { continue };
            // No more is out than there are slots, so the trigger stream stays short.
            let room = slots_for(&roster, &lane.key).map_or(0, |(slots, _)| slots).saturating_sub(lane.sent.len());
            let room = self.credits.spend(&lane.key.app, id, room.min(lane.unsent.len()), self.now.mono);
            let takers = roster.executors(&lane.key.app).takers(&lane.key.ability);
            // Where only some have the handler, the others would keep pulling it and handing it back.
            let is_for_anyone = lane.key.target.is_none() && takers.are_all;
            let takers = lane.key.target.as_ref().map_or(&takers.preferred[..], std::slice::from_ref);
            let first = self.rng.u32(..) as usize;
            let detours = self.offers.detours.get_mut(&lane.key.app);
            let mut detours = detours.filter(|(_, until)| is_for_anyone && *until > self.now.mono);
            for turn in 0..room {
                let Some(attempt) = lane.unsent.pop_first() else { break };
                lane.sent.insert(attempt, self.now.mono);
                let taker = || takers[(first + turn) % takers.len()].clone();
                let instance = (!is_for_anyone).then(taker);
                let offer = Offer { attempt, handler: lane.key.ability.handler.clone(), rank: 0 };
                if let Some((left @ 1.., _)) = detours.as_deref_mut() {
                    *left -= 1;
                    outgoing.entry((lane.key.app.clone(), Some(taker()))).or_default().push(offer.clone());
                }
                outgoing.entry((lane.key.app.clone(), instance)).or_default().push(offer);
            }
        }
        for ((app, instance), offers) in outgoing {
            let size = if instance.is_some() { LIST_ITEMS } else { self.list_size(&app, &offers) };
            let start = SmolStr::from(subjects::start(&app, self.config.partition));
            let callback = SmolStr::from(subjects::callback(&app, self.config.partition));
            for offers in offers.chunks(size) {
                let trigger = Trigger { start: start.clone(), callback: callback.clone(), offers: offers.to_vec() };
                let (app, directive) = (app.clone(), Directive::Trigger(trigger));
                self.emit(match instance.clone() {
                    Some(instance) => Effect::Direct { app, instance, directive },
                    None => Effect::Queue { app, directive },
                });
            }
        }
    }

    /// Small enough that every executor gets a list, and can start most of it.
    fn list_size(&self, app: &str, offers: &[Offer]) -> usize {
        // What goes to the queue is for all executors that are online.
        let online = self.roster.executors(app).takers(&Ability { handler: offers[0].handler.clone(), is_step: false });
        let heard = self.offers.room.get(app).filter(|(_, at)| self.now.mono - at < ROOM_FRESH_FOR_MS);
        // One moment of fullness should not break a busy app's work into crumbs.
        let room = heard.map_or(online.most_free, |(room, _)| *room).max(online.fewest_slots / 16);
        offers.len().div_ceil(online.all.len().max(1)).min(room as usize).clamp(1, LIST_ITEMS)
    }

    pub(super) fn repeat_offers(&mut self) {
        let Offers { ids, lanes, changed, room, detours, .. } = &mut self.offers;
        let now = self.now.mono;
        room.retain(|_, (_, at)| now - *at < ROOM_FRESH_FOR_MS);
        detours.retain(|_, (_, until)| *until > now);
        lanes.retain(|id, lane| {
            if lane.sent.is_empty() && lane.unsent.is_empty() {
                ids.remove(&lane.key);
                return false;
            }
            if lane.repeated_at > now - REPEAT_AFTER_MS {
                return true;
            }
            // Under overload triggers are merely slow, and repeating more than can start adds to it.
            let mut free = slots_for(&self.roster, &lane.key).map_or(0, |(_, free)| free);
            let out = lane.sent.len();
            lane.sent.retain(|attempt, sent_at| {
                let age = now - *sent_at;
                let repeats = age >= ALWAYS_REPEAT_AFTER_MS || age >= REPEAT_AFTER_MS && free > 0;
                if repeats {
                    free = free.saturating_sub(1);
                    lane.unsent.insert(*attempt);
                    lane.repeated_at = now;
                }
                !repeats
            });
            if lane.sent.len() < out && lane.key.target.is_none() {
                let (left, until) = detours.entry(lane.key.app.clone()).or_default();
                (*left, *until) = ((*left).max(NEW_DETOURS + out - lane.sent.len()), now + DETOURS_FOR_MS);
            }
            if !lane.unsent.is_empty() {
                changed.insert(*id);
            }
            true
        });
    }
}
