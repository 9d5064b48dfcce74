//! Finds in the index the tick that a question is about, and the records around it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jetjob_admin_history::{Database, Filter, Index, IndexError, Record, jobs, queries};
use jetjob_api::{Run, Status};
use jetjob_engine::tick_id;
use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};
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

#[derive(Serialize, Deserialize)]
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
    pub focus: Option<Uuid>,
    /// When the tick was due, or else the run was made.
    pub start: Option<Timestamp>,
    pub found: BTreeMap<Uuid, Record>,
    /// The admins that have had the job's partition since then.
    pub tenures: Vec<(Timestamp, String)>,
    pub cut_through: Option<Timestamp>,
    pub is_put_off: bool,
}

fn time_of(record: &Record) -> Timestamp {
    record.work().due.unwrap_or(record.head().created_at)
}

pub async fn search(
    index: Index,
    (mut search, partition, now): (Search, u16, Timestamp),
) -> Result<Search, IndexError> {
    let found = index.ask(move |database| {
        search.run(database)?;
        let from = search.found.values().map(|record| record.head().created_at).chain(search.due).min().unwrap_or(now);
        let (id, tenures) = (database.names.id_of(&search.key), queries::tenures(&database.sql, partition, from, now)?);
        let (cut_through, is_put_off) = (database.cut_of(&id).map(|cut| cut.through), database.is_put_off(&id));
        Ok(Search { tenures, cut_through, is_put_off, ..search })
    });
    found.await
}

/// Of an ancestor: the runs that did not succeed and may explain why nothing came after `last`, and whether it has run since.
pub async fn upstream(index: Index, (search, last): (Search, Timestamp)) -> Result<(Vec<Record>, bool), IndexError> {
    let found = index.ask(move |database| {
        let (runs, mut found) = (search.due_by_then(database)?, Vec::new());
        let has_run = runs.iter().any(|record| time_of(record) > last);
        let firsts =
            runs.into_iter().filter(|it| it.head().status != Status::Succeeded && it.work().repeat().is_none());
        for record in firsts.take(NEAR_RUNS) {
            if time_of(&record) > last || !search.is_timed && database.view(&record)?.unresolved {
                found.push(record);
            }
        }
        Ok((found, has_run))
    });
    found.await
}

impl Search {
    pub fn of(key: JobKey, about: Timestamp) -> Self {
        let (due, perhaps, until, is_timed, focus, start, found, tenures, cut_through, is_put_off) = Default::default();
        Self { key, due, perhaps, until, about, is_timed, focus, start, found, tenures, cut_through, is_put_off }
    }

    pub fn run(&mut self, database: &mut Database) -> anyhow::Result<()> {
        let mut focus = self.focus.map(|id| database.run(id)).transpose()?.flatten();
        if let Some(tick) = self.perhaps.filter(|tick| Some(*tick) > self.due)
            && !self.standing_for(database, tick)?.is_empty()
        {
            (self.due, self.until) = (Some(tick), None);
        }
        if self.focus.is_none() && self.due.is_none() {
            focus = self.due_by_then(database)?.into_iter().next();
            (self.focus, self.due) =
                (focus.as_ref().map(|it| it.head().id), focus.as_ref().and_then(|it| it.work().due));
        }
        self.start = self.due.or(focus.as_ref().map(|record| record.head().created_at));
        let Some(start) = self.start else { return Ok(()) };
        let end = self.until.filter(|_| self.due.is_some()).map_or(start + NEAR_MS, |next| next - 1);
        let mut found = self.between(database, (None, start - 1), NEAR_RUNS)?;
        found.extend(self.between(database, (Some(start), end), NEAR_RUNS)?);
        if let Some(focus) = &focus {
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
        (from, through): (Option<Timestamp>, Timestamp),
        limit: usize,
    ) -> anyhow::Result<Vec<Record>> {
        Ok(database.runs(&Filter { from, ..Filter::of(&self.key, limit) }.through(through))?.0)
    }

    /// The job's last runs up to the time asked about, latest first. A child or a backfill is made long after its due
    /// time, so that decides and not its creation.
    fn due_by_then(&self, database: &mut Database) -> anyhow::Result<Vec<Record>> {
        let mut runs = self.between(database, (None, self.about), NEAR_RUNS)?;
        for through in [self.about + NEAR_MS, Timestamp::MAX] {
            runs.extend(self.between(database, (Some(self.about + 1), through), LATER_RUNS)?);
        }
        runs.retain(|record| time_of(record) <= self.about);
        runs.sort_by_key(|record| Reverse((time_of(record), record.head().number)));
        runs.dedup_by_key(|record| record.head().id);
        Ok(runs)
    }

    fn standing_for(&self, database: &mut Database, due: Timestamp) -> anyhow::Result<Vec<Record>> {
        let mut found = self.between(database, (Some(due), Timestamp::MAX), LATER_RUNS)?;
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

    /// Goes further up from a parent that has not run since the start either.
    pub async fn find_upstream(&self, index: &Index) -> Result<Vec<Record>, IndexError> {
        let parents =
            async |job: JobKey| index.ask(move |it| jobs::parents(it, &it.names.id_of(&job), MOST_ANCESTORS)).await;
        let (mut jobs, mut found) = (parents(self.key.clone()).await?, Vec::new());
        for place in 0..MOST_ANCESTORS {
            let Some(job) = jobs.get(place).cloned() else { break };
            let search = Self { is_timed: self.is_timed, ..Self::of(job.clone(), self.about) };
            let (records, has_run) = index.ask_about(&job, upstream, (search, self.start.unwrap_or_default())).await?;
            if !has_run {
                let further = parents(job).await?;
                jobs.extend(Vec::from_iter(further.into_iter().filter(|parent| !jobs.contains(parent))));
            }
            found.extend(records);
        }
        found.sort_by_key(time_of);
        Ok(found)
    }
}
