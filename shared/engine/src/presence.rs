//! Which executors are there, as one admin hears it.
//!
//! The admin sends beats of its own through the stream that carries the executors'. Silence counts
//! only up to the moment it sent the last of them to come back, so neither an outage nor a stalled
//! reader makes an executor look dead.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_protocol::wire::{AttemptId, ExecutorState, Heartbeat, OFFLINE_AFTER_MS};
use jetjob_protocol::{SmolStr, Timestamp};

pub const ADMIN_BEAT_EVERY_MS: i64 = 1000;
/// The most silence that one returning beat vouches for.
const LONGEST_STEP_MS: i64 = 1500;
const FORGET_AFTER_MS: i64 = 600_000;
const MOST_EXECUTORS: usize = 50_000;

#[derive(Clone, Debug)]
pub struct Member {
    pub instance: SmolStr,
    /// Its last heartbeat, with `handlers` and `holding` sorted.
    pub beat: Arc<Heartbeat>,
    /// When the server stored it.
    pub stored_at: Timestamp,
    /// It has said itself that it has stopped, as opposed to being named dead by a successor.
    pub(crate) has_shut_down: bool,
    pub(crate) beats: u64,
    pub(crate) silence_ms: i64,
    heard_at: i64,
}

impl Member {
    pub fn state(&self) -> ExecutorState {
        match self.beat.state {
            ExecutorState::Stopped => ExecutorState::Stopped,
            _ if self.silence_ms >= OFFLINE_AFTER_MS => ExecutorState::Offline,
            state => state,
        }
    }

    /// Why it cannot work, as long as it is there to say so.
    pub fn problem(&self) -> Option<&str> {
        self.beat.problem.as_deref().filter(|_| self.state() == ExecutorState::Draining)
    }

    pub fn offers(&self, handler: &str) -> bool {
        self.beat.handlers.binary_search_by(|offered| offered.as_str().cmp(handler)).is_ok()
    }

    pub(crate) fn can_take(&self, handler: &str) -> bool {
        self.state() == ExecutorState::Online && self.offers(handler)
    }

    pub(crate) fn leaves_out(&self, attempt: &AttemptId, nonce: u64) -> bool {
        self.beat.nonce >= nonce && self.beat.holding.binary_search(attempt).is_err()
    }
}

/// What is known at one moment.
#[derive(Clone, Debug, Default)]
pub struct Roster {
    /// Each app's executors, by name and then instance.
    pub apps: BTreeMap<SmolStr, Vec<Member>>,
    /// Changes whenever a route might choose differently.
    pub(crate) version: u64,
    /// For how long, in all, this admin has been able to hear heartbeats.
    pub(crate) listened_ms: i64,
    /// All heartbeats stored before this monotonic time have been seen.
    pub(crate) heard_through: Option<i64>,
}

impl Roster {
    pub fn members(&self, app: &str) -> &[Member] {
        self.apps.get(app).map_or(&[], Vec::as_slice)
    }

    pub fn online(&self, app: &str) -> impl Iterator<Item = &Member> + use<'_> {
        self.members(app).iter().filter(|member| member.state() == ExecutorState::Online)
    }

    pub fn member(&self, app: &str, instance: &str) -> Option<&Member> {
        self.members(app).iter().find(|member| member.instance == instance)
    }

    /// It has been heard from, and is now silent or has stopped.
    pub fn is_absent(&self, app: &str, instance: &str) -> bool {
        self.member(app, instance)
            .is_some_and(|it| matches!(it.state(), ExecutorState::Offline | ExecutorState::Stopped))
    }

    pub(crate) fn is_replaced(&self, app: &str, instance: &SmolStr) -> bool {
        self.members(app).iter().any(|member| member.beat.replaces.contains(instance))
    }
}

#[derive(Debug, Default)]
pub struct Presence {
    roster: Roster,
    members: usize,
}

impl Presence {
    /// `None` until the admin's own first beat has come back, and with it all that came before.
    pub fn roster(&self) -> Option<Roster> {
        self.roster.heard_through.map(|_| self.roster.clone())
    }

    /// Returns whether routes should hear of it now, rather than with the admin's next beat.
    pub fn handle_heartbeat(
        &mut self,
        app: &str,
        instance: &str,
        mut beat: Heartbeat,
        at: Timestamp,
        mono: i64,
    ) -> bool {
        beat.handlers.sort_unstable();
        beat.holding.sort_unstable();
        beat.grace_ms = beat.grace_ms.filter(|grace| *grace >= 0);
        let is_replaced = self.roster.is_replaced(app, &instance.into());
        if is_replaced || self.members >= MOST_EXECUTORS && self.roster.member(app, instance).is_none() {
            return false;
        }
        let members = self.roster.apps.entry(app.into()).or_default();
        let old = members.iter().position(|member| member.instance == instance).map(|index| members.remove(index));
        self.members += usize::from(old.is_none());
        let is_news = old.as_ref().is_none_or(|old| {
            let known = &old.beat;
            (old.state(), known.grace_ms) != (beat.state, beat.grace_ms)
                || (&known.handlers, &known.replaces, &known.problem) != (&beat.handlers, &beat.replaces, &beat.problem)
        });
        if is_news {
            self.roster.version += 1;
            for dead in members.iter_mut().filter(|member| beat.replaces.contains(&member.instance)) {
                Arc::make_mut(&mut dead.beat).state = ExecutorState::Stopped;
            }
        }
        let index =
            members.partition_point(|other| (&other.beat.name, other.instance.as_str()) < (&beat.name, instance));
        let beats = old.map_or(0, |old| old.beats) + 1;
        let (instance, has_shut_down, beat) = (instance.into(), beat.state == ExecutorState::Stopped, Arc::new(beat));
        members.insert(
            index,
            Member { instance, beat, stored_at: at, has_shut_down, beats, silence_ms: 0, heard_at: mono },
        );
        is_news
    }

    /// One of this admin's own beats is back: sent at the monotonic time `sent`, and stored `at`.
    pub fn handle_echo(&mut self, sent: i64, at: Timestamp) {
        let roster = &mut self.roster;
        let previous = roster.heard_through;
        let step = |since: i64| (sent - since).clamp(0, LONGEST_STEP_MS);
        for member in roster.apps.values_mut().flatten() {
            let state = member.state();
            member.silence_ms += match previous {
                Some(previous) => step(previous.max(member.heard_at)),
                // What was in the stream at start-up is as old as the server says.
                None => (at - member.stored_at).clamp(0, OFFLINE_AFTER_MS),
            };
            roster.version += u64::from(member.state() != state);
        }
        roster.listened_ms += previous.map_or(0, step);
        roster.heard_through = previous.max(Some(sent));
        roster.apps.retain(|_, members| {
            members.retain(|member| member.silence_ms < FORGET_AFTER_MS);
            !members.is_empty()
        });
        self.members = roster.apps.values().map(Vec::len).sum();
    }
}
