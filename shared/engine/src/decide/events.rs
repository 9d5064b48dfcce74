//! Tells whoever listens that a run's status has changed.

use jetjob_api::{Event, Status};
use jetjob_protocol::Timestamp;

use super::Engine;
use crate::Effect;
use crate::fact::Fact;
use crate::reason::StoredReason;
use crate::state::Run;

impl Engine {
    /// Call it before the fact is applied.
    pub(super) fn announce(&mut self, fact: &Fact, at: Timestamp) {
        let mut allows = |status| self.events.take(status, self.now.mono);
        let of_run = |run: &Run, status, reason: Option<&StoredReason>| {
            let executor = run.attempts().last().map(|attempt| attempt.holder.name.clone());
            Event {
                id: run.id,
                job: self.state.name_of(&run.job),
                status,
                at,
                scheduled_at: run.due,
                reason: reason.map(StoredReason::view),
                executor,
            }
        };
        let mut tell = |event| self.output.emit(Effect::Event(event), 0, at);
        match fact {
            Fact::Created(created) if allows(Status::Waiting) => {
                tell(of_run(&Run::new(created, at), Status::Waiting, None))
            }
            Fact::Started { holder, attempts, .. } => {
                let mut numbers: Vec<u64> = attempts.iter().map(|start| start.attempt.run).collect();
                numbers.dedup();
                let runs = numbers.iter().filter_map(|number| self.state.runs.get(number));
                // A workflow would say so again with each step.
                let begins = |run: &&Run| {
                    if run.workflow.is_some() { run.attempts().next().is_none() } else { !run.is_running() }
                };
                for run in runs.filter(begins).take_while(|_| allows(Status::Running)) {
                    tell(Event { executor: Some(holder.name.clone()), ..of_run(run, Status::Running, None) });
                }
            }
            Fact::Ended { run, status, reason, .. } if allows(*status) => {
                self.state.runs.get(run).into_iter().for_each(|run| tell(of_run(run, *status, reason.as_ref())));
            }
            Fact::Skipped(skip) if allows(Status::Skipped) => tell(Event {
                id: skip.id,
                job: self.state.name_of(&skip.job),
                status: Status::Skipped,
                at,
                scheduled_at: skip.ticks.map(|ticks| ticks.through),
                reason: Some(skip.reason.view()),
                executor: None,
            }),
            _ => {}
        }
    }
}
