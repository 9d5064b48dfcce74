//! What each fault cost, and the limits on that.

use jetjob_api::{Run, Status};
use jetjob_protocol::Timestamp;
use serde::Serialize;

use super::kind::Kind;
use super::load::{Role, TASKS};
use super::strike::Strike;
use super::trial::Trial;

/// A tick that starts sooner than this is on time.
const ON_TIME_MS: i64 = 500;
const MOST_GROWTH_MB: f64 = 32.0;

#[derive(Serialize)]
pub struct Impact {
    #[serde(flatten)]
    pub strike: Strike,
    /// The latest tick on the default route.
    pub late_ms: i64,
    /// The latest tick on a route that picks an executor.
    pub directed_late_ms: i64,
    /// Until the last late tick had started: from the fault, or from when JetStream took writes again.
    pub recovery_ms: i64,
    pub failed_runs: u64,
    /// Of the default route's ticks that came due after the fault.
    #[serde(skip)]
    new_late_ms: i64,
}

/// A tick counts against the last fault before it started, or was recorded as skipped.
pub fn measure(trial: &Trial, strikes: Vec<Strike>, history: &[Run]) -> Vec<Impact> {
    let blank =
        |strike| Impact { strike, late_ms: 0, directed_late_ms: 0, recovery_ms: 0, failed_runs: 0, new_late_ms: 0 };
    let mut impacts: Vec<Impact> = strikes.into_iter().map(blank).collect();
    for run in history {
        // The load itself cancels tasks, and a fault makes it likelier that one has a run by then.
        let was_called_off = run.status == Status::Cancelled && run.job == TASKS;
        let has_failed = !matches!(run.status, Status::Succeeded | Status::Skipped) && !was_called_off;
        if let Some(impact) = blamed(&mut impacts, run.ended_at.unwrap_or(run.created_at)) {
            impact.failed_runs += u64::from(has_failed);
        }
        let job = trial.jobs.iter().find(|job| job.name == run.job && job.is_prompt());
        let due = run.skipped.map(|ticks| ticks.from).or(run.scheduled_at).filter(|due| *due <= trial.due.1);
        let Some((job, due)) = job.zip(due) else { continue };
        let served = if run.skipped.is_some() { Some(run.created_at) } else { trial.notes.start_of(&job.name, due) };
        let Some((at, impact)) = served.and_then(|at| Some((at, blamed(&mut impacts, at)?))) else { continue };
        let (late, Strike { began, writable, .. }) = (at - due, &impact.strike);
        if late > ON_TIME_MS {
            impact.recovery_ms = impact.recovery_ms.max(at - writable.unwrap_or(*began));
        }
        if job.role == Role::Directed {
            impact.directed_late_ms = impact.directed_late_ms.max(late);
        } else {
            impact.late_ms = impact.late_ms.max(late);
            impact.new_late_ms = impact.new_late_ms.max(if due > *began { late } else { 0 });
        }
    }
    impacts
}

fn blamed(impacts: &mut [Impact], at: Timestamp) -> Option<&mut Impact> {
    let index = impacts.partition_point(|impact| impact.strike.began <= at).checked_sub(1)?;
    impacts.get_mut(index)
}

impl Impact {
    /// Each limit of its kind, and whether it was kept.
    pub fn limits(&self) -> Vec<(&'static str, bool)> {
        use Kind::*;
        let latest = self.late_ms.max(self.directed_late_ms);
        match self.strike.kind {
            AdminKill | AdminFreeze | AdminWipe => vec![("no tick over 3 s late", latest <= 3000)],
            AdminTerm | ExecutorTerm => {
                vec![("no tick over 0.5 s late", latest <= ON_TIME_MS), ("no failed run", self.failed_runs == 0)]
            }
            ExecutorKill => vec![
                ("elsewhere within 8 s", latest <= 8000),
                ("at once on the default route", self.new_late_ms <= ON_TIME_MS),
            ],
            LeaderKill | NatsKill => vec![("firing within 2 s", self.recovery_ms <= 2000)],
            NatsAway | StoreFull => vec![
                ("unready", self.strike.outage.is_some_and(|outage| outage.unready)),
                ("writes refused", self.strike.outage.is_some_and(|outage| outage.refused_writes)),
                ("memory grows under 32 MB", self.strike.outage.is_some_and(|it| it.growth_mb < MOST_GROWTH_MB)),
            ],
            _ => Vec::new(),
        }
    }
}
