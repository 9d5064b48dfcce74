//! Sends triggers for the attempts that may start, and repeats them until they do.

use std::collections::BTreeSet;
use std::sync::Arc;

use jetjob_protocol::limits::LIST_ITEMS;
use jetjob_protocol::wire::{AttemptId, Directive, Offer, Trigger};
use jetjob_protocol::{SmolStr, subjects};

use super::lanes::{Lane, LaneKey, Offers, Outgoing, Sent};
use super::spills::{SPILL_AFTER_MS, is_silent};
use super::{Engine, Todo};
use crate::fact::Fact;
use crate::permit::rank;
use crate::presence::{Ability, Roster};
use crate::{Effect, State};

const REPEAT_AFTER_MS: i64 = 1000;
/// Even with no slot free, since the trigger stream forgets.
const ALWAYS_REPEAT_AFTER_MS: i64 = 30_000;
const ROOM_FRESH_FOR_MS: i64 = 1000;
/// A repeat suggests that the app's queue is not working. For as long as JetStream may take to elect
/// its leader, the repeated offers and a few new ones also go straight to an executor.
const DETOURS_FOR_MS: i64 = 10_000;
const NEW_DETOURS: usize = 64;

impl LaneKey {
    /// One that holds a permit goes first, since others wait for that.
    pub(super) fn offer(&self, attempt: AttemptId, state: &State, is_ranked: bool) -> Offer {
        let run = (is_ranked && !self.has_permit).then(|| state.runs.get(&attempt.run)).flatten();
        let rank = run.map_or(0, |run| rank(run.ready_at(attempt.shard), self.priority));
        Offer { attempt, handler: self.ability.handler.clone(), rank }
    }
}

/// The slots, and the free ones, of the executors that can take a lane's attempts. `None` if the attempts must not wait
/// here: their target cannot take them, or they hold permits and nobody can.
fn slots_for(roster: &Roster, key: &LaneKey) -> Option<(usize, usize)> {
    let executors = roster.executors(&key.app);
    let Some(target) = &key.target else {
        let takers = executors.takers(&key.ability);
        return (!key.has_permit || !takers.all.is_empty()).then_some((takers.slots, takers.free));
    };
    let member = executors.taker(target, &key.ability)?;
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
        self.todo.push_back(Todo::Shard(attempt.run, attempt.shard));
    }

    pub(super) fn recall_from_absent(&mut self) {
        self.offers.changed.extend(self.offers.lanes.keys());
        let is_absent = |key: &LaneKey| slots_for(&self.roster, key).is_none();
        let lanes = self.offers.lanes.values().filter(|lane| is_absent(&lane.key));
        let attempts: Vec<AttemptId> = lanes.flat_map(|lane| lane.sent.keys().chain(&lane.unsent)).copied().collect();
        attempts.into_iter().for_each(|attempt| self.recall(attempt));
    }

    /// The apps whose offers go straight to executors, which sort them by rank: those that have no queue, and those in which
    /// some job has a priority, since a queue has no order but that of arrival.
    pub fn handle_direct_apps(&mut self, apps: Arc<BTreeSet<SmolStr>>) {
        let earlier = std::mem::replace(&mut self.offers.direct, apps);
        for (id, lane) in &mut self.offers.lanes {
            if self.offers.direct.contains(&lane.key.app) && !earlier.contains(&lane.key.app) {
                lane.unsent.extend(std::mem::take(&mut lane.sent).into_keys());
                self.offers.changed.insert(*id);
            }
        }
    }

    pub(super) fn send_offers(&mut self) {
        let (roster, now, mut outgoing) = (self.roster.clone(), self.now.mono, Outgoing::new());
        let ids = std::mem::take(&mut self.offers.changed);
        // By rank, for when a quota leaves room for only some.
        let first = |id| {
            let Lane { key, unsent, .. } = self.offers.lanes.get(&id)?;
            unsent.first().map(|attempt| (key.offer(*attempt, &self.state, true).rank, attempt.run, id))
        };
        for (.., id) in BTreeSet::from_iter(ids.into_iter().filter_map(first)) {
            let Some(Lane { key, unsent, sent, .. }) = self.offers.lanes.get_mut(&id) else { continue };
            // No more is out than there are slots, so the trigger stream stays short.
            let room = slots_for(&roster, key).map_or(0, |(slots, _)| slots).saturating_sub(sent.len());
            let room = self.credits.spend(&key.app, id, room.min(unsent.len()), now);
            let executors = roster.executors(&key.app);
            let (takers, is_ranked) =
                (executors.takers(&key.ability), key.priority != 0 || self.offers.direct.contains(&key.app));
            // Where only some can take it, the others would keep pulling it and handing it back.
            let is_for_anyone = key.target.is_none() && takers.are_all && !is_ranked && !key.has_permit;
            let may_spill = key.target.is_none() && !is_for_anyone && takers.all.len() > 1;
            let answers = |place: &&usize| !is_silent(&self.offers.unanswered, &key.app, &executors[**place], now);
            let lists = [&takers.preferred, &takers.all].into_iter().filter(|_| may_spill && room > 0);
            let answering =
                lists.map(|list| Vec::from_iter(list.iter().filter(answers).copied())).find(|it| !it.is_empty());
            let (places, first) = (answering.as_ref().unwrap_or(&takers.preferred), self.rng.u32(..) as usize);
            let mut detours = self.offers.detours.get_mut(&key.app).filter(|(_, until)| is_for_anyone && *until > now);
            for turn in 0..room {
                let Some(attempt) = unsent.pop_first() else { break };
                let taker = || executors[places[(first + turn) % places.len()]].instance.clone();
                let instance = key.target.clone().or_else(|| (!is_for_anyone).then(taker));
                let (offer, to) = (key.offer(attempt, &self.state, is_ranked), instance.clone().filter(|_| may_spill));
                if let Some(to) = &to {
                    let since = self.offers.unanswered.entry((key.app.clone(), to.clone())).or_insert(now);
                    // Its heartbeat has given it another chance.
                    if answering.is_some() && *since + SPILL_AFTER_MS <= now {
                        *since = now;
                    }
                    self.offers.spill_at.get_or_insert(now + SPILL_AFTER_MS);
                }
                sent.insert(attempt, Sent { at: now, to });
                if let Some((left @ 1.., _)) = detours.as_deref_mut() {
                    *left -= 1;
                    outgoing.entry((key.app.clone(), Some(taker()))).or_default().push(offer.clone());
                }
                outgoing.entry((key.app.clone(), instance)).or_default().push(offer);
            }
        }
        self.send_triggers(outgoing);
    }

    pub(super) fn send_triggers(&mut self, outgoing: Outgoing) {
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
        // What goes to the queue is for all executors that pull.
        let online =
            self.roster.executors(app).takers(&Ability { handler: offers[0].handler.clone(), ..Ability::default() });
        let heard = self.offers.room.get(app).filter(|(_, at)| self.now.mono - at < ROOM_FRESH_FOR_MS);
        // One moment of fullness should not break a busy app's work into crumbs.
        let room = heard.map_or(online.most_free, |(room, _)| *room).max(online.fewest_slots / 16);
        offers.len().div_ceil(online.all.len().max(1)).min(room as usize).clamp(1, LIST_ITEMS)
    }

    pub(super) fn repeat_offers(&mut self) {
        let Offers { ids, lanes, changed, room, detours, unanswered, .. } = &mut self.offers;
        let now = self.now.mono;
        room.retain(|_, (_, at)| now - *at < ROOM_FRESH_FOR_MS);
        unanswered.retain(|(app, instance), _| self.roster.member(app, instance).is_some());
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
            lane.sent.retain(|attempt, sent| {
                let age = now - sent.at;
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
