//! Calling a handler in a unit test, with no server.

use std::sync::{Arc, Mutex};

use jetjob_protocol::wire::{AttemptId, Grant, GrantedStep};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::context::Host;
use crate::core::{STOP_WITHIN_MS, StepOutput};
use crate::notes::{Notes, lock};
use crate::requests::Admins;
use crate::{Client, Context, DateTime, FixedOffset, NewTask, Parent, Stop, Timestamp, Uuid};

/// Makes a [`Context`] for a unit test, and keeps what the handler does with it.
///
/// ```
/// use jetjob_sdk::{Context, Failure, TestAttempt};
///
/// async fn statements(ctx: Context) -> Result<String, Failure> {
///     let count: u32 = ctx.params().parse()?;
///     ctx.log(format!("writing {count} statements"));
///     Ok(format!("wrote {count}"))
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let attempt = TestAttempt::new("3");
/// assert_eq!(statements(attempt.context()).await.unwrap(), "wrote 3");
/// assert_eq!(attempt.log(), ["writing 3 statements"]);
/// # }
/// ```
#[must_use]
pub struct TestAttempt {
    grant: Grant,
    inputs: Map<String, Value>,
    notes: Arc<Notes>,
    contexts: Mutex<Vec<Context>>,
}

impl TestAttempt {
    /// The first attempt of a run by hand of the job `test/job`, with one shard.
    pub fn new(params: impl Into<String>) -> Self {
        let run_id = Uuid::new_v4();
        let grant = Grant {
            attempt: AttemptId { partition: 0, run: 0, shard: 0, serial: 0 },
            number: 1,
            run_id,
            job: "test/job".parse().expect("it is a job's key"),
            handler: "test".into(),
            script: None,
            task: None,
            checkpoint: None,
            secrets: Vec::new(),
            traceparent: None,
            params: params.into(),
            scheduled_at: None,
            scheduled_local: None,
            tz: Some("UTC".into()),
            shard_index: 0,
            shard_total: 1,
            idempotency_key: format!("{run_id}/0"),
            fencing_token: 1,
            timeout_ms: None,
            lease_ms: None,
            parent: None,
            step: None,
        };
        Self { grant, inputs: Map::new(), notes: Arc::default(), contexts: Mutex::default() }
    }

    pub fn attempt(mut self, number: u32) -> Self {
        self.grant.number = number;
        self
    }

    /// For a schedule in UTC.
    pub fn scheduled_at(self, due: Timestamp) -> Self {
        self.scheduled_local(due.to_utc().fixed_offset(), "UTC")
    }

    /// Sets the due time in both its forms, and the zone.
    pub fn scheduled_local(mut self, due: DateTime<FixedOffset>, tz: &str) -> Self {
        self.grant.scheduled_at = Some(Timestamp(due.timestamp_millis()));
        (self.grant.scheduled_local, self.grant.tz) = (Some(due.to_rfc3339()), Some(tz.into()));
        self
    }

    pub fn shard(mut self, index: u16, total: u16) -> Self {
        (self.grant.shard_index, self.grant.shard_total) = (index, total);
        self
    }

    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.grant.idempotency_key = key.into();
        self
    }

    pub fn fencing_token(mut self, token: u64) -> Self {
        self.grant.fencing_token = token;
        self
    }

    pub fn parent(mut self, parent: Parent) -> Self {
        self.grant.parent = Some(Box::new(parent));
        self
    }

    /// Makes the run a task's.
    pub fn task(mut self, key: &str) -> Self {
        self.grant.task = Some(key.into());
        self
    }

    /// What an earlier attempt saved.
    pub fn checkpoint(mut self, text: &str) -> Self {
        self.grant.checkpoint = Some(text.into());
        self
    }

    /// Makes the attempt a step's, as [`input`](Self::input) and [`item`](Self::item) also do.
    pub fn step(mut self, name: &str) -> Self {
        self.granted_step().name = name.into();
        self
    }

    /// Adds the output of an earlier step.
    pub fn input(mut self, name: &str, output: impl Serialize) -> Self {
        self.granted_step();
        self.inputs.insert(name.into(), json!(output));
        self
    }

    pub fn item(mut self, index: u16, item: impl Serialize) -> Self {
        let step = self.granted_step();
        (step.item_index, step.item) = (Some(index), Some(json!(item).to_string()));
        self
    }

    /// What to call the handler with.
    pub fn context(&self) -> Context {
        let inputs = self.grant.step.as_ref().map(|_| json!(self.inputs).to_string().into());
        let context = Context::new(Box::new(self.grant.clone()), inputs, Host::Test(self.notes.clone()));
        lock(&self.contexts).push(context.clone());
        context
    }

    /// For code that takes a client. As through the context, every change succeeds and is noted, and no task is found.
    pub fn client(&self) -> Client {
        Client(Admins::Test(self.notes.clone()))
    }

    /// Asks the handlers that have been given a context to stop.
    pub fn stop(&self, reason: Stop) {
        lock(&self.contexts).iter().for_each(|context| context.request_stop(reason, STOP_WITHIN_MS));
    }

    /// The text of each call to the log.
    pub fn log(&self) -> Vec<String> {
        lock(&self.notes.log).clone()
    }

    /// The latest percentage and message.
    pub fn progress(&self) -> Option<(u8, String)> {
        lock(&self.notes.progress).clone()
    }

    /// The latest output, as a later step would read it. Panics if that is not a `T`.
    pub fn output<T: DeserializeOwned>(&self) -> Option<T> {
        match lock(&self.notes.output).clone()? {
            StepOutput::Text(json) => Some(serde_json::from_str(&json).expect("the output is of the wanted type")),
            StepOutput::TooLarge(bytes) => panic!("the output has {bytes} bytes"),
        }
    }

    pub fn saved_checkpoints(&self) -> Vec<String> {
        lock(&self.notes.checkpoints).clone()
    }

    /// Each with its job.
    pub fn scheduled_tasks(&self) -> Vec<(String, NewTask)> {
        lock(&self.notes.scheduled).iter().map(|(job, task)| (job.clone(), NewTask(task.clone()))).collect()
    }

    /// Jobs and keys.
    pub fn cancelled_tasks(&self) -> Vec<(String, String)> {
        lock(&self.notes.cancelled).clone()
    }

    fn granted_step(&mut self) -> &mut GrantedStep {
        let unnamed = || Box::new(GrantedStep { name: "step".into(), inputs: 0, item: None, item_index: None });
        self.grant.step.get_or_insert_with(unnamed)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{Failure, TaskStatus};

    async fn patient(ctx: Context) -> Result<(), Failure> {
        ctx.log_ready().await;
        ctx.log(format!("shard {} of {}, attempt {}", ctx.shard_index(), ctx.shard_total(), ctx.attempt()));
        ctx.progress(40, ctx.params());
        ctx.cancelled().await;
        Err(Failure::later(ctx.stop_within(), format!("{:?}", ctx.stop_reason())))
    }

    #[test]
    fn one_form_of_the_due_time_is_enough() {
        let local = "2026-12-01T02:00:00+08:00".parse().unwrap();
        let ctx = TestAttempt::new("").scheduled_local(local, "Asia/Shanghai").context();
        let (due, day) = (ctx.scheduled_at().unwrap(), |ctx: &Context| ctx.scheduled_local().unwrap().date_naive());
        assert_eq!((due.to_string().as_str(), ctx.tz()), ("2026-11-30T18:00:00Z", Some("Asia/Shanghai")));
        assert_eq!(day(&ctx).to_string(), "2026-12-01");
        assert_eq!(day(&TestAttempt::new("").scheduled_at(due).context()).to_string(), "2026-11-30");
    }

    #[tokio::test]
    async fn a_test_sees_tasks_and_checkpoints() {
        let attempt = TestAttempt::new("").task("order-17").checkpoint("row 4");
        let (ctx, reminder) = (attempt.context(), NewTask::after("order-17", Duration::from_secs(60)).params("17"));
        assert_eq!((ctx.task(), ctx.checkpoint()), (Some("order-17"), Some("row 4")));
        // Spawned, since a handler's future must be `Send`.
        let task = reminder.clone();
        let handler = tokio::spawn(async move {
            ctx.save_checkpoint("row 5").await?;
            ctx.tasks("close").cancel_many(["a"]).await?;
            ctx.tasks("remind").schedule(task).await
        });
        assert_eq!(handler.await.unwrap().unwrap().status, TaskStatus::Pending);
        assert_eq!(attempt.client().tasks("close").cancel("b").await.unwrap().status, TaskStatus::Cancelled);
        assert_eq!(attempt.saved_checkpoints(), ["row 5"]);
        assert_eq!(attempt.scheduled_tasks(), [("remind".into(), reminder)]);
        assert_eq!(attempt.cancelled_tasks(), [("close".into(), "a".into()), ("close".into(), "b".into())]);
    }

    #[tokio::test]
    async fn a_test_sees_the_log_the_progress_and_the_failure_of_a_handler_that_it_stops() {
        let attempt = TestAttempt::new("东区").shard(1, 4).attempt(2);
        let running = tokio::spawn(patient(attempt.context()));
        while attempt.progress().is_none() {
            tokio::task::yield_now().await;
        }
        attempt.stop(Stop::TimedOut);
        let failure = running.await.unwrap().unwrap_err();
        assert_eq!(attempt.log(), ["shard 1 of 4, attempt 2"]);
        assert_eq!(attempt.progress(), Some((40, "东区".into())));
        assert_eq!((failure.message(), failure.retry_after()), ("Some(TimedOut)", Some(Duration::from_secs(5))));
        assert_eq!((failure.gives_up(), Failure::give_up("").gives_up()), (false, true));
    }
}
