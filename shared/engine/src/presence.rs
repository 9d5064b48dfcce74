//! Which executors are there, as one admin hears it.
//!
//! The admin sends beats of its own through the stream that carries the executors'. Silence counts
//! only up to the moment it sent the last of them to come back, so neither an outage nor a stalled
//! reader makes an executor look dead.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use jetjob_protocol::wire::{ExecutorState, Heartbeat, OFFLINE_AFTER_MS};
use jetjob_protocol::{SmolStr, Timestamp};

pub use crate::ability::Ability;
pub use crate::executors::{Executors, Member};

pub const ADMIN_BEAT_EVERY_MS: i64 = 1000;
/// The most silence that one returning beat vouches for.
const LONGEST_STEP_MS: i64 = 1500;
const FORGET_AFTER_MS: i64 = 600_000;
pub const MOST_OF_AN_APP: usize = 10_000;
/// Past this many in all, only an app that has few gets more, and past twice as many none does.
const MOST_EXECUTORS: usize = 50_000;
const FEW_EXECUTORS: usize = 100;

/// What is known at one moment.
#[derive(Clone, Debug, Default)]
pub struct Roster {
    pub apps: BTreeMap<SmolStr, Arc<Executors>>,
    /// Changes whenever a route might choose differently.
    pub(crate) version: u64,
    /// For how long, in all, this admin has been able to hear heartbeats.
    pub(crate) listened_ms: i64,
    /// All heartbeats stored before this monotonic time have been seen.
    pub(crate) heard_through: Option<i64>,
}

impl Roster {
    pub fn executors(&self, app: &str) -> &Executors {
        static NONE: LazyLock<Executors> = LazyLock::new(Executors::default);
        self.apps.get(app).map_or(&NONE, AsRef::as_ref)
    }

    pub fn members(&self, app: &str) -> &[Member] {
        self.executors(app)
    }

    pub fn online(&self, app: &str) -> impl Iterator<Item = &Member> + use<'_> {
        self.members(app).iter().filter(|member| member.state() == ExecutorState::Online)
    }

    pub fn member(&self, app: &str, instance: &str) -> Option<&Member> {
        self.executors(app).get(instance)
    }

    /// It has been heard from, and is now silent or has stopped.
    pub fn is_absent(&self, app: &str, instance: &str) -> bool {
        self.member(app, instance)
            .is_some_and(|it| matches!(it.state(), ExecutorState::Offline | ExecutorState::Stopped))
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

    pub fn count(&self, app: &str) -> usize {
        self.roster.members(app).len()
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
        let executors = self.roster.executors(app);
        let (old, count) = (executors.get(instance), executors.len());
        let most = if count < FEW_EXECUTORS { 2 * MOST_EXECUTORS } else { MOST_EXECUTORS };
        if executors.is_replaced(instance) || old.is_none() && (self.members >= most || count >= MOST_OF_AN_APP) {
            return false;
        }
        self.members += usize::from(old.is_none());
        let is_news = old.is_none_or(|old| {
            let known = &old.beat;
            (old.state(), known.grace_ms, known.steps) != (beat.state, beat.grace_ms, beat.steps)
                || (&known.labels, known.reserved, known.secrets) != (&beat.labels, beat.reserved, beat.secrets)
                || (&known.handlers, &known.replaces, &known.problem) != (&beat.handlers, &beat.replaces, &beat.problem)
        });
        let beats = old.map_or(0, |old| old.beats) + 1;
        let (instance, has_shut_down, beat) = (instance.into(), beat.state == ExecutorState::Stopped, Arc::new(beat));
        let member = Member { instance, beat, stored_at: at, has_shut_down, beats, silence_ms: 0, heard_at: mono };
        Arc::make_mut(self.roster.apps.entry(app.into()).or_default()).put(member);
        self.roster.version += u64::from(is_news);
        is_news
    }

    /// One of this admin's own beats is back: sent at the monotonic time `sent`, and stored `at`.
    pub fn handle_echo(&mut self, sent: i64, at: Timestamp) {
        let roster = &mut self.roster;
        let previous = roster.heard_through;
        let step = |since: i64| (sent - since).clamp(0, LONGEST_STEP_MS);
        let mut keep = |member: &mut Member| {
            let state = member.state();
            member.silence_ms += match previous {
                Some(previous) => step(previous.max(member.heard_at)),
                // What was in the stream at start-up is as old as the server says.
                None => (at - member.stored_at).clamp(0, OFFLINE_AFTER_MS),
            };
            roster.version += u64::from(member.state() != state);
            member.silence_ms < FORGET_AFTER_MS
        };
        roster.apps.retain(|_, executors| {
            Arc::make_mut(executors).retain(&mut keep);
            !executors.is_empty()
        });
        roster.listened_ms += previous.map_or(0, step);
        roster.heard_through = previous.max(Some(sent));
        self.members = roster.apps.values().map(|executors| executors.len()).sum();
    }
}
