//! Requests that a job's owner carries out: a run by hand, a backfill, a kill.

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use jetjob_api::{
    AuditEntry, BackfillRequest, Backfilled, ByHand, Difference, KillRequest, Pending, Role, Run, RunRequest, Status,
};
use jetjob_engine::command::{Answer, Command};
use jetjob_messages::{Code, Reason, Why};
use jetjob_protocol::JobKey;
use jetjob_protocol::limits::{ENCODED_PARAMS_BYTES, PARAMS_BYTES, TEXT_BYTES};
use serde_json::json;
use uuid::Uuid;

use super::evidence::{Found, gaps_for_backfill, look_up};
use super::extract::{Body, Nothing, Params, Path};
use super::problem::{Failure, Result, wrong};
use super::{Backend, executors};
use crate::index::Record;
use crate::node::ANSWER_WITHIN;

const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
const IDEMPOTENCY_KEY_BYTES: usize = 255;
/// Another command for the job can come between a look in the index and the owner's decision.
const EVIDENCE_TRIES: usize = 5;
const ID_NAMESPACE: Uuid = Uuid::from_u128(0x6a65_746a_6f62_4b45_9f41_c07e_35d8_a216);

/// Run a job now
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/runs", operation_id = "run_job",
    request_body = Option<RunRequest>,
    params(("Idempotency-Key" = Option<String>, Header, description = "A repeat with this key gives the same run")),
    responses(
        (status = 201, description = "The run", body = Run),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn run_now(
    backend: Backend,
    path: Path,
    headers: HeaderMap,
    _: Params<Nothing>,
    body: Body,
) -> Result<Response> {
    let job = path.job(Role::Operator)?;
    let RunRequest { params, executor, scheduled_at, force, note } = body.optional()?;
    let by_hand = ByHand { by: backend.caller.name.clone(), note, params, executor, force };
    check_texts(&by_hand)?;
    let keyed_id = keyed_id(&job, &headers)?;
    let asked = by_hand.clone();
    let answer = async |record: Record| {
        let run = backend.view(record).await;
        // A refusal on record has no due time, and a digest no request.
        let is_as_asked = run.by_hand.as_ref().is_none_or(|it| ByHand { by: asked.by.clone(), ..it.clone() } == asked)
            && (run.scheduled_at == scheduled_at || run.status == Status::Skipped);
        if !is_as_asked {
            let cause = format!("was used for run {}, which was asked for with another body", run.id);
            return Err(Failure { code: "idempotency_key_reused".into(), ..Failure::field(IDEMPOTENCY_KEY, cause) });
        }
        Ok((StatusCode::CREATED, Json(run)).into_response())
    };
    let id = keyed_id.unwrap_or_else(Uuid::new_v4);
    let mut tries = 1..EVIDENCE_TRIES;
    let answered = loop {
        let evidence = match look_up(&backend, &job, keyed_id, scheduled_at, force).await? {
            Found::Run(record) => return answer(*record).await,
            Found::Evidence(evidence) => evidence,
        };
        backend.existing(&job).await?;
        if let Some(executor) = &by_hand.executor {
            let roster = backend.node.roster();
            executors::named(&roster, &backend.caller, job.app(), executor)
                .map_err(|it| Failure::field("executor", it))?;
        }
        let answer_by = backend.node.now().wall + ANSWER_WITHIN.as_millis() as i64;
        let command =
            Command::Run { id, job: job.clone(), scheduled_at, by_hand: by_hand.clone(), answer_by, evidence };
        match carry_out(&backend, &job, Some(id), command).await {
            Err(failure) if is_behind(&failure) && tries.next().is_some() => {}
            outcome => break outcome?,
        }
    };
    match answered {
        None => Ok(pending(Some(id))),
        Some(_) => match backend.record(id).await {
            Ok(record) => answer(record).await,
            Err(_) => Ok(done_but_unseen(id)),
        },
    }
}

/// Run the ticks of a range that have no run
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/backfill", operation_id = "backfill_job",
    request_body = BackfillRequest,
    responses(
        (status = 200, description = "How many ticks will run", body = Backfilled),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn backfill(backend: Backend, path: Path, _: Params<Nothing>, body: Body) -> Result<Response> {
    let (job, BackfillRequest { from, to }) = (path.job(Role::Operator)?, body.required()?);
    if to < from {
        return Err(Failure::field("to", format!("{to} is before from, {from}")));
    }
    backend.existing(&job).await?;
    let mut tries = 1..EVIDENCE_TRIES;
    loop {
        let (by, evidence) = (backend.caller.name.as_str().into(), gaps_for_backfill(&backend, &job, from, to).await?);
        match carry_out(&backend, &job, None, Command::Backfill { job: job.clone(), from, to, by, evidence }).await {
            Err(failure) if is_behind(&failure) && tries.next().is_some() => {}
            Ok(Some(Answer::Backfilled(backfilled))) => return Ok(Json(backfilled).into_response()),
            outcome => return outcome.map(|_| pending(None)),
        }
    }
}

/// Stop a run, which is then not retried
#[utoipa::path(post, path = "/runs/{id}/kill", operation_id = "kill_run", request_body = Option<KillRequest>,
    responses(
        (status = 200, description = "The run, which stays `running` until its handlers have stopped", body = Run),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn kill(backend: Backend, path: Path, _: Params<Nothing>, body: Body) -> Result<Response> {
    let (id, KillRequest { force }) = (path.run()?, body.optional()?);
    let record = backend.record(id).await?;
    let head = record.head();
    backend.caller.need(head.job.app(), Role::Operator)?;
    if head.status.has_ended() {
        return Err(Reason::new(Why::AlreadyEndedAs { status: head.status }).into());
    }
    let by = backend.caller.name.clone();
    match carry_out(&backend, head.job, Some(id), Command::Kill { run: head.number, force, by }).await? {
        None => Ok(pending(Some(id))),
        Some(_) => match backend.record(id).await {
            Ok(record) => Ok(Json(backend.view(record).await).into_response()),
            Err(_) => Ok(done_but_unseen(id)),
        },
    }
}

/// `None` if the command is stored, and no owner has answered.
async fn carry_out(backend: &Backend, job: &JobKey, run: Option<Uuid>, command: Command) -> Result<Option<Answer>> {
    let (action, asked) = match &command {
        Command::Run { scheduled_at, by_hand: ByHand { note, params, executor, force, .. }, .. } => {
            let force = force.then_some(true);
            let asked = json!({"params": params, "executor": executor, "scheduled_at": scheduled_at, "force": force, "note": note});
            ("job.run", asked)
        }
        Command::Backfill { from, to, .. } => ("job.backfill", json!({"from": from, "to": to})),
        Command::Kill { force, .. } => ("run.kill", json!({"force": force.then_some(true)})),
        Command::Children { .. } | Command::Barrier { .. } => unreachable!("only owners send these"),
    };
    let entry = backend.entry(action, Some(job.app()), job, Difference::between(&(), &asked));
    let send = async {
        match backend.node.command(backend.partition(job), command).await {
            Ok(Some(Answer::Refused(reason))) => Err(reason.into()),
            Ok(answer) => Ok(answer),
            Err(cause) => Err(Failure::unavailable(format!("the request may not have been stored: {cause}"))),
        }
    };
    backend.on_record(AuditEntry { run_id: run, ..entry }, send).await
}

fn is_behind(failure: &Failure) -> bool {
    failure.code == Code::IndexBehind.to_string()
}

fn pending(id: Option<Uuid>) -> Response {
    accepted(id, "the request is stored, and will be carried out as soon as an admin owns the job")
}

fn done_but_unseen(id: Uuid) -> Response {
    accepted(Some(id), "the request was carried out, and this admin's index does not show it yet")
}

fn accepted(id: Option<Uuid>, detail: &str) -> Response {
    (StatusCode::ACCEPTED, Json(Pending { id, detail: detail.into() })).into_response()
}

fn keyed_id(job: &JobKey, headers: &HeaderMap) -> Result<Option<Uuid>> {
    let Some(key) = headers.get(IDEMPOTENCY_KEY).map(|key| key.as_bytes()) else { return Ok(None) };
    if !(1..=IDEMPOTENCY_KEY_BYTES).contains(&key.len()) {
        return Err(Failure::parameter(IDEMPOTENCY_KEY, format!("must have 1 to {IDEMPOTENCY_KEY_BYTES} bytes")));
    }
    Ok(Some(Uuid::new_v5(&ID_NAMESPACE, &[job.as_str().as_bytes(), &[0], key].concat())))
}

fn check_texts(by_hand: &ByHand) -> Result<()> {
    let mut errors = Vec::new();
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
