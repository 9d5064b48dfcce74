//! The context that a handler is called with.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jetjob_protocol::SmolStr;
use jetjob_protocol::requests::Ask;
use jetjob_protocol::wire::{AttemptId, Grant};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use crate::core::{STOP_WITHIN_MS, StepOutput};
use crate::notes::{Notes, lock};
use crate::requests::Admins;
use crate::shared::Shared;
use crate::step::{self, StepError};
use crate::{DateTime, FixedOffset, JobKey, LogSource, Parent, RequestError, Script, Stop, Tasks, Timestamp, Uuid};

/// What a handler knows of its attempt, and its way to the log. Cheap to clone.
#[derive(Clone)]
pub struct Context(Arc<Attempt>);

pub(crate) enum Host {
    Executor(Arc<Shared>),
    /// Its clock stands at 0.
    Test(Arc<Notes>),
}

struct Attempt {
    grant: Box<Grant>,
    inputs: Option<Arc<str>>,
    host: Host,
    shard_read: AtomicBool,
    stop: OnceLock<Stop>,
    stop_by: AtomicI64,
    stopping: Notify,
}

impl Context {
    pub fn run_id(&self) -> Uuid {
        self.0.grant.run_id
    }

    pub fn job(&self) -> &JobKey {
        &self.0.grant.job
    }

    /// From 1, for each step, item and shard.
    pub fn attempt(&self) -> u32 {
        self.0.grant.number
    }

    pub fn params(&self) -> &str {
        &self.0.grant.params
    }

    /// The due time. A run by hand may have none, and then neither have its children.
    pub fn scheduled_at(&self) -> Option<Timestamp> {
        self.0.grant.scheduled_at
    }

    /// The due time with the offset of the schedule's zone. Take the day or month that is meant from this.
    pub fn scheduled_local(&self) -> Option<DateTime<FixedOffset>> {
        self.0.grant.scheduled_local.as_ref()?.parse().ok()
    }

    /// The name of the schedule's zone, such as `Asia/Shanghai`.
    pub fn tz(&self) -> Option<&str> {
        self.0.grant.tz.as_deref()
    }

    /// From 0. A run with several shards gets a warning if its handler reads neither this nor the total.
    pub fn shard_index(&self) -> u16 {
        self.mark_shard_read();
        self.0.grant.shard_index
    }

    pub fn shard_total(&self) -> u16 {
        self.mark_shard_read();
        self.0.grant.shard_total
    }

    /// The index and the total, for passing on to a program that may or may not read them.
    #[doc(hidden)]
    pub fn peek_shard(&self) -> (u16, u16) {
        (self.0.grant.shard_index, self.0.grant.shard_total)
    }

    /// Spares the run the warning that its shard was ignored.
    #[doc(hidden)]
    pub fn mark_shard_read(&self) {
        self.0.shard_read.store(true, Ordering::Relaxed);
    }

    /// The same for every attempt and rerun of one tick and shard.
    pub fn idempotency_key(&self) -> &str {
        &self.0.grant.idempotency_key
    }

    /// Higher with every start of this job. Below 2^53.
    pub fn fencing_token(&self) -> u64 {
        self.0.grant.fencing_token
    }

    /// The attempt's span in W3C Trace Context, while the admins have tracing on.
    pub fn traceparent(&self) -> Option<&str> {
        self.0.grant.traceparent.as_deref()
    }

    pub fn executor_name(&self) -> &str {
        match &self.0.host {
            Host::Executor(shared) => &shared.name,
            Host::Test(_) => "test",
        }
    }

    /// The run whose success started this one.
    pub fn parent(&self) -> Option<&Parent> {
        self.0.grant.parent.as_deref()
    }

    /// Present for a handler that is registered under [`Language::handler_name`](crate::Language::handler_name).
    pub fn script(&self) -> Option<&Script> {
        self.0.grant.script.as_deref()
    }

    /// The key of the task that this run is for.
    pub fn task(&self) -> Option<&str> {
        self.0.grant.task.as_deref()
    }

    /// The tasks of a job of the executor's app. `job` is a name without the app.
    pub fn tasks(&self, job: &str) -> Tasks {
        Tasks::new(self.admins(), job)
    }

    /// What an earlier attempt of this shard or item saved last.
    pub fn checkpoint(&self) -> Option<&str> {
        self.0.grant.checkpoint.as_deref()
    }

    /// Keeps up to 16 KiB of text for the next attempt, and returns once that is stored. It also works after the
    /// handler was asked to stop.
    pub async fn save_checkpoint(&self, text: impl Into<String>) -> Result<(), RequestError> {
        self.admins().ask(Ask::Checkpoint { attempt: self.id(), text: text.into() }).await.map(drop)
    }

    /// The step's name, in a workflow.
    pub fn step(&self) -> Option<&str> {
        self.0.grant.step.as_ref().map(|step| step.name.as_str())
    }

    /// The output of one of the step's `after` steps. If that step may give none, ask for an `Option`.
    pub fn input<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<T, StepError> {
        step::read_input(self.inputs_json().ok_or(StepError::NoInputs)?, name)
    }

    /// The outputs of all `after` steps by name, as a struct or a map.
    pub fn inputs<'a, T: Deserialize<'a>>(&'a self) -> Result<T, StepError> {
        step::read("the inputs", self.inputs_json().ok_or(StepError::NoInputs)?)
    }

    /// This attempt's element of the list, under `for_each`.
    pub fn item<'a, T: Deserialize<'a>>(&'a self) -> Result<T, StepError> {
        step::read("the item", self.item_json().ok_or(StepError::NoItem)?)
    }

    /// The item's position from 0, under `for_each`.
    pub fn item_index(&self) -> Option<u16> {
        self.0.grant.step.as_ref()?.item_index
    }

    /// What later steps get if this attempt succeeds. The last call counts. Does nothing outside a step.
    pub fn set_output(&self, value: impl Serialize) -> Result<(), StepError> {
        if self.step().is_some() {
            self.set_unchecked_output(StepOutput::Text(step::to_json(&value)?));
        }
        Ok(())
    }

    #[doc(hidden)]
    pub fn secret_names(&self) -> &[SmolStr] {
        &self.0.grant.secrets
    }

    /// For passing on to a program, like the next.
    #[doc(hidden)]
    pub fn inputs_json(&self) -> Option<&str> {
        self.0.inputs.as_deref()
    }

    #[doc(hidden)]
    pub fn item_json(&self) -> Option<&str> {
        self.0.grant.step.as_ref()?.item.as_deref()
    }

    #[doc(hidden)]
    pub fn set_unchecked_output(&self, output: StepOutput) {
        match &self.0.host {
            Host::Executor(shared) => shared.core().handle_step_output(self.id(), output),
            Host::Test(notes) => *lock(&notes.output) = Some(output),
        }
    }

    /// Adds one or more lines to the attempt's log, without waiting. Has no effect once the handler has ended.
    pub fn log(&self, text: impl AsRef<str>) {
        self.log_from(LogSource::Stdout, text);
    }

    pub fn log_from(&self, source: LogSource, text: impl AsRef<str>) {
        let (text, at) = (text.as_ref(), Timestamp::now());
        let shared = match &self.0.host {
            Host::Executor(shared) => shared,
            Host::Test(notes) => return lock(&notes.log).push(text.into()),
        };
        let can_send = shared.core().handle_log(self.id(), source, text, at);
        if can_send {
            shared.wake_driver.notify_one();
        }
    }

    /// Waits while the log is behind, so that a fast printer loses nothing. It does not wait for a
    /// NATS that is away: lines that then find no room are dropped, and the log says so.
    pub async fn log_ready(&self) {
        // Lets a loop that awaits nothing else be dropped.
        tokio::task::coop::consume_budget().await;
        let Host::Executor(shared) = &self.0.host else { return };
        loop {
            let drained = shared.log_drained.notified();
            if !shared.core().log_is_behind(shared.now()) {
                return;
            }
            drained.await;
        }
    }

    /// Shown with the attempt from the next heartbeat on.
    pub fn progress(&self, percent: u8, message: impl Into<String>) {
        let message = message.into();
        match &self.0.host {
            Host::Executor(shared) => shared.core().handle_progress(self.id(), percent, message),
            Host::Test(notes) => *lock(&notes.progress) = Some((percent, message)),
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.stop_reason().is_some()
    }

    /// Completes when the handler is asked to stop.
    pub async fn cancelled(&self) {
        let stopping = self.0.stopping.notified();
        if !self.is_cancelled() {
            stopping.await;
        }
    }

    /// The first reason for which the handler was asked to stop.
    pub fn stop_reason(&self) -> Option<Stop> {
        self.0.stop.get().copied()
    }

    /// The time left in which to end, once cancelled. After [`Stop::Interrupted`] and
    /// [`Stop::Disconnected`], the handler's future is dropped a little later than this.
    pub fn stop_within(&self) -> Duration {
        let now = if let Host::Executor(shared) = &self.0.host { shared.now() } else { 0 };
        let left = self.0.stop_by.load(Ordering::Relaxed) - now;
        Duration::from_millis(left.clamp(0, STOP_WITHIN_MS) as u64)
    }

    pub(crate) fn new(grant: Box<Grant>, inputs: Option<Arc<str>>, host: Host) -> Self {
        Self(Arc::new(Attempt {
            grant,
            inputs,
            host,
            shard_read: AtomicBool::new(false),
            stop: OnceLock::new(),
            stop_by: AtomicI64::new(i64::MAX),
            stopping: Notify::new(),
        }))
    }

    fn admins(&self) -> Admins {
        match &self.0.host {
            Host::Executor(shared) => Admins::Real(shared.requests.clone()),
            Host::Test(notes) => Admins::Test(notes.clone()),
        }
    }

    pub(crate) fn id(&self) -> AttemptId {
        self.0.grant.attempt
    }

    pub(crate) fn shard_ignored(&self) -> bool {
        self.0.grant.shard_total > 1 && !self.0.shard_read.load(Ordering::Relaxed)
    }

    pub(crate) fn request_stop(&self, reason: Stop, by: i64) {
        self.0.stop_by.fetch_min(by, Ordering::Relaxed);
        self.0.stop.get_or_init(|| reason);
        self.0.stopping.notify_waiters();
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("job", self.job())
            .field("run_id", &self.run_id())
            .field("attempt", &self.attempt())
            .finish_non_exhaustive()
    }
}
