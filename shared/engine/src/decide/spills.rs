//! Gives the `queue` route's virtue to offers that cannot go through the queue: an executor that is dead or full does
//! not keep them from one that is free.

use jetjob_protocol::SmolStr;
use rustc_hash::FxHashMap;

use super::Engine;
use super::lanes::Outgoing;
use crate::presence::Member;

/// An executor with a free slot asks for an offer well within this.
pub const SPILL_AFTER_MS: i64 = 50;
const MOST_COPIES: usize = 16;

/// Whether it has left an offer unanswered, and has not said since that it has room.
pub fn is_silent(unanswered: &FxHashMap<(SmolStr, SmolStr), i64>, app: &SmolStr, member: &Member, mono: i64) -> bool {
    let due = unanswered.get(&(app.clone(), member.instance.clone())).map(|since| since + SPILL_AFTER_MS);
    due.is_some_and(|due| due <= mono && (member.heard_at <= due || member.beat.free == 0))
}

impl Engine {
    pub(super) fn spill_offers(&mut self) {
        let now = self.now.mono;
        if self.offers.spill_at.take_if(|at| *at <= now).is_none() {
            return;
        }
        let mut outgoing = Outgoing::new();
        for (id, lane) in self.offers.lanes.iter_mut().filter(|(_, it)| it.sent.values().any(|sent| sent.to.is_some()))
        {
            self.offers.spill_at = Some(now + SPILL_AFTER_MS);
            let executors = self.roster.executors(&lane.key.app);
            let is_silent = |member: &Member| is_silent(&self.offers.unanswered, &lane.key.app, member, now);
            let takers = executors.takers(&lane.key.ability);
            let takers = || takers.all.iter().map(|place| &executors[*place]);
            let is_any_free = takers().any(|member| !is_silent(member));
            lane.sent.retain(|attempt, sent| {
                let is_stuck = |to: &SmolStr| executors.taker(to, &lane.key.ability).is_none_or(is_silent);
                if now - sent.at < SPILL_AFTER_MS || !sent.to.as_ref().is_some_and(is_stuck) {
                    return true;
                } else if is_any_free {
                    lane.unsent.insert(*attempt);
                    self.offers.changed.insert(*id);
                } else if lane.key.priority > 0 || lane.key.has_permit {
                    // All are full, and it should have the first slot that comes free.
                    let (first, offer) = (sent.to.take(), lane.key.offer(*attempt, &self.state, true));
                    for member in takers().filter(|member| Some(&member.instance) != first.as_ref()).take(MOST_COPIES) {
                        outgoing
                            .entry((lane.key.app.clone(), Some(member.instance.clone())))
                            .or_default()
                            .push(offer.clone());
                    }
                }
                !is_any_free
            });
        }
        self.send_triggers(outgoing);
    }
}
