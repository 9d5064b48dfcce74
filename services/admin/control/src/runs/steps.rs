//! The steps of a run: showing them, and approving, rejecting, marking and resuming.

use jetjob_admin_history::Record;
use jetjob_api::{
    ActionKind, Attempt, ByHand, DecisionRequest, Item, MarkRequest, Page, ResumeRequest, Role, Run, Status, Step,
};
use jetjob_engine::command::{Answer, Command};
use jetjob_engine::fact::Act;
use jetjob_engine::{check_output, state};
use jetjob_messages::{Reason, StepWhy, Why};
use serde_json::{Value, json};
use uuid::Uuid;

use super::commands::{Carried, check_texts, with_fresh_evidence};
use super::views::add_progress;
use crate::failure::{Failure, Given, Result};
use crate::operations::Operations;

/// What is asked of a run, without who asks.
#[derive(Default)]
pub(super) struct Request {
    pub step: Option<String>,
    pub note: Option<String>,
    pub output: Option<Value>,
}

impl Operations {
    /// With its steps' outputs, and all their attempts.
    pub async fn whole_run(&self, id: Uuid) -> Result<Run> {
        let record = self.record(id).await?;
        let mut view = self.views(std::slice::from_ref(&record)).await.remove(0);
        let Some(run) = record.run() else { return Ok(view) };
        for (shown, step) in view.steps.iter_mut().zip(run.steps()) {
            shown.output = run.view_output(step);
            if shown.for_each.is_some() {
                shown.attempts = run.view_step_attempts(step);
                self.complete(shown.attempts.iter_mut().collect(), run);
            }
        }
        Ok(view)
    }

    pub async fn step(&self, id: Uuid, name: &str) -> Result<Step> {
        let record = self.record(id).await?;
        let (run, place) = self.step_in(&record, name)?;
        let brief = self.views(std::slice::from_ref(&record)).await.remove(0).steps.swap_remove(place);
        Ok(Step { output: run.view_output(&run.steps()[place]), ..brief })
    }

    /// `failed` stands for every end but a success.
    pub async fn items(
        &self,
        id: Uuid,
        name: &str,
        only: Option<Status>,
        (from, limit): (u16, usize),
    ) -> Result<Page<Item>> {
        let record = self.record(id).await?;
        let (run, place) = self.step_in(&record, name)?;
        let is_wanted = |status: Status| match only {
            Some(Status::Failed) => status.has_ended() && status != Status::Succeeded,
            only => only.is_none_or(|only| only == status),
        };
        let mut items = run.view_items(&run.steps()[place], from, is_wanted, limit + 1);
        let next_cursor = items.drain(limit.min(items.len())..).next().map(|next| next.index.to_string());
        self.complete(items.iter_mut().flat_map(|item| &mut item.attempts).collect(), run);
        Ok(Page { items, next_cursor })
    }

    fn complete(&self, mut attempts: Vec<&mut Attempt>, run: &state::Run) {
        attempts.iter_mut().for_each(|attempt| attempt.localise(self.lang));
        add_progress(attempts.into_iter(), run, self.partition(&run.job), &self.scheduler.heartbeats.roster());
    }

    pub async fn resume(&self, id: Uuid, request: Given<ResumeRequest>) -> Result<Carried<Run>> {
        let request = request.map(|ResumeRequest { from, note }| Request { step: from, note, output: None });
        self.act_on_record(id, ActionKind::Resume, request).await
    }

    /// `kind` approves or rejects.
    pub async fn decide(
        &self,
        id: Uuid,
        step: &str,
        kind: ActionKind,
        request: Given<DecisionRequest>,
    ) -> Result<Carried<Run>> {
        let request = request.map(|DecisionRequest { note }| Request { step: Some(step.into()), note, output: None });
        self.act_on_record(id, kind, request).await
    }

    pub async fn mark_succeeded(&self, id: Uuid, step: &str, request: Given<MarkRequest>) -> Result<Carried<Run>> {
        let request = request.map(|MarkRequest { output, note }| Request { step: Some(step.into()), note, output });
        self.act_on_record(id, ActionKind::MarkSucceeded, request).await
    }

    async fn act_on_record(&self, id: Uuid, kind: ActionKind, request: Given<Request>) -> Result<Carried<Run>> {
        let record = self.record(id).await?;
        let job = record.head().job;
        self.caller.need(job.app(), Role::Operator)?;
        let request = request?;
        if let Some(step) = &request.step {
            self.step_in(&record, step)?;
        }
        let output = request.output.as_ref().map(Value::to_string);
        check_output(output.as_deref(), None).map_err(|why| Failure::field("output", why.text(self.lang)))?;
        check_texts(&ByHand { note: request.note.clone(), ..ByHand::default() })?;
        let step_field = if kind == ActionKind::Resume { "from" } else { "step" };
        let asked = json!({step_field: request.step, "note": request.note, "output": output});
        let entry = self.request_entry(&format!("run.{kind}"), job, Some(id), asked);
        let answer = self.on_record(entry, self.act(&record, kind, &request)).await?;
        Ok(self.shown_after(answer, id).await)
    }

    pub(super) async fn act(&self, record: &Record, kind: ActionKind, request: &Request) -> Result<Option<Answer>> {
        let (head, refuse) = (record.head(), |why: Why| self.refusal(Reason::new(why)));
        match record {
            Record::Digest(..) => return Err(refuse(Why::OnlyOutcomeKept)),
            Record::Run(run) if run.workflow.is_some() => {}
            _ => return Err(refuse(StepWhy::NoWorkflow.into())),
        }
        let (job, run) = (&self.existing(head.job).await?.id, head.id);
        let is_decision = matches!(kind, ActionKind::Approve | ActionKind::Reject);
        if is_decision && head.status.has_ended() {
            return Err(refuse(Why::AlreadyEndedAs { status: head.status }));
        }
        let act = &Act {
            id: Uuid::new_v4(),
            job: job.clone(),
            run: head.number,
            kind,
            step: request.step.as_deref().map(Into::into),
            by: self.caller.name.as_str().into(),
            note: request.note.clone().unwrap_or_default(),
            output: request.output.as_ref().map(|output| output.to_string().into()),
        };
        with_fresh_evidence(|| async move {
            let mut evidence = Box::default();
            // A decision reopens nothing, so it need not wait for the index.
            if !is_decision {
                let series = self.series(job, run, None).await?;
                series.check_resume().map_err(refuse)?;
                *evidence = series.evidence;
            }
            self.send(job, Command::Act { act: Box::new(act.clone()), evidence }).await
        })
        .await
    }
}
