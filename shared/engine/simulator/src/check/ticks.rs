//! Promise 1: each due time is accounted for in turn, with none left out and none run twice.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use jetjob_api::{Cause, SkippedTicks};
use jetjob_engine::fact::Skip;
use jetjob_job::{Job, Schedule};
use jetjob_messages::Code;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};

use super::books::{Checker, JobBook};
use super::rule::{Checked, Rule, require};

impl JobBook {
    pub fn schedule(&self) -> Option<&Schedule> {
        self.spec.as_ref()?.schedule.as_ref()
    }

    fn is_active(&self) -> bool {
        !self.is_app_paused && self.spec.as_ref().is_some_and(|spec| spec.schedule.is_some() && !spec.paused)
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.ticks.as_ref().filter(|_| self.is_active())?.next_after(self.through)
    }

    fn most_jitter(&self) -> i64 {
        self.schedule().and_then(|schedule| schedule.jitter).map_or(0, |jitter| jitter.0)
    }

    fn read_schedule(&mut self, set_at: Timestamp) {
        self.set_at = set_at;
        self.ticks = self.schedule().and_then(|schedule| schedule.ticks(self.zone, set_at).expect("it is valid"));
    }

    fn require_accounted(&self, through: Timestamp) -> Checked {
        let next = self.next_due();
        require!(EveryTickOnce, next.is_none_or(|next| next > through), "{} has no record of {next:?}", self.key);
        Ok(())
    }

    fn require_next(&self, due: Timestamp, at: Timestamp) -> Checked {
        let key = &self.key;
        require!(EveryTickOnce, self.is_active(), "{key} has a tick at {due}, and no schedule in effect");
        require!(EveryTickOnce, due <= at, "{key} has its tick of {due} at {at}");
        if let Some(schedule) = self.schedule()
            && let Some(delay) = schedule.delay
        {
            let has_rested = schedule.start == Some(due) || due >= self.rested_since.max(self.through) + delay.0;
            let is_due = has_rested && self.open.is_empty() && due > self.through;
            require!(EveryTickOnce, is_due, "{key} has a tick at {due}, before its delay has passed");
        } else {
            let next = self.next_due();
            require!(EveryTickOnce, next == Some(due), "{key} has a tick at {due}, where {next:?} is next");
        }
        Ok(())
    }

    pub fn require_unused(&self, due: Timestamp) -> Checked {
        let is_used = self.ran.contains_key(&due) || self.queued.contains(&due);
        require!(EveryTickOnce, !is_used, "the tick of {} at {due} gets a second run", self.key);
        Ok(())
    }

    /// The schedule's next tick becomes a run, now or from the backlog.
    pub fn take(&mut self, due: Timestamp, cause: Cause, at: Timestamp) -> Checked {
        self.require_unused(due)?;
        self.require_next(due, at)?;
        let allowed = self.spec.as_ref().map_or(0, |spec| spec.misfire_after().0) + self.most_jitter();
        let is_missed = cause == Cause::Schedule && at - due > allowed;
        require!(EveryTickOnce, !is_missed, "the tick of {} at {due} fires at {at} as if on time", self.key);
        self.through = due;
        Ok(())
    }

    pub fn queue(&mut self, cause: Cause, ticks: &[Timestamp], at: Timestamp) -> Checked {
        for due in ticks {
            if cause == Cause::Backfill {
                self.require_unused(*due)?;
            } else {
                self.take(*due, cause, at)?;
            }
            self.queued.push_back(*due);
        }
        Ok(())
    }

    pub fn skip(&mut self, skip: &Skip, at: Timestamp) -> Checked {
        let key = self.key.clone();
        let ticks = skip.ticks.ok_or_else(|| (Rule::EveryTickOnce, format!("a skip of {key} has no range")))?;
        let earlier = self.skipped.insert(skip.number, ticks);
        require!(EveryTickOnce, earlier.is_none_or(|earlier| earlier.from == ticks.from), "a skip of {key} moved");
        let first = if earlier.is_some() { self.next_due().unwrap_or(ticks.through) } else { ticks.from };
        self.require_next(first, at)?;
        let span = self.ticks.as_ref().and_then(|all| all.span(self.through, ticks.through));
        let (last, count) = span.map_or((first, 1), |span| (Timestamp(span.last), span.count));
        let count = count + earlier.map_or(0, |earlier| earlier.count);
        let is_exact = (last, count) == (ticks.through, ticks.count) && last <= at;
        require!(EveryTickOnce, is_exact, "{key} skips {ticks:?}, which are {count} through {last}");
        let allowed = self.spec.as_ref().map_or(0, |spec| spec.misfire_after().0);
        let is_early = skip.reason.code == Code::Misfire && at - first <= allowed;
        require!(EveryTickOnce, !is_early, "{key} calls its tick of {first} missed at {at}");
        if skip.reason.code == Code::AlreadyRan {
            require!(EveryTickOnce, last <= self.furthest, "{key} says that {last} has passed before");
        } else if let Some((due, _)) = self.ran.range(first..=last).next() {
            return Err((Rule::EveryTickOnce, format!("{key} skips {due}, which has a run")));
        }
        self.through = ticks.through;
        Ok(())
    }

    pub fn skip_queued(&mut self, skip: &Skip) -> Checked {
        let first = self.queued.iter().position(|due| Some(*due) == skip.ticks.map(|ticks| ticks.from)).unwrap_or(0);
        let count = skip.ticks.map_or(0, |ticks| ticks.count as usize).min(self.queued.len() - first);
        let dropped: Vec<Timestamp> = self.queued.drain(first..first + count).collect();
        let ends = dropped.first().zip(dropped.last());
        let found = ends.map(|(from, through)| SkippedTicks { from: *from, through: *through, count: count as u64 });
        require!(EveryTickOnce, found == skip.ticks, "{} drops {:?}, where {found:?} waited", self.key, skip.ticks);
        Ok(())
    }

    pub fn idle(&mut self, through: Timestamp) -> Checked {
        self.require_accounted(through)?;
        self.through = self.through.max(through);
        Ok(())
    }
}

impl Checker {
    pub(super) fn book(&mut self, key: &JobKey) -> Result<&mut JobBook, (Rule, String)> {
        self.jobs.get_mut(key).ok_or_else(|| (Rule::EveryTickOnce, format!("{key} was never saved")))
    }

    pub fn edit_handed_over(&mut self, epoch: u64, revision: u64, takes_effect: Timestamp) {
        self.edits.insert((epoch, revision), takes_effect);
    }

    pub(super) fn job_edited(
        &mut self,
        key: JobKey,
        spec: Option<&Arc<Job>>,
        edit: (u64, u64),
        since: Timestamp,
    ) -> Checked {
        let partition = key.partition(self.journals.len() as u16);
        let journal = &self.journals[usize::from(partition)];
        let book = self.jobs.entry(key.clone()).or_insert_with(|| JobBook {
            key: key.clone(),
            partition,
            spec: None,
            revision: 0,
            ticks: None,
            zone: journal.config.zone,
            set_at: since,
            is_app_paused: false,
            through: Timestamp::default(),
            furthest: Timestamp::default(),
            ran: BTreeMap::new(),
            queued: VecDeque::new(),
            skipped: BTreeMap::new(),
            open: Vec::new(),
            rested_since: Timestamp::default(),
        });
        require!(EveryTickOnce, edit.1 > book.revision, "{key} goes back to revision {}", edit.1);
        let takes_effect = self.edits[&edit];
        let is_rescheduled = book.spec.as_ref().map(|old| &old.schedule) != spec.map(|new| &new.schedule);
        let is_app_paused = spec.is_some_and(|new| journal.paused_apps.contains(&new.app));
        let pauses = book.spec.as_ref().map(|old| (old.paused, book.is_app_paused));
        if is_rescheduled || pauses != spec.map(|new| (new.paused, is_app_paused)) {
            // A single due time may have slipped into the past while it was being saved.
            let is_single = spec.and_then(|new| new.schedule.as_ref()?.at).is_some();
            let is_timely = since == takes_effect || is_rescheduled && is_single && since < takes_effect;
            require!(EveryTickOnce, is_timely, "an edit of {key} at {takes_effect} counts from {since}");
            book.require_accounted(takes_effect)?;
            book.through = book.through.max(since);
        }
        (book.spec, book.revision, book.is_app_paused) = (spec.cloned(), edit.1, is_app_paused);
        if is_rescheduled {
            book.read_schedule(since);
        }
        Ok(())
    }

    pub(super) fn app_paused(&mut self, partition: u16, app: &SmolStr, is_paused: bool, since: Timestamp) -> Checked {
        let paused_apps = &mut self.journals[usize::from(partition)].paused_apps;
        let is_news = if is_paused { paused_apps.insert(app.clone()) } else { paused_apps.remove(app) };
        require!(EveryTickOnce, is_news, "app {app} is paused or resumed twice");
        let is_in_it = |book: &&mut JobBook| book.spec.as_ref().is_some_and(|spec| spec.app == *app);
        for book in self.jobs.values_mut().filter(|book| book.partition == partition).filter(is_in_it) {
            book.idle(since)?;
            book.is_app_paused = is_paused;
        }
        Ok(())
    }

    pub(super) fn clock_rewound(&mut self, partition: u16, now: Timestamp) {
        for book in self.jobs.values_mut().filter(|book| book.partition == partition) {
            book.queued.retain(|due| *due <= now);
            book.furthest = book.furthest.max(book.through);
            (book.through, book.rested_since) = (book.through.min(now), book.rested_since.min(now));
            book.read_schedule(book.set_at.min(now));
        }
        let runs = self.runs.iter_mut().filter(|((other, _), _)| *other == partition);
        runs.flat_map(|(_, run)| &mut run.shards).for_each(|shard| shard.not_before = None);
    }
}
