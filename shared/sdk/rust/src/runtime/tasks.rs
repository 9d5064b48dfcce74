//! Handlers as tasks on the application's runtime.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jetjob_protocol::SmolStr;
use jetjob_protocol::limits::CONCURRENCY;
use jetjob_protocol::wire::{AttemptId, Grant};
use rustc_hash::FxHashMap;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

use crate::context::Host;
use crate::core::{Ending, Moment};
use crate::handler::{self, Handler};
use crate::shared::Shared;
use crate::{CancellationToken, Context, Stop};

type Ended = (AttemptId, Ending);

pub(super) struct Tasks {
    application: Handle,
    handlers: HashMap<SmolStr, Handler>,
    shared: Arc<Shared>,
    running: FxHashMap<AttemptId, (Context, JoinHandle<()>)>,
    /// Holds at most one message for each slot.
    endings: (UnboundedSender<Ended>, UnboundedReceiver<Ended>),
    ended: Vec<Ended>,
    /// The last moment that handlers were to wait for, and what tells them that it has come.
    gate: Option<(Moment, CancellationToken)>,
}

/// Tells of the end of a task however it ends, and only after the handler's future is gone.
struct EndNotice {
    attempt: AttemptId,
    ending: Ending,
    endings: UnboundedSender<Ended>,
}

impl Drop for EndNotice {
    fn drop(&mut self) {
        _ = self.endings.send((self.attempt, std::mem::replace(&mut self.ending, Ending::Dropped)));
    }
}

impl Tasks {
    pub fn new(application: Handle, handlers: HashMap<SmolStr, Handler>, shared: Arc<Shared>) -> Self {
        Self {
            application,
            handlers,
            shared,
            running: FxHashMap::default(),
            endings: unbounded_channel(),
            ended: Vec::new(),
            gate: None,
        }
    }

    pub fn start(&mut self, grant: Box<Grant>, moment: Option<Moment>) {
        let (attempt, handler) = (grant.attempt, self.handlers[&grant.handler].clone());
        let inputs = grant.step.as_ref().and_then(|_| self.shared.core().inputs(attempt));
        let context = Context::new(grant, inputs, Host::Executor(self.shared.clone()));
        let notice = EndNotice { attempt, ending: Ending::Dropped, endings: self.endings.0.clone() };
        let gate = moment.map(|moment| self.gate_for(moment));
        let task = self.application.spawn(work(notice, handler, context.clone(), gate));
        self.running.insert(attempt, (context, task));
    }

    /// The timer is the driver's, since the application's runtime may have none.
    fn gate_for(&mut self, moment: Moment) -> CancellationToken {
        self.gate.take_if(|(known, _)| *known != moment);
        let begin = || {
            let (gate, wall) = (CancellationToken::new(), UNIX_EPOCH + Duration::from_millis(moment.wall.0 as u64));
            let by_own_clock = Instant::now() + wall.duration_since(SystemTime::now()).unwrap_or_default();
            // The core's times are rounded down.
            let at = by_own_clock.clamp(self.shared.instant(moment.earliest), self.shared.instant(moment.latest + 1));
            let opened = gate.clone().drop_guard();
            tokio::spawn(async move {
                sleep_until(at).await;
                drop(opened);
            });
            (moment, gate)
        };
        self.gate.get_or_insert_with(begin).1.clone()
    }

    pub fn stop(&self, attempt: AttemptId, reason: Stop, by: i64) {
        if let Some((context, _)) = self.running.get(&attempt) {
            context.request_stop(reason, by);
        }
    }

    pub fn abort(&self, attempt: AttemptId) {
        if let Some((_, task)) = self.running.get(&attempt) {
            task.abort();
        }
    }

    /// Completes when a handler has ended. Safe to cancel.
    pub async fn wait(&mut self) {
        self.endings.1.recv_many(&mut self.ended, CONCURRENCY).await;
    }

    /// The handlers that have ended, each with whether it ignored its shard.
    pub fn take_ended(&mut self) -> impl Iterator<Item = (AttemptId, Ending, bool)> {
        self.ended.extend(std::iter::from_fn(|| self.endings.1.try_recv().ok()));
        self.ended.drain(..).map(|(attempt, ending)| {
            let shard_ignored = self.running.remove(&attempt).is_some_and(|(context, _)| context.shard_ignored());
            (attempt, ending, shard_ignored)
        })
    }
}

async fn work(mut notice: EndNotice, handler: Handler, context: Context, gate: Option<CancellationToken>) {
    if let Some(gate) = gate {
        gate.cancelled().await;
    }
    let ending = handler::call(handler, context).await;
    notice.ending = ending;
    drop(notice);
}
