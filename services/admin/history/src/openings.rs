//! What is waiting and what is running, and for how long.

use jetjob_api::{ActionKind, AlertKind};
use jetjob_engine::state::Run;
use jetjob_protocol::{JobKey, Period, Timestamp};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::database::Database;
use crate::jobs;
use crate::open_runs::CROWD;
use crate::record::Record;

/// Of one app.
const MOST_LOOKED_AT: usize = 2000;
/// A job that is past a limit is named this often, in case no alert has come of it.
const NAME_AGAIN_AFTER_MS: i64 = 3000;

/// A job's open runs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Openings {
    pub waiting: u64,
    pub running: u64,
    /// The run that has waited longest, and since when. A retry waits only once it is due.
    pub longest_waiting: Option<(Timestamp, Uuid)>,
    pub longest_running: Option<(Timestamp, Uuid)>,
    /// Steps that wait for a yes or a no.
    pub approvals: u64,
    pub latest_approval: Option<(Timestamp, Uuid)>,
}

fn waits_since(run: &Run) -> Timestamp {
    let last_end = || run.attempts().filter_map(|attempt| Some(attempt.ended.as_ref()?.1)).max();
    let last_action = run.workflow.as_ref().and_then(|workflow| Some(workflow.actions.last()?.at));
    let last_step = run.steps().iter().filter_map(|step| step.began_at).max();
    run.retry_at().or_else(|| last_end().max(last_action).max(last_step)).unwrap_or(run.created_at)
}

/// Its first start, or its last resume.
fn goes_on_since(run: &Run) -> Option<Timestamp> {
    let mut actions = run.workflow.iter().flat_map(|workflow| &workflow.actions);
    let resumed = actions.rfind(|it| matches!(it.kind, ActionKind::Resume | ActionKind::MarkSucceeded));
    resumed.map(|action| action.at).or_else(|| run.attempts().map(|attempt| attempt.started_at).min())
}

fn keep_oldest(oldest: &mut Option<(Timestamp, Uuid)>, since: Option<Timestamp>, run: &Run) {
    *oldest = oldest.iter().copied().chain(since.map(|since| (since, run.id))).min();
}

impl Openings {
    fn add(&mut self, run: &Run) {
        *if run.is_running() { &mut self.running } else { &mut self.waiting } += 1;
        let approvals = || run.steps().iter().filter(|step| step.awaits_approval());
        self.approvals += approvals().count() as u64;
        self.latest_approval =
            self.latest_approval.max(approvals().filter_map(|step| Some((step.began_at?, run.id))).max());
        // A workflow goes on between its steps too.
        if run.is_running() || run.workflow.is_some() {
            keep_oldest(&mut self.longest_running, goes_on_since(run), run);
        }
        // A rerun may wait in line for as long as those before it take, and an approval has an alert of its own.
        let is_in_line = run.work().repeat().is_some() && run.attempts().next().is_none();
        let has_work = approvals().next().is_none() || run.shards.iter().any(|shard| shard.is_waiting());
        if !run.is_running() && !is_in_line && has_work {
            keep_oldest(&mut self.longest_waiting, Some(waits_since(run)), run);
        }
    }
}

impl Database {
    /// It goes through every open run.
    pub fn openings(&self) -> FxHashMap<JobKey, Openings> {
        let mut jobs = FxHashMap::<JobKey, Openings>::default();
        self.runs.open.runs().for_each(|run| jobs.entry(self.names.name_of(&run.job)).or_default().add(run));
        jobs
    }

    pub fn openings_of(&mut self, job: &JobKey) -> Openings {
        self.runs.open.list(Timestamp::MAX);
        let mut openings = Openings::default();
        self.runs.open.runs_of(&self.names.id_of(job)).for_each(|run| openings.add(run));
        openings
    }

    /// The jobs with a run that has waited or run for too long. A job is looked at only when one may have.
    pub fn overdue(&mut self, now: Timestamp) -> anyhow::Result<Vec<(JobKey, AlertKind)>> {
        self.runs.open.list(now - 500);
        let mut found = Vec::new();
        let jobs = self.runs.open.to_look_at(now, MOST_LOOKED_AT).filter(|id| !self.is_put_off(id));
        for id in Vec::from_iter(jobs.cloned()) {
            let (name, mut open, mut next) = (self.names.name_of(&id), Openings::default(), Timestamp::MAX);
            self.runs.open.runs_of(&id).for_each(|run| open.add(run));
            let job = jobs::get_with_time(&self.sql, &name)?.map(|(job, _)| job).unwrap_or_default();
            for (kind, longest, limit) in [
                (AlertKind::Waiting, open.longest_waiting, Some(job.start_within())),
                (AlertKind::RunningLong, open.longest_running, job.expect.as_ref().and_then(|it| it.finish_within)),
                (AlertKind::Approval, open.latest_approval, open.latest_approval.map(|_| Period(0))),
            ] {
                // Another run may have begun to wait or to run a moment ago, and not be folded yet.
                let Some(deadline) = limit.map(|limit| longest.map_or(now - 1000, |it| it.0.min(now)) + limit.0) else {
                    continue;
                };
                let is_past = longest.is_some() && deadline < now;
                found.extend(is_past.then(|| (name.clone(), kind)));
                next = next.min(if is_past { now + NAME_AGAIN_AFTER_MS } else { deadline.max(now) + 1 });
            }
            self.runs.open.look_again(&id, next);
        }
        Ok(found)
    }

    /// The jobs that have a great many runs waiting, each with how many.
    pub fn crowded(&mut self) -> Vec<(JobKey, u64)> {
        let jobs = Vec::from_iter(self.runs.open.crowded().map(|id| self.names.name_of(id)));
        let counted = jobs.into_iter().map(|job| (self.openings_of(&job).waiting, job));
        counted.filter(|(waiting, _)| *waiting >= CROWD as u64).map(|(waiting, job)| (job, waiting)).collect()
    }

    /// The running runs that have an attempt on such an instance.
    pub fn running_on(&self, is_meant: impl Fn(&str) -> bool) -> impl Iterator<Item = Record> {
        let is_held = move |run: &&Run| run.running(run.job.app()).any(|(.., it)| is_meant(&it.holder.instance));
        let held = self.runs.open.runs().filter(is_held);
        held.map(|run| self.named(Record::Run(run.clone())))
    }
}
