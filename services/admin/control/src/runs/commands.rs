//! Requests that a job's owner carries out: a run by hand, a kill, and what the others share.

use jetjob_admin_history::Record;
use jetjob_admin_scheduler::ANSWER_WITHIN;
use jetjob_api::{AuditEntry, ByHand, Difference, KillRequest, Pending, Role, Run, RunRequest, Status};
use jetjob_engine::command::{Answer, Command};
use jetjob_engine::trace::TraceParent;
use jetjob_jetstream::StoreError;
use jetjob_job::{Job, check_pool_key};
use jetjob_messages::{Code, Reason, Why};
use jetjob_protocol::JobKey;
use jetjob_protocol::limits::{ENCODED_PARAMS_BYTES, PARAMS_BYTES, TEXT_BYTES};
use serde_json::{Value, json};
use uuid::Uuid;

use super::evidence::{Found, look_up};
use crate::executors::named;
use crate::failure::{Failure, Given, Result, wrong};
use crate::operations::Operations;

pub const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
const IDEMPOTENCY_KEY_BYTES: usize = 255;
const EVIDENCE_TRIES: usize = 5;
const ID_NAMESPACE: Uuid = Uuid::from_u128(0x6a65_746a_6f62_4b45_9f41_c07e_35d8_a216);

/// What became of a request to an owner.
pub enum Carried<T> {
    Out(T),
    Later(Pending),
}

impl Operations {
    pub async fn run_now(
        &self,
        job: JobKey,
        request: Given<RunRequest>,
        key: Option<&[u8]>,
        traceparent: Option<TraceParent>,
    ) -> Result<Carried<Run>> {
        self.caller.need(job.app(), Role::Operator)?;
        let RunRequest { params, executor, scheduled_at, force, note, pool_key } = request?;
        let by_hand = ByHand { by: self.caller.name.clone(), note, params, executor, pool_key, force };
        check_texts(&by_hand)?;
        let saved = self.saved(&job).await?;
        let keyed_id = keyed_id(&saved.id, key)?.filter(|_| saved.renamed_to.is_none());
        let asked = by_hand.clone();
        let answer = async |record: Record| {
            let run = self.view(record).await;
            // A refusal on record has no due time, and a digest no request.
            let is_as_asked =
                run.by_hand.as_ref().is_none_or(|it| ByHand { by: asked.by.clone(), ..it.clone() } == asked)
                    && (run.scheduled_at == scheduled_at || run.status == Status::Skipped);
            if !is_as_asked {
                let cause = format!("was used for run {}, which was asked for with another body", run.id);
                return Err(Failure {
                    code: "idempotency_key_reused".into(),
                    ..Failure::field(IDEMPOTENCY_KEY, cause)
                });
            }
            Ok(Carried::Out(run))
        };
        let id = keyed_id.unwrap_or_else(Uuid::new_v4);
        let traceparent = traceparent.filter(|_| self.scheduler.traces.is_some() && self.store.level() >= 2);
        with_fresh_evidence(|| async {
            let evidence = match look_up(self, (&job, &saved.id), keyed_id, scheduled_at, force).await? {
                Found::Run(record) => return answer(*record).await,
                Found::Evidence(evidence) => evidence,
            };
            if saved.job.is_none() {
                return Err(self.no_such_job(&job).await);
            }
            self.check_executor(&job, &by_hand)?;
            let ByHand { note, params, executor, pool_key, .. } = &by_hand;
            if pool_key.is_some() && saved.job.iter().flat_map(Job::all_settings).all(|it| it.pool().is_none()) {
                return Err(Failure::field("pool_key", "the job has no pool"));
            }
            let asked =
                json!({"params": params, "executor": executor, "pool_key": pool_key, "scheduled_at": scheduled_at, "force": force, "note": note});
            let traceparent = traceparent.map(Box::new);
            let answer_by = self.clock.now().wall + ANSWER_WITHIN.as_millis() as i64;
            let command =
                Command::Run { id, job: saved.id.clone(), scheduled_at, by_hand: by_hand.clone(), answer_by, evidence, traceparent };
            let entry = self.request_entry("job.run", &job, Some(id), asked);
            match self.on_record(entry, self.send(&saved.id, command)).await? {
                None => Ok(pending(Some(id))),
                Some(_) => match self.record(id).await {
                    Ok(record) => answer(record).await,
                    Err(_) => Ok(done_but_unseen(id)),
                },
            }
        })
        .await
    }

    pub(super) fn check_executor(&self, job: &JobKey, by_hand: &ByHand) -> Result<()> {
        let (roster, Some(executor)) = (self.scheduler.heartbeats.roster(), &by_hand.executor) else { return Ok(()) };
        named(&roster, &self.caller, job.app(), executor).map(drop).map_err(|it| Failure::field("executor", it))
    }

    pub async fn kill(&self, id: Uuid, KillRequest { force }: KillRequest) -> Result<Carried<Run>> {
        let record = self.record(id).await?;
        let head = record.head();
        self.caller.need(head.job.app(), Role::Operator)?;
        if head.status.has_ended() {
            return Err(self.refusal(Reason::new(Why::AlreadyEndedAs { status: head.status })));
        }
        let entry = self.request_entry("run.kill", head.job, Some(id), json!({"force": force}));
        let command = Command::Kill { run: head.number, force, by: self.caller.name.clone() };
        let answer = self.on_record(entry, self.send(&self.index.names().id_of(head.job), command)).await?;
        Ok(self.shown_after(answer, id).await)
    }

    /// The run as it is once its owner has answered.
    pub(super) async fn shown_after(&self, answer: Option<Answer>, id: Uuid) -> Carried<Run> {
        match answer {
            None => pending(Some(id)),
            Some(_) => self.run(id).await.map_or_else(|_| done_but_unseen(id), Carried::Out),
        }
    }

    /// `asked` has what the caller gave.
    pub(super) fn request_entry(&self, action: &str, job: &JobKey, run: Option<Uuid>, asked: Value) -> AuditEntry {
        let mut differences = Difference::between(&(), &asked);
        differences.retain(|difference| difference.after != false);
        AuditEntry { run_id: run, ..self.entry(action, Some(job.app()), job, differences) }
    }

    /// To the owner of the job with this identity. `None` if the command is stored, and no owner has answered.
    pub(crate) async fn send(&self, id: &JobKey, command: Command) -> Result<Option<Answer>> {
        match self.scheduler.owners.command(self.cluster.partition_of(id), command).await {
            Ok(Some(Answer::Refused(reason))) => Err(self.refusal(reason)),
            Ok(answer) => Ok(answer),
            Err(cause @ StoreError::TooLarge { .. }) => Err(cause.into()),
            Err(cause) => Err(Failure::unavailable(format!("the request may not have been stored: {cause}"))),
        }
    }
}

/// Another command for the job can come between a look in the index and the owner's decision.
pub(super) async fn with_fresh_evidence<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    let mut tries = 1..EVIDENCE_TRIES;
    loop {
        match attempt().await {
            Err(failure) if failure.code == Code::IndexBehind.to_string() && tries.next().is_some() => {}
            outcome => return outcome,
        }
    }
}

pub(super) fn pending<T>(id: Option<Uuid>) -> Carried<T> {
    let detail = "the request is stored, and will be carried out as soon as an admin owns the job".into();
    Carried::Later(Pending { id, detail })
}

fn done_but_unseen<T>(id: Uuid) -> Carried<T> {
    let detail = "the request was carried out, and this admin's index does not show it yet".into();
    Carried::Later(Pending { id: Some(id), detail })
}

fn keyed_id(job: &JobKey, key: Option<&[u8]>) -> Result<Option<Uuid>> {
    let Some(key) = key else { return Ok(None) };
    if !(1..=IDEMPOTENCY_KEY_BYTES).contains(&key.len()) {
        return Err(Failure::parameter(IDEMPOTENCY_KEY, format!("must have 1 to {IDEMPOTENCY_KEY_BYTES} bytes")));
    }
    Ok(Some(Uuid::new_v5(&ID_NAMESPACE, &[job.as_str().as_bytes(), &[0], key].concat())))
}

pub(super) fn check_texts(by_hand: &ByHand) -> Result<()> {
    let mut errors =
        Vec::from_iter(by_hand.pool_key.iter().filter_map(|key| Some(wrong("pool_key", check_pool_key(key).err()?))));
    let texts = [("params", &by_hand.params, PARAMS_BYTES), ("note", &by_hand.note, TEXT_BYTES)];
    for (field, text, most) in texts.into_iter().filter_map(|(field, text, most)| Some((field, text.as_ref()?, most))) {
        if text.len() > most {
            errors.push(wrong(field, format!("has at most {most} bytes, and this has {}", text.len())));
        } else if text.contains('\0') {
            errors.push(wrong(field, "must not hold a NUL character"));
        } else if serde_json::to_vec(text).is_ok_and(|encoded| encoded.len() > ENCODED_PARAMS_BYTES) {
            let cause = format!("has at most {ENCODED_PARAMS_BYTES} bytes with its control characters escaped as JSON");
            errors.push(wrong(field, cause));
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(Failure::invalid(errors)) }
}
