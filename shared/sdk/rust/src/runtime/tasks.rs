//! Handlers as tasks on the application's runtime.

use std::collections::HashMap;
use std::sync::Arc;

use jetjob_protocol::SmolStr;
use jetjob_protocol::limits::CONCURRENCY;
use jetjob_protocol::wire::{AttemptId, Grant};
use rustc_hash::FxHashMap;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use crate::context::Host;
use crate::core::Ending;
use crate::handler::{self, Handler};
use crate::shared::Shared;
use crate::{Context, Stop};

type Ended = (AttemptId, Ending);

pub(super) struct Tasks {
    application: Handle,
    handlers: HashMap<SmolStr, Handler>,
    shared: Arc<Shared>,
    running: FxHashMap<AttemptId, (Context, JoinHandle<()>)>,
    /// Holds at most one message for each slot.
    endings: (UnboundedSender<Ended>, UnboundedReceiver<Ended>),
    ended: Vec<Ended>,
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
        }
    }

    pub fn start(&mut self, grant: Box<Grant>) {
        let (attempt, handler) = (grant.attempt, self.handlers[&grant.handler].clone());
        let inputs = grant.step.as_ref().and_then(|_| self.shared.core().inputs(attempt));
        let context = Context::new(grant, inputs, Host::Executor(self.shared.clone()));
        let notice = EndNotice { attempt, ending: Ending::Dropped, endings: self.endings.0.clone() };
        let task = self.application.spawn(work(notice, handler, context.clone()));
        self.running.insert(attempt, (context, task));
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

async fn work(mut notice: EndNotice, handler: Handler, context: Context) {
    let ending = handler::call(handler, context).await;
    notice.ending = ending;
    drop(notice);
}
