//! Makes a span of each wait, attempt, step and run that a fact ends.

use jetjob_api::{ActionKind, Status};
use jetjob_protocol::Timestamp;
use jetjob_protocol::limits::cut;

use super::Engine;
use crate::fact::{Ending, Fact};
use crate::reason::StoredReason;
use crate::state::Run;
use crate::trace::Attribute::{self, Number, Text};
use crate::trace::{Part, Span, TraceParent, Tracer};
use crate::{Effect, State};

const ERROR_BYTES: usize = 1024;

fn text(value: impl ToString) -> Attribute {
    Text(value.to_string())
}

fn reopened_at(run: &Run) -> Option<Timestamp> {
    run.workflow.as_ref()?.reopened_at
}

fn caller(run: &Run) -> Option<TraceParent> {
    run.origin.as_ref()?.traceparent
}

impl Engine {
    /// For the handler of the attempt with this fencing token.
    pub(super) fn traceparent_of_attempt(&self, run: &Run, token: u64) -> Option<TraceParent> {
        Some(self.config.tracer?.id(run.id, caller(run), Part::Attempt(token)))
    }

    /// For its children.
    pub(super) fn traceparent_of_run(&self, run: &Run) -> Option<TraceParent> {
        self.worth_storing(Some(self.config.tracer?.id(run.id, caller(run), Part::Run(reopened_at(run)))))
    }

    pub(super) fn worth_storing(&self, parent: Option<TraceParent>) -> Option<TraceParent> {
        parent.filter(|_| self.config.tracer.is_some() && self.state.has_format_2())
    }

    /// Call it before the fact is applied.
    pub(super) fn trace(&mut self, fact: &Fact, at: Timestamp) {
        let Some(tracer) = &self.config.tracer else { return };
        for span in spans_of(fact, tracer, &self.state, at).into_iter().flatten() {
            self.output.emit(Effect::Span(Box::new(span)), 0, at);
        }
    }
}

fn spans_of(fact: &Fact, tracer: &Tracer, state: &State, at: Timestamp) -> Option<Vec<Span>> {
    // A late result changes a run that has ended, but its span has been sent.
    let of = |number: &u64| {
        let run = state.runs.get(number).filter(|run| run.end.is_none())?;
        Some(Spans { tracer, state, run, at }).filter(|spans| spans.id(Part::Run(None)).is_sampled)
    };
    Some(match fact {
        Fact::Finished { attempt, ending, .. } => of(&attempt.run)?.attempt(attempt.shard, ending)?.into(),
        Fact::StepEnded { run, step, status, reason } => vec![of(run)?.step(*step, *status, reason.as_ref())?],
        Fact::Acted { act, .. } if act.kind != ActionKind::Resume => {
            let spans = of(&act.run)?;
            let place = spans.run.workflow.as_ref()?.place_of(act.step.as_ref()?)?;
            vec![spans.step(
                place,
                if act.kind == ActionKind::Reject { Status::Failed } else { Status::Succeeded },
                None,
            )?]
        }
        Fact::Ended { run, status, reason, .. } => vec![of(run)?.whole(*status, reason.as_ref())],
        _ => return None,
    })
}

/// Those of one run that end at one time.
struct Spans<'a> {
    tracer: &'a Tracer,
    state: &'a State,
    run: &'a Run,
    at: Timestamp,
}

impl Spans<'_> {
    fn id(&self, part: Part) -> TraceParent {
        self.tracer.id(self.run.id, caller(self.run), part)
    }

    fn span(&self, (part, parent): (Part, Part), name: String, start: Timestamp) -> Span {
        let job = self.state.name_of(&self.run.job);
        let attributes =
            vec![("jetjob.app", text(job.app())), ("jetjob.job", text(job)), ("jetjob.run.id", text(self.run.id))];
        let (id, parent) = (self.id(part), Some(self.id(parent).span));
        Span { id, parent, is_entry: false, name, start, end: self.at, error: None, attributes }
    }

    /// A run that is reopened gets another, below its first.
    fn whole(&self, status: Status, reason: Option<&StoredReason>) -> Span {
        let (run, again) = (self.run, reopened_at(self.run));
        let name = self.state.name_of(&run.job).to_string();
        let mut span = self.span((Part::Run(again), Part::Run(None)), name, again.unwrap_or(run.created_at));
        span.is_entry = true;
        if again.is_none() {
            span.parent = caller(run).map(|caller| caller.span);
        }
        span.attributes.push(("jetjob.cause", text(run.cause())));
        span.attributes.extend(run.work().scheduled_at().map(|due| ("jetjob.scheduled_at", text(due))));
        ended_as(span, status, reason)
    }

    fn step(&self, place: u16, status: Status, reason: Option<&StoredReason>) -> Option<Span> {
        let step = self.run.steps().get(usize::from(place)).filter(|step| step.is_under_way())?;
        let parts = (Part::Step(place, step.began_at), Part::Run(reopened_at(self.run)));
        let mut span = self.span(parts, format!("step {}", step.plan.name), step.began_at?);
        span.attributes.push(("jetjob.step", text(&step.plan.name)));
        Some(ended_as(span, status, reason))
    }

    /// The wait before it comes only now, since a grant can be handed back.
    fn attempt(&self, index: u16, ending: &Ending) -> Option<[Span; 2]> {
        let (run, step) = (self.run, self.run.step_at(index));
        let shard = run.shards.get(usize::from(index))?;
        let attempt = shard.running()?;
        let place = run.round_at(index).map(|round| round.step);
        let parent =
            place.zip(step).map_or(Part::Run(reopened_at(run)), |(place, step)| Part::Step(place, step.began_at));
        let before = shard.attempts.iter().rev().nth(1).and_then(|it| it.lost_at.or(Some(it.ended.as_ref()?.1)));
        let ready_at = run.ready_at(index).max(before.unwrap_or_default());
        let mut spans = [
            Span { end: attempt.started_at, ..self.span((Part::Wait(attempt.token), parent), "wait".into(), ready_at) },
            ended_as(
                self.span((Part::Attempt(attempt.token), parent), "attempt".into(), attempt.started_at),
                ending.status,
                ending.reason.as_ref(),
            ),
        ];
        let share = if step.is_some_and(|step| step.plan.for_each.is_some()) { "jetjob.item" } else { "jetjob.shard" };
        for Span { attributes, .. } in &mut spans {
            attributes.extend(step.map(|step| ("jetjob.step", text(&step.plan.name))));
            attributes.extend([
                (share, Number(run.siblings(index).1.into())),
                ("jetjob.attempt", Number(i64::from(run.attempts_before(index)) + shard.attempts.len() as i64)),
                ("jetjob.executor", text(&attempt.holder.name)),
            ]);
        }
        Some(spans)
    }
}

fn ended_as(mut span: Span, status: Status, reason: Option<&StoredReason>) -> Span {
    span.attributes.push(("jetjob.status", text(status)));
    span.attributes.extend(reason.map(|reason| ("jetjob.reason", text(reason.code))));
    if matches!(status, Status::Failed | Status::TimedOut | Status::Lost) {
        cut(span.error.insert(reason.map(|reason| reason.view().message).unwrap_or_default()), ERROR_BYTES);
    }
    span
}
