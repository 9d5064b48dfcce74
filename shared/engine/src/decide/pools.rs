//! The pool's side: grants permits in the order of rank, within the pool's limit and rate.

use std::collections::{BTreeMap, BTreeSet};

use jetjob_api::{PoolState, PoolUser};
use jetjob_messages::PoolShortage;
use jetjob_protocol::wire::AttemptId;
use jetjob_protocol::{SmolStr, Timestamp};
use rustc_hash::FxHashMap;

use super::Engine;
use crate::fact::Fact;
use crate::permit::{NOTE_ITEMS, News, Note, Permit, Session, User, rank};
use crate::state::Account;
use crate::{Effect, Now};

const REMIND_EVERY_MS: i64 = 1000;
/// After a loss of history, time for all who hold a permit to say so.
const RECOUNT_MS: i64 = 5000;
const MOST_NAMED: usize = 5;

/// A pool and a key.
type Line = (SmolStr, SmolStr);

#[derive(Debug, Default)]
pub struct Pools {
    lines: BTreeMap<Line, BTreeMap<(i64, AttemptId), User>>,
    ranks: FxHashMap<Permit, i64>,
    /// Each partition's session, and the number of its next note.
    senders: BTreeMap<u16, (Session, u64)>,
    /// When a line's rate has room again.
    pub timers: BTreeSet<(Timestamp, Line)>,
    unsent: Vec<(Permit, bool)>,
    pub reminded_at: i64,
}

impl Pools {
    fn leave(&mut self, permit: &Permit) {
        let line = (permit.pool.clone(), permit.key.clone());
        if let Some((rank, waiters)) = self.ranks.remove(permit).zip(self.lines.get_mut(&line)) {
            waiters.remove(&(rank, permit.attempt));
            if waiters.is_empty() {
                self.lines.remove(&line);
            }
        }
    }
}

fn to_holders(permits: impl Iterator<Item = (Permit, bool)>) -> impl Iterator<Item = Effect> {
    let mut lists = BTreeMap::<u16, Vec<_>>::new();
    permits.for_each(|permit| lists.entry(permit.0.attempt.partition).or_default().push(permit));
    lists.into_iter().flat_map(|(partition, permits)| {
        Vec::from_iter(permits.chunks(NOTE_ITEMS).map(|it| Effect::Note { partition, note: Note::Grants(it.to_vec()) }))
    })
}

impl Engine {
    pub fn handle_note(&mut self, note: Note, now: Now) {
        self.set_time(now);
        self.handle_level(2, now);
        match note {
            Note::News { from, session, number, news } => self.take_news(from, (session, number), news),
            Note::Again { from, session } => self.ask_again(from, session),
            Note::Grants(permits) => self.take_grants(permits),
        }
        self.settle();
    }

    fn take_news(&mut self, from: u16, place: (Session, u64), news: Vec<News>) {
        let expected = self.pools.senders.get(&from).copied();
        let is_first = place.1 == 0 && expected < Some(place);
        let is_next = is_first || expected == Some(place);
        if is_first {
            let earlier = self.pools.ranks.keys().filter(|permit| permit.attempt.partition == from);
            Vec::from_iter(earlier.cloned()).iter().for_each(|permit| self.pools.leave(permit));
        }
        if is_next {
            self.pools.senders.insert(from, (place.0, place.1 + 1));
        } else if expected < Some(place) {
            let note = Note::Again { from: self.config.partition, session: place.0 };
            self.emit(Effect::Note { partition: from, note });
        }
        let mut lines = BTreeSet::new();
        for news in news {
            let (News::Wants(permit, _) | News::Holds(permit, _) | News::Started(permit) | News::Ended(permit, _)) =
                &news;
            lines.insert((permit.pool.clone(), permit.key.clone()));
            match (self.state.permits.held(permit), news) {
                (None, News::Wants(permit, user)) if is_next && !self.pools.ranks.contains_key(&permit) => {
                    let rank = rank(user.since, user.priority);
                    let line = self.pools.lines.entry((permit.pool.clone(), permit.key.clone())).or_default();
                    line.insert((rank, permit.attempt), user);
                    self.pools.ranks.insert(permit, rank);
                }
                (Some(_), News::Wants(permit, _)) => self.pools.unsent.push((permit, false)),
                (None, News::Holds(permit, user)) if is_next => {
                    self.pools.leave(&permit);
                    self.record(Fact::PermitGranted(permit, user));
                }
                (Some(false), News::Started(permit)) => self.count_start(&permit),
                (Some(is_counted), News::Ended(permit, may_have_started)) => {
                    if may_have_started && !is_counted {
                        self.count_start(&permit);
                    }
                    self.record(Fact::PermitFreed(permit));
                }
                (None, News::Ended(permit, _)) => self.pools.leave(&permit),
                _ => {}
            }
        }
        lines.into_iter().for_each(|line| self.serve(line));
    }

    /// It counts from now, which is no earlier than the start.
    fn count_start(&mut self, permit: &Permit) {
        if let Some(rate) = self.rules.pools.get(&permit.pool).and_then(|pool| pool.rate) {
            self.record(Fact::PermitUsed(permit.clone(), self.now.wall + rate.per.0));
        }
    }

    pub(super) fn serve_all_keys(&mut self) {
        Vec::from_iter(self.pools.lines.keys().cloned()).into_iter().for_each(|line| self.serve(line));
    }

    pub(super) fn serve_due_keys(&mut self) {
        while self.pools.timers.first().is_some_and(|(at, _)| *at <= self.now.wall)
            && let Some((_, line)) = self.pools.timers.pop_first()
        {
            self.serve(line);
        }
    }

    fn serve(&mut self, line: Line) {
        while let Some(((_, attempt), user)) = self.pools.lines.get(&line).and_then(BTreeMap::first_key_value) {
            let recounted_at = self.state.doubt.ticks_through + RECOUNT_MS;
            match self.shortage(&line.0, &line.1) {
                None if self.state.generation > 0 && self.now.wall < recounted_at => {
                    return self.pools.timers.extend([(recounted_at, line)]);
                }
                None => {}
                Some(PoolShortage::Rate { next_at: Some(at), .. }) => return self.pools.timers.extend([(at, line)]),
                Some(_) => return,
            }
            let permit = Permit { pool: line.0.clone(), key: line.1.clone(), attempt: *attempt };
            let user = User { since: self.now.wall, ..user.clone() };
            self.pools.leave(&permit);
            self.pools.unsent.push((permit.clone(), false));
            self.record(Fact::PermitGranted(permit, user));
        }
    }

    /// Why no permit can be granted for this key now.
    pub fn shortage(&self, pool: &str, key: &str) -> Option<PoolShortage> {
        let Some(rule) = self.rules.pools.get(pool) else { return Some(PoolShortage::NoSuchPool) };
        let nothing = Account::default();
        let Account { holders, uncounted, uses } = self.state.permits.account(pool, key).unwrap_or(&nothing);
        if let Some(limit) = rule.limit.filter(|limit| holders.len() >= *limit as usize) {
            let jobs = BTreeSet::from_iter(holders.values().take(MOST_NAMED).map(|(user, _)| user.job.clone()));
            return Some(PoolShortage::Limit { limit, holders: jobs.into_iter().collect() });
        }
        let rate = rule.rate?;
        let Some(left @ 1..) = rate.starts.checked_sub(*uncounted) else {
            return Some(PoolShortage::Rate { rate, next_at: None });
        };
        let next_at = uses[uses.len().checked_sub(left as usize)?];
        (next_at > self.now.wall).then_some(PoolShortage::Rate { rate, next_at: Some(next_at) })
    }

    pub(super) fn send_notes(&mut self) {
        let grants = to_holders(std::mem::take(&mut self.pools.unsent).into_iter());
        self.notes_to_pools(false).into_iter().chain(grants).for_each(|effect| self.emit(effect));
    }

    pub(super) fn next_reminder(&self) -> Option<i64> {
        let has_holders = self.state.permits.pools.values().any(|accounts| !accounts.is_empty());
        (has_holders || !self.tickets.is_empty()).then_some(self.pools.reminded_at + REMIND_EVERY_MS)
    }

    /// What makes up for lost notes. It tells of nothing new, and so needs no append of its own.
    pub(crate) fn reminders(&mut self, now: Now) -> Vec<Effect> {
        if self.next_reminder().is_none_or(|at| at > now.mono) {
            return Vec::new();
        }
        self.pools.reminded_at = now.mono;
        let mut held = Vec::new();
        for (pool, accounts) in &self.state.permits.pools {
            let has_rate = self.rules.pools.get(pool).is_some_and(|pool| pool.rate.is_some());
            for (key, account) in accounts {
                let old =
                    account.holders.iter().filter(|(_, (user, _))| (now.wall - user.since).abs() >= REMIND_EVERY_MS);
                held.extend(old.map(|(attempt, (_, is_counted))| {
                    (Permit { pool: pool.clone(), key: key.clone(), attempt: *attempt }, has_rate && !is_counted)
                }));
            }
        }
        self.notes_to_pools(true).into_iter().chain(to_holders(held.into_iter())).collect()
    }

    pub fn pool_state(&self, pool: &SmolStr, most: usize) -> PoolState {
        let show = |(key, user): (&SmolStr, &User)| PoolUser {
            job: user.job.clone(),
            run_id: Some(user.run),
            key: Some(key.to_string()),
            priority: user.priority,
            since: user.since,
        };
        let accounts = self.state.permits.pools.get(pool).into_iter().flatten();
        let holders = accounts.flat_map(|(key, account)| account.holders.values().map(move |(user, _)| (key, user)));
        let lines =
            self.pools.lines.range((pool.clone(), SmolStr::default())..).take_while(|(line, _)| line.0 == *pool);
        let waiters = lines.flat_map(|((_, key), line)| line.values().map(move |user| (key, user)));
        PoolState {
            holding: holders.clone().count() as u64,
            waiting: waiters.clone().count() as u64,
            holders: holders.take(most).map(show).collect(),
            waiters: waiters.take(most).map(show).collect(),
        }
    }
}
