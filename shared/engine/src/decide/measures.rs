//! Measures the starts and ends of runs, for metrics.

use jetjob_api::{ActionKind, Cause, Status};
use jetjob_protocol::{JobKey, Timestamp};

use super::Engine;
use crate::Measure;
use crate::fact::Fact;
use crate::state::Run;

impl Engine {
    /// Call it before the fact is applied.
    pub(super) fn measure(&mut self, fact: &Fact, at: Timestamp) {
        let (jobs, runs) = (&self.state.jobs, &self.state.runs);
        let mut add = |id: &JobKey, measure| {
            let spec = jobs.get(id).and_then(|job| job.spec.as_ref());
            self.output.measure(spec.map_or(id.app(), |spec| &spec.app), measure);
        };
        let step_ended = |run: &Run, place: u16, status| {
            let began_at = run.steps().get(usize::from(place)).and_then(|step| step.began_at);
            Measure::StepEnded { status, took_ms: began_at.map(|began_at| at - began_at) }
        };
        match fact {
            Fact::Started { attempts, .. } => {
                for starts in attempts.chunk_by(|one, other| one.attempt.run == other.attempt.run) {
                    if let Some(run) = runs.get(&starts[0].attempt.run).filter(|run| run.attempts().next().is_none())
                        && let Some(due) = run.due.filter(|_| run.cause() == Cause::Schedule)
                    {
                        let jitter = jobs.get(&run.job).map_or(0, |job| job.jitter(&run.job));
                        add(&run.job, Measure::Started { late_ms: (at - due - jitter).max(0) });
                    }
                }
            }
            // A counter cannot fall, so a late result changes nothing here.
            Fact::Ended { run, status, .. } => {
                if let Some(run) = runs.get(run).filter(|run| run.end.is_none()) {
                    let took_ms = run.attempts().next().map(|first| at - first.started_at);
                    add(&run.job, Measure::Ended { status: *status, took_ms });
                }
            }
            Fact::Skipped(skip) if !skip.reason.code.is_planned() => {
                // A record that grows comes again with a higher count.
                let last = jobs.get(&skip.job).and_then(|job| job.rare().skipping.as_ref());
                let counted = last.filter(|(last, _)| last.number == skip.number).and_then(|(last, _)| last.ticks);
                let ticks = skip.ticks.map_or(1, |ticks| ticks.count) - counted.map_or(0, |ticks| ticks.count);
                add(&skip.job, Measure::Skipped { ticks });
            }
            Fact::StepEnded { run, step, status, .. } => {
                runs.get(run).into_iter().for_each(|run| add(&run.job, step_ended(run, *step, *status)));
            }
            Fact::Acted { act, reopened } if act.kind != ActionKind::Resume => {
                let status = if act.kind == ActionKind::Reject { Status::Failed } else { Status::Succeeded };
                let reopened = reopened.and_then(|_| self.state.pieces.clone().take());
                if let Some((run, step)) = reopened.as_ref().or(runs.get(&act.run)).zip(act.step.as_ref())
                    && let Some(place) = run.workflow.as_ref().and_then(|workflow| workflow.place_of(step))
                {
                    add(&run.job, step_ended(run, place, status));
                }
            }
            _ => {}
        }
    }
}
