//! What a partition remembers of one job.

use std::collections::{BTreeSet, VecDeque};
use std::num::NonZeroU32;
use std::sync::Arc;

use jetjob_api::Cause;
use jetjob_job::{Job, Overlap, Schedule, Ticks};
use jetjob_messages::Code;
use jetjob_protocol::limits::cut;
use jetjob_protocol::{JobKey, SmolStr, Timestamp, is_default};
use jetjob_schedule::{Part, Pin, Tz};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::calendars::Calendars;
use super::local::Local;
use super::run::Run;
use super::shard::End;
use super::zones::Zones;
use crate::fact::Skip;
use crate::gaps::{Gap, Gaps};

const RECENT_RESULTS: usize = 3;
/// Results closer together than this replace each other. A busy job has plenty in the journal.
const RECENT_APART_MS: i64 = 60_000;
const DIGEST_TEXT_BYTES: usize = 200;
const LONG_REST_MS: i64 = 60_000;

/// What a schedule is read by.
pub(super) struct Reading<'a> {
    /// The cluster's.
    pub zone: Tz,
    pub zones: &'a mut Zones,
    pub calendars: &'a mut Calendars,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobState {
    /// Its [template](Job::into_template). `None` once deleted: the rest stays, so that a job made again does not repeat a tick.
    #[serde(skip_serializing)]
    pub spec: Option<Arc<Job>>,
    #[serde(skip)]
    pub(super) params: SmolStr,
    pub revision: u64,
    /// When the schedule was set. It gives `every` its phase.
    pub set_at: Timestamp,
    /// Every tick up to here is accounted for.
    pub cursor: Timestamp,
    pub gaps: Gaps,
    /// Runs that have not ended, in the order of their turns.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    pub open: VecDeque<u64>,
    /// How many of them have an attempt running.
    #[serde(skip_serializing_if = "is_default")]
    pub running: u32,
    /// When a `delay` starts to count.
    #[serde(skip_serializing_if = "is_default")]
    pub rested_since: Timestamp,
    /// The last few results, oldest first.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub recent: Box<[Digest]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rare: Option<Box<Rare>>,
    /// All that get a record, also those that a calendar skips.
    #[serde(skip)]
    pub(crate) ticks: Option<Ticks>,
    /// The tick after the cursor, which each run asks for several times.
    #[serde(skip)]
    pub(super) upcoming: Local<Timestamp>,
    /// Its place among the owner's alarms.
    #[serde(skip)]
    pub(crate) alarm: Local<(Timestamp, NonZeroU32)>,
}

/// What most jobs never need, kept apart so that a million of them stay small.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rare {
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    pub backlog: VecDeque<Backlogged>,
    /// Reruns that wait for room, oldest first. They are not among the open runs yet, so they crowd out no tick.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    pub line: VecDeque<u64>,
    /// The runs of tasks that have not ended. They are not among the open runs, since overlap does not apply to them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub tasks: BTreeSet<u64>,
    /// Earlier definitions, by revision, under which attempts still run. They have their params.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub retired: Vec<(u64, Arc<Job>)>,
    /// Ranges past the cursor whose ticks ran before the clock was set back. In order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ahead: Vec<(Timestamp, Timestamp)>,
    /// Ticks of another schedule may have run up to here, although this one was set earlier.
    #[serde(skip_serializing_if = "is_default")]
    pub mixed_through: Timestamp,
    /// The latest of an unbroken series of skips for one reason, and how many records the series has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipping: Option<(Skip, u32)>,
    /// How often a route has picked an executor.
    #[serde(skip_serializing_if = "is_default")]
    pub turn: u64,
    /// Instances with their use counts, least recently used first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<(SmolStr, u64)>,
    /// Up to here a tick may be in no gap and yet have no run: a gap was dropped, or the job had another schedule.
    #[serde(skip_serializing_if = "is_default")]
    pub unsure_through: Timestamp,
    /// Its schedule was changed when the cursor was here already, so the new one's ticks up to here have not fired.
    #[serde(skip_serializing_if = "is_default")]
    pub unfired_through: Timestamp,
    /// The last command that gave it a run for a due time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_command: Option<Uuid>,
    /// The last command that opened one of its runs again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_reopening: Option<Uuid>,
    /// When the job was first saved, if its schedule has changed since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Timestamp>,
    /// What changes of its calendar have left in place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pins: Vec<Pin>,
}

static NOTHING_RARE: Rare = Rare {
    backlog: VecDeque::new(),
    line: VecDeque::new(),
    tasks: BTreeSet::new(),
    retired: Vec::new(),
    ahead: Vec::new(),
    mixed_through: Timestamp(0),
    skipping: None,
    turn: 0,
    uses: Vec::new(),
    unsure_through: Timestamp(0),
    unfired_through: Timestamp(0),
    last_command: None,
    last_reopening: None,
    created_at: None,
    pins: Vec::new(),
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Backlogged {
    /// The tick before, or the start of the gap.
    pub after: Timestamp,
    pub due: Timestamp,
    pub cause: Cause,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<SmolStr>,
}

/// What stays of a run after the journal has been trimmed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    pub number: u64,
    pub id: Uuid,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause: Cause,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Timestamp>,
    pub created_at: Timestamp,
    pub end: End,
    /// What the last attempt reported, cut short.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

impl JobState {
    pub(crate) fn rare(&self) -> &Rare {
        self.rare.as_deref().unwrap_or(&NOTHING_RARE)
    }

    pub(crate) fn rare_mut(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    /// All of it but its description, which no decision needs.
    pub fn definition(&self, id: &JobKey) -> Option<Job> {
        self.spec.as_ref().map(|template| template.filled_in(id, &self.params))
    }

    pub(super) fn define(&mut self, id: &JobKey, definition: Option<Arc<Job>>) {
        let (template, params) = definition.map(|job| Arc::unwrap_or_clone(job).into_template(id)).unzip();
        (self.spec, self.params) = (template, params.unwrap_or_default());
    }

    pub(crate) fn is_of(&self, app: &str) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.app == app)
    }

    pub fn schedule(&self) -> Option<&Schedule> {
        self.spec.as_ref()?.schedule.as_ref()
    }

    pub(crate) fn created_at(&self) -> Timestamp {
        self.rare().created_at.unwrap_or(self.set_at)
    }

    pub fn waiting(&self) -> u32 {
        self.open.len() as u32 - self.running
    }

    /// Whether the overlap policy lets the run start attempts.
    pub(crate) fn has_turn(&self, spec: &Job, run: &Run) -> bool {
        let is_alone = || self.open.front() == Some(&run.number) && self.running == u32::from(run.is_running());
        spec.overlap() == Overlap::Parallel && self.place_in_line(run).is_none()
            || is_alone()
            || self.rare().tasks.contains(&run.number)
    }

    pub(crate) fn place_in_line(&self, run: &Run) -> Option<usize> {
        self.rare().line.binary_search(&run.number).ok()
    }

    /// Its open runs, the reruns in line, and the runs of tasks.
    pub fn unended(&self) -> impl Iterator<Item = &u64> {
        self.open.iter().chain(&self.rare().line).chain(&self.rare().tasks)
    }

    /// Returns whether the run had not ended before.
    pub(crate) fn take_out(&mut self, number: u64) -> bool {
        // Only a rerun can be out of order.
        let take = |runs: &mut VecDeque<u64>| {
            let place = runs.binary_search(&number).ok().or_else(|| runs.iter().position(|other| *other == number));
            place.and_then(|place| runs.remove(place)).is_some()
        };
        take(&mut self.open)
            || self.rare.as_mut().is_some_and(|rare| rare.tasks.remove(&number) || take(&mut rare.line))
    }

    /// The definition that an attempt was started under.
    pub(crate) fn spec_at(&self, revision: u64) -> Option<&Arc<Job>> {
        let retired = self.rare().retired.iter().find(|(retired, _)| *retired == revision);
        retired.map(|(_, spec)| spec).or(self.spec.as_ref())
    }

    /// The first tick after the cursor, whether or not the job is paused.
    pub(crate) fn next_tick(&self) -> Option<Timestamp> {
        if let Some(tick) = self.upcoming.0 {
            return Some(tick);
        } else if let Some(ticks) = &self.ticks {
            return ticks.next_after(self.cursor);
        }
        let schedule = self.schedule()?;
        let delay = schedule.delay.filter(|_| self.open.is_empty())?;
        let first = schedule.start.filter(|start| *start > self.cursor);
        let due = first.unwrap_or(self.cursor.max(self.rested_since) + delay.0.max(1));
        (due <= schedule.end.unwrap_or(Timestamp::MAX)).then_some(due)
    }

    /// How long after its due time each tick fires.
    pub(crate) fn jitter(&self, key: &JobKey) -> i64 {
        self.schedule().map_or(0, |schedule| schedule.offset(key))
    }

    pub(crate) fn ticks_of(&self, part: Part) -> Option<Ticks> {
        self.ticks.as_ref().map(|ticks| ticks.part(part))
    }

    pub(crate) fn calendar(&self) -> Option<&SmolStr> {
        self.spec.as_ref()?.calendar()
    }

    pub(super) fn read_schedule(&mut self, Reading { zone, zones, calendars }: &mut Reading) {
        self.ticks = self.schedule().and_then(|schedule| {
            let ticks = schedule.ticks(*zone, self.set_at).ok()??.with_zone_rules(|zone| zones.apply_to(zone));
            let Some(name) = &schedule.calendar else { return Some(ticks) };
            Some(ticks.under(schedule, calendars.workdays(name), self.rare().pins.clone()))
        });
        self.upcoming = Local(None);
    }

    /// No tick after this has had a run.
    fn passed(&self) -> Timestamp {
        self.rare().ahead.iter().fold(self.cursor, |passed, (_, end)| passed.max(*end))
    }

    /// Call it once `reading` has the new calendar.
    pub(super) fn follow_calendar(&mut self, name: &SmolStr, since: Timestamp, reading: &mut Reading) {
        if since > self.set_at || self.cursor > self.set_at {
            let (passed, workdays) = (self.passed().max(since), reading.calendars.workdays(name));
            let pins = self.ticks.as_ref().map(|ticks| ticks.pins_for(&workdays, passed));
            let rare = self.rare_mut();
            (rare.pins, rare.mixed_through) = (pins.unwrap_or_default(), passed.max(rare.mixed_through));
        }
        self.end_skipping();
        self.read_schedule(reading);
    }

    pub(super) fn set_schedule(&mut self, since: Timestamp, reading: &mut Reading) {
        if self.passed() > since {
            self.rare_mut().mixed_through = self.passed().max(self.rare().mixed_through);
        }
        self.rare.iter_mut().for_each(|rare| rare.pins.clear());
        if !is_default(&self.set_at) {
            self.rare_mut().unsure_through = since.max(self.rare().unsure_through);
            self.rare_mut().created_at = Some(self.created_at().min(since));
        }
        self.set_at = since;
        self.read_schedule(reading);
    }

    pub(crate) fn move_cursor(&mut self, through: Timestamp) {
        (self.cursor, self.upcoming.0) = (self.cursor.max(through), None);
        if let Some(rare) = &mut self.rare {
            rare.ahead.retain(|(_, end)| *end > through);
        }
    }

    pub(crate) fn add_gap(&mut self, gap: Gap) {
        self.gaps.add(gap);
        self.bound_gaps();
    }

    pub(crate) fn remove_gap(&mut self, after: Timestamp, through: Timestamp) {
        self.gaps.remove(after, through);
        self.bound_gaps();
    }

    fn bound_gaps(&mut self) {
        if let Some(dropped) = self.gaps.bound() {
            self.rare_mut().unsure_through = dropped.max(self.rare().unsure_through);
        }
    }

    /// Moves the cursor over time in which nothing ran.
    pub(crate) fn leave_gap(&mut self, through: Timestamp) {
        self.add_gap(Gap { after: self.cursor, through, ran: false });
        for (after, through) in self.rare().ahead.clone() {
            self.remove_gap(after, through);
        }
        self.move_cursor(through);
    }

    /// Moves the cursor to a tick that gets a run, and returns where the time that it stands for begins.
    pub(crate) fn take_tick(&mut self, due: Timestamp) -> Timestamp {
        // A delay spans a jump of the clock with no misfire, and a rewind must know that nothing ran in it.
        if self.ticks.is_none() && self.rested_since.min(due) - self.cursor > LONG_REST_MS {
            self.leave_gap(due - 1);
        }
        let previous = self.cursor;
        self.move_cursor(due);
        self.upcoming.0 = self.ticks.as_ref().and_then(|ticks| ticks.next_after(self.cursor));
        self.end_skipping();
        previous
    }

    pub(crate) fn end_skipping(&mut self) {
        if let Some(rare) = &mut self.rare {
            rare.skipping = None;
        }
    }

    /// Brings the cursor back to `now`, and remembers which of the ticks past it must not run again.
    pub(super) fn rewind(&mut self, now: Timestamp, reading: &mut Reading) {
        self.rested_since = self.rested_since.min(now);
        if self.cursor <= now {
            return;
        }
        // Ticks that only waited for a run will get one when their time really comes.
        for tick in self.rare().backlog.clone().into_iter().filter(|tick| tick.due > now) {
            self.add_gap(Gap { after: tick.after, through: tick.due, ran: false });
        }
        if let Some(rare) = &mut self.rare {
            rare.backlog.retain(|tick| tick.due <= now);
            rare.unfired_through = rare.unfired_through.min(now);
        }
        let mut ahead = Vec::new();
        let mut after = now;
        for gap in self.gaps.iter().filter(|gap| !gap.ran && gap.through > now) {
            ahead.push((after, gap.after));
            after = gap.through;
        }
        ahead.push((after, self.cursor));
        if self.set_at > now {
            self.set_schedule(now, reading);
        } else if let Some(ticks) = self.ticks.as_ref().map(Ticks::unbounded) {
            // Where no other schedule was in effect, nothing ran before the first tick of a range.
            for (after, through) in ahead.iter_mut().filter(|(after, _)| *after >= self.rare().mixed_through) {
                *after = ticks.next_after(*after).map_or(*through, |first| first - 1);
            }
        }
        ahead.retain(|(after, through)| after < through);
        ahead.extend(&self.rare().ahead);
        if !ahead.is_empty() {
            self.rare_mut().ahead = ahead;
        }
        self.remove_gap(now, Timestamp::MAX);
        (self.cursor, self.upcoming.0) = (now, None);
        self.end_skipping();
    }

    pub(crate) fn remember(&mut self, run: &Run, end: &End, is_first_end: bool) {
        let last = run.shards.iter().rev().find_map(|shard| shard.late_success().or(shard.attempts.last()?.ending()));
        let mut digest = Digest {
            number: run.number,
            id: run.id,
            cause: run.cause(),
            due: run.due,
            created_at: run.created_at,
            end: end.clone(),
            message: last.map(|ending| ending.message.clone()).unwrap_or_default(),
        };
        cut(&mut digest.message, DIGEST_TEXT_BYTES);
        if let Some(reason) = &mut digest.end.reason {
            Arc::make_mut(&mut reason.why).cut_text(DIGEST_TEXT_BYTES);
        }
        if let Some(corrected) = self.recent.iter_mut().find(|recent| recent.number == run.number) {
            *corrected = digest;
        } else if is_first_end {
            let mut recent = std::mem::take(&mut self.recent).into_vec();
            recent.retain(|recent| end.at - recent.end.at >= RECENT_APART_MS);
            if recent.len() == RECENT_RESULTS {
                recent.remove(0);
            }
            recent.reserve_exact(1);
            recent.push(digest);
            self.recent = recent.into();
        }
    }
}

/// Whether ticks skipped for this reason are known not to have run.
pub fn leaves_gap(code: Code) -> bool {
    !matches!(code, Code::HistoryLost | Code::AlreadyRan)
}
