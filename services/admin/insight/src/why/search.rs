//! Finds in the index the tick that a question is about, and the records around it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jetjob_admin_history::{Database, Filter, Record, jobs, queries};
use jetjob_api::{Run, Status};
use jetjob_engine::tick_id;
use jetjob_protocol::{JobKey, Timestamp};
use uuid::Uuid;

/// Runs by hand and catch-ups for a tick are looked for among this many of the job's newest.
const LATER_RUNS: usize = 500;
pub const NEAR_RUNS: usize = 30;
/// Runs this close together are told together.
pub const NEAR_MS: i64 = 600_000;
const MOST_ANCESTORS: usize = 20;

fn stands_for(run: &Run, due: Timestamp) -> bool {
    run.skipped.map_or(run.tick() == Some(due), |ticks| (ticks.from..=ticks.through).contains(&due))
}

/// The runs that do the work asked about, and the others. Both are oldest first.
pub fn subjects_and_neighbours(
    mut runs: Vec<Run>,
    focus: Option<Uuid>,
    due: Option<Timestamp>,
) -> (Vec<Run>, Vec<Run>) {
    runs.sort_by_key(|run| run.created_at);
    let asked = runs.iter().find(|run| Some(run.id) == focus).cloned();
    let chain = |run: &Run| Some(run.parent.as_ref()?.chain.as_ref()?.path.clone());
    runs.into_iter().partition(|run| match (&asked, due) {
        (asked, Some(due)) => stands_for(run, due) && asked.as_ref().is_none_or(|asked| chain(asked) == chain(run)),
        (Some(asked), None) if run.tick().is_none() => {
            run.id == asked.id || asked.reruns.contains(&run.id) || run.reruns.contains(&asked.id)
        }
        (_, None) => false,
    })
}

pub struct Search {
    pub key: JobKey,
    pub due: Option<Timestamp>,
    /// A later tick that is the one asked about, if a backfill or a run by hand has run it.
    pub perhaps: Option<Timestamp>,
    /// The next tick.
    pub until: Option<Timestamp>,
    pub about: Timestamp,
    /// The question names a time.
    pub is_timed: bool,
    pub focus: Option<Record>,
    pub found: BTreeMap<Uuid, Record>,
    pub upstream: Vec<Record>,
}

fn time_of(record: &Record) -> Timestamp {
    record.work().due.unwrap_or(record.head().created_at)
}

impl Search {
    pub fn of(key: JobKey, about: Timestamp) -> Self {
        let (due, perhaps, until, is_timed, focus, found, upstream) = Default::default();
        Self { key, due, perhaps, until, about, is_timed, focus, found, upstream }
    }

    pub fn run(&mut self, database: &mut Database) -> anyhow::Result<()> {
        let is_of_a_run = self.focus.is_some();
        if let Some(tick) = self.perhaps.filter(|tick| Some(*tick) > self.due)
            && !self.standing_for(database, tick)?.is_empty()
        {
            (self.due, self.until) = (Some(tick), None);
        }
        if self.focus.is_none() && self.due.is_none() {
            self.focus = self.due_by_then(database, &self.key)?.into_iter().next();
            self.due = self.focus.as_ref().and_then(|record| record.work().due);
        }
        let start = self.due.or(self.focus.as_ref().map(|record| record.head().created_at));
        if !is_of_a_run {
            self.find_upstream(database, start.unwrap_or_default())?;
        }
        let Some(start) = start else { return Ok(()) };
        let end = self.until.filter(|_| self.due.is_some()).map_or(start + NEAR_MS, |next| next - 1);
        let mut found = self.between(database, &self.key, (None, start - 1), NEAR_RUNS)?;
        found.extend(self.between(database, &self.key, (Some(start), end), NEAR_RUNS)?);
        if let Some(focus) = &self.focus {
            for id in database.view(focus)?.reruns.into_iter().chain([focus.work().first(), focus.head().id]) {
                found.extend(database.run(id)?);
            }
        }
        found.extend(self.due.map(|due| self.standing_for(database, due)).transpose()?.into_iter().flatten());
        self.found.extend(found.into_iter().map(|record| (record.head().id, record)));
        Ok(())
    }

    fn between(
        &self,
        database: &mut Database,
        job: &JobKey,
        (from, through): (Option<Timestamp>, Timestamp),
        limit: usize,
    ) -> anyhow::Result<Vec<Record>> {
        Ok(database.runs(&Filter { from, ..Filter::of(job, limit) }.through(through))?.0)
    }

    /// The job's last runs up to the time asked about, latest first. A child or a backfill is made long after its due
    /// time, so that decides and not its creation.
    fn due_by_then(&self, database: &mut Database, job: &JobKey) -> anyhow::Result<Vec<Record>> {
        let mut runs = self.between(database, job, (None, self.about), NEAR_RUNS)?;
        for through in [self.about + NEAR_MS, Timestamp::MAX] {
            runs.extend(self.between(database, job, (Some(self.about + 1), through), LATER_RUNS)?);
        }
        runs.retain(|record| time_of(record) <= self.about);
        runs.sort_by_key(|record| Reverse((time_of(record), record.head().number)));
        runs.dedup_by_key(|record| record.head().id);
        Ok(runs)
    }

    fn standing_for(&self, database: &mut Database, due: Timestamp) -> anyhow::Result<Vec<Record>> {
        let mut found = self.between(database, &self.key, (Some(due), Timestamp::MAX), LATER_RUNS)?;
        let own = tick_id(&database.names.id_of(&self.key), due);
        for id in queries::skips_since(database, &self.key, due)?.into_iter().chain([own]) {
            let Some(record) = database.run(id)? else { continue };
            for rerun in database.view(&record)?.reruns {
                found.extend(database.run(rerun)?);
            }
            found.push(record);
        }
        found.retain(|record| stands_for(&record.view(), due));
        Ok(found)
    }

    /// Goes further up from a parent that has not run since `last` either.
    fn find_upstream(&mut self, database: &mut Database, last: Timestamp) -> anyhow::Result<()> {
        let mut jobs = jobs::parents(database, &database.names.id_of(&self.key), MOST_ANCESTORS)?;
        for place in 0..MOST_ANCESTORS {
            let Some(job) = jobs.get(place).cloned() else { break };
            let runs = self.due_by_then(database, &job)?;
            if runs.iter().all(|record| time_of(record) <= last) {
                let further = jobs::parents(database, &database.names.id_of(&job), MOST_ANCESTORS)?;
                jobs.extend(Vec::from_iter(further.into_iter().filter(|parent| !jobs.contains(parent))));
            }
            let firsts =
                runs.into_iter().filter(|it| it.head().status != Status::Succeeded && it.work().repeat().is_none());
            for record in firsts.take(NEAR_RUNS) {
                if time_of(&record) > last || !self.is_timed && database.view(&record)?.unresolved {
                    self.upstream.push(record);
                }
            }
        }
        self.upstream.sort_by_key(time_of);
        Ok(())
    }
}
