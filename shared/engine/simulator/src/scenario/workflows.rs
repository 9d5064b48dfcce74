//! What people do to a workflow's run, whether it is allowed or not.

use jetjob_api::ActionKind::{self, Approve, MarkSucceeded, Reject, Resume};
use jetjob_engine::command::Command;
use jetjob_engine::fact::Act;
use jetjob_engine::state::{Run, Step};
use uuid::Uuid;

use crate::event::{Action, Event};
use crate::world::World;

const APPROVE_EVERY_MS: i64 = 100;

impl World {
    pub(super) fn act_on(&mut self, run: &Run) {
        let dice = &mut self.env.dice;
        let (any, failed) =
            (&run.steps()[dice.below(run.steps().len())], run.steps().iter().find(|it| it.has_failed()));
        let waiting = run.steps().iter().find(|step| step.awaits_approval());
        let (kind, step) = match (dice.below(10), waiting) {
            (0..6, Some(step)) => (dice.pick(&[Approve, Approve, Reject]), Some(step)),
            (0..3, _) => (Resume, None),
            (3..6, _) => (Resume, Some(any)),
            (6..8, _) => (MarkSucceeded, failed.or(Some(any))),
            _ => (dice.pick(&[MarkSucceeded, MarkSucceeded, Approve]), Some(any)),
        };
        let command = self.act_command(run, kind, step);
        self.send(run.job.partition(self.env.plan.partitions), command);
    }

    pub(super) fn approve_all(&mut self) {
        let env = &mut self.env;
        env.schedule(env.now + APPROVE_EVERY_MS, Event::Action(Action::Approve));
        let alive = self.admins.iter().flatten().filter(|admin| admin.is_alive(env));
        let engines = alive.flat_map(|admin| (0..env.plan.partitions).filter_map(|partition| admin.engine(partition)));
        let waits = |run: &&Run| run.steps().iter().any(Step::awaits_approval);
        let mut runs = Vec::new();
        engines.for_each(|engine| runs.extend(engine.state().runs.values().filter(waits).cloned()));
        for run in runs {
            let command = self.act_command(&run, Approve, run.steps().iter().find(|step| step.awaits_approval()));
            self.send(run.job.partition(self.env.plan.partitions), command);
        }
    }

    fn act_command(&mut self, run: &Run, kind: ActionKind, step: Option<&Step>) -> Command {
        let env = &mut self.env;
        let output = env.dice.maybe(0.7, |dice| dice.pick(&["[]", "[1,2]", "3"]).into());
        let act = Act {
            id: Uuid::from_u64_pair(2, env.dice.any()),
            job: run.job.clone(),
            run: run.number,
            kind,
            step: step.map(|step| step.plan.name.clone()),
            by: "someone".into(),
            note: String::new(),
            output: output.filter(|_| kind == MarkSucceeded),
        };
        Command::Act { act: Box::new(act), evidence: env.checker.evidence(run.job.partition(env.plan.partitions)) }
    }
}
