//! Answers what programs ask over NATS. The subject says which app asks, and NATS has checked that.

use std::sync::Arc;

use async_nats::Message;
use futures_util::StreamExt;
use http::StatusCode;
use jetjob_engine::command::{Answer, Command};
use jetjob_engine::fact::Checkpoint;
use jetjob_jetstream::subjects::{self, app_of};
use jetjob_jetstream::to_json;
use jetjob_messages::Code;
use jetjob_protocol::limits::{CHECKPOINT_BYTES, LIST_ITEMS};
use jetjob_protocol::requests::{Ask, Refusal, Request, Response};
use jetjob_protocol::{JobKey, SmolStr, check_name};
use rustc_hash::FxHashMap;
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::failure::{Failure, Result};
use crate::operations::{Control, Operations};

/// What one app may have under way on one admin. More is dropped, and sent again.
const SHARE_BYTES: usize = 8 << 20;
const REQUEST_BYTES: usize = 4096;

pub async fn answer_requests(control: Arc<Control>) {
    let relay = &control.scheduler.heartbeats.relay;
    let Ok(mut arrivals) = relay.store.share(subjects::request("*")).await else { return };
    let (mut answering, mut shares) = (JoinSet::new(), FxHashMap::<SmolStr, usize>::default());
    loop {
        tokio::select! {
            Some(message) = arrivals.next() => {
                let (app, bytes) = (SmolStr::from(app_of(&message.subject)), message.length + REQUEST_BYTES);
                // One from before a freeze may have been given up, and would undo what its sender has done since.
                let is_fresh = relay.is_current(control.clock.local_time().mono);
                if is_fresh && check_name(&app).is_ok() && shares.get(&app) < Some(&SHARE_BYTES) {
                    *shares.entry(app.clone()).or_default() += bytes;
                    let operations = Operations::of_executors(control.clone(), &app);
                    answering.spawn(async move {
                        operations.answer(&app, message).await;
                        (app, bytes)
                    });
                }
            }
            Some(Ok((app, bytes))) = answering.join_next() => {
                if let Some(used) = shares.remove(&app).filter(|used| *used > bytes) {
                    shares.insert(app, used - bytes);
                }
            }
            else => return,
        }
    }
}

impl Operations {
    async fn answer(&self, app: &str, Message { subject, reply, payload, .. }: Message) {
        // NATS does not check a reply subject against its sender's rights, so it could be the journal's.
        let inbox = subjects::inbox_prefix(app) + ".";
        let Some(reply) = reply.filter(|reply| reply.starts_with(&inbox)) else {
            return self.store.count_malformed(&subject, "the reply subject is not in the app's inbox");
        };
        let outcome = match jetjob_protocol::from_json(&payload) {
            Ok(request) => self.carry_out(app, request).await,
            Err(cause) => Err(Failure::new(StatusCode::BAD_REQUEST, "bad_json", cause)),
        };
        let refused =
            |code, message| to_json(&Response { error: Some(Refusal { code, message }), ..Response::default() });
        let payload = match outcome.map(|response| to_json(&response)) {
            Ok(payload) if payload.len() < self.store.server_info().max_payload => payload,
            Ok(_) => refused("too_large".into(), "the answer does not fit in one message; ask for fewer tasks".into()),
            Err(failure) if failure.status.is_server_error() => refused("unavailable".into(), failure.detail),
            Err(Failure { code, detail, .. }) => refused(code, detail),
        };
        let _ = self.store.publish(reply.to_string(), payload).await;
    }

    async fn carry_out(&self, app: &str, Request { executor, number, ask }: Request) -> Result<Response> {
        let id = Uuid::new_v5(&Uuid::nil(), format!("{app} {executor} {number}").as_bytes());
        let key = |job: &str| JobKey::new(app, job).map_err(|cause| Failure::field("job", cause));
        let mut response = Response::default();
        match ask {
            Ask::SetTasks { job, tasks } => {
                response.tasks = self.set_tasks(&key(&job)?, Ok(tasks), id).await?.into_iter().map(|it| it.0).collect();
            }
            Ask::CancelTasks { job, keys } => response.tasks = self.cancel_tasks(&key(&job)?, keys, id).await?,
            Ask::ReadTasks { job, keys } => response.tasks = self.read_tasks(&key(&job)?, keys).await?,
            Ask::ListTasks { job, cursor, limit } => {
                let page =
                    self.tasks(&key(&job)?, cursor.as_deref(), limit.map_or(LIST_ITEMS, |it| it as usize)).await?;
                (response.tasks, response.next_cursor) = (page.items, page.next_cursor);
            }
            Ask::CheckJobs(definitions) => response.warnings = self.check_declarations(app, &definitions).await?,
            Ask::Checkpoint { attempt, text } => {
                self.need_level(2, "a checkpoint")?;
                if text.len() > CHECKPOINT_BYTES {
                    let cause = format!("has at most {CHECKPOINT_BYTES} bytes, and this has {}", text.len());
                    return Err(Failure::field("checkpoint", cause));
                }
                let checkpoint = Checkpoint { serial: attempt.serial, number, text };
                let command = Command::Checkpoint { app: app.into(), executor, attempt, checkpoint };
                match self.scheduler.owners.command(attempt.partition % self.cluster.info.partitions, command).await? {
                    Some(Answer::Done) => {}
                    Some(_) => {
                        let detail = "the checkpoint is not saved: this executor no longer holds the attempt";
                        return Err(Failure::new(StatusCode::CONFLICT, Code::WrongState, detail));
                    }
                    None => return Err(Failure::unavailable("no admin owns the run just now")),
                }
            }
        }
        Ok(response)
    }
}
