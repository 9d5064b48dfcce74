//! The loop between the core and the world.

use std::pin::pin;
use std::sync::Arc;

use async_nats::Message;
use futures_util::FutureExt;
use tracing::info;

use super::saver::{Saver, Step};
use super::tasks::Tasks;
use super::transport::{Input, Transport};
use crate::CancellationToken;
use crate::cluster::ClusterGuard;
use crate::core::{Core, ForeignSubject, Output};
use crate::shared::Shared;

/// The client drops its news of the connection when it has too much, so the loop also looks this often.
const WATCH_LINK_EVERY_MS: i64 = 2000;
/// Messages read before the core gets to answer.
const MESSAGES_PER_TURN: usize = 256;

#[derive(Clone, Default)]
pub(crate) struct Signals {
    pub shutdown: CancellationToken,
    /// Ends the grace period.
    pub hurry: CancellationToken,
}

pub(super) struct Driver<'a> {
    shared: Arc<Shared>,
    transport: Transport,
    guard: ClusterGuard,
    tasks: Tasks,
    saver: &'a Saver,
    inputs: Vec<Input>,
    outputs: Vec<Output>,
}

impl<'a> Driver<'a> {
    pub fn new(shared: Arc<Shared>, transport: Transport, guard: ClusterGuard, tasks: Tasks, saver: &'a Saver) -> Self {
        Self { shared, transport, guard, tasks, saver, inputs: Vec::new(), outputs: Vec::new() }
    }

    pub async fn run(mut self, signals: Signals, grace_ms: i64) {
        let (shared, link) = (self.shared.clone(), self.guard.line().link);
        let (mut shutdown, mut hurry) =
            (pin!(signals.shutdown.cancelled().fuse()), pin!(signals.hurry.cancelled().fuse()));
        let mut timer = pin!(tokio::time::sleep_until(shared.instant(0)));
        while let Some(wake_at) = self.turn() {
            // A timer that is merely early is left alone, which is cheaper than moving it on every turn.
            let wake_at = shared.instant(wake_at);
            if timer.is_elapsed() || wake_at < timer.deadline() {
                timer.as_mut().reset(wake_at);
            }
            tokio::select! {
                message = self.transport.receive() => self.read(message),
                () = self.tasks.wait() => {}
                () = shared.wake_driver.notified() => {}
                () = &mut timer => {}
                () = link.changed() => {}
                () = self.guard.reconnected() => shared.core().handle_connected(shared.now()),
                () = &mut shutdown => {
                    let running = shared.core().running();
                    info!("shutting down: {running} running handlers have {} s to finish", grace_ms / 1000);
                    shared.core().handle_shutdown(grace_ms, shared.now());
                }
                () = &mut hurry => shared.core().handle_shutdown(0, shared.now()),
            }
        }
    }

    fn read(&mut self, first: Message) {
        self.inputs.extend(self.transport.decode(&first));
        for _ in 1..MESSAGES_PER_TURN {
            let Some(message) = self.transport.receive().now_or_never() else { break };
            self.inputs.extend(self.transport.decode(&message));
        }
    }

    /// Gives the core all that has happened and does what it says. Returns when to come back, unless it has stopped.
    fn turn(&mut self) -> Option<i64> {
        let is_verified = self.guard.is_verified();
        let mut core = self.shared.core();
        let now = self.shared.now();
        if !is_verified {
            core.handle_disconnected();
        }
        for (attempt, ending, shard_ignored) in self.tasks.take_ended() {
            core.handle_ended(attempt, ending, shard_ignored, now);
        }
        for input in self.inputs.drain(..) {
            if let Err(cause) = pass_in(&mut core, input, now) {
                self.transport.skip::<()>(cause);
            }
        }
        self.outputs.extend(std::iter::from_fn(|| core.poll_output(now)));
        let wake_at = core.next_wake().unwrap_or(i64::MAX).min(now + WATCH_LINK_EVERY_MS);
        let (has_stopped, log_is_behind) = (core.has_stopped(), core.log_is_behind(now));
        drop(core);

        if !log_is_behind {
            self.shared.log_drained.notify_waiters();
        }
        self.carry_out();
        (!has_stopped).then_some(wake_at)
    }

    fn carry_out(&mut self) {
        let transport = &mut self.transport;
        for output in self.outputs.drain(..) {
            match output {
                Output::Pull { expires_ms, ticket } => transport.pull(expires_ms, ticket),
                Output::Start { subject, request, ticket } => transport.start(&subject, &request, ticket),
                Output::Heartbeat { id, heartbeat, ticket } => transport.heartbeat(id, &heartbeat, ticket),
                Output::Callback { subject, id, callback, ticket } => {
                    transport.callback(&subject, id, &callback, ticket)
                }
                Output::Log { job, id, chunks, ticket } => transport.log(&job, id, &chunks, ticket),
                Output::Run(grant, moment) => self.tasks.start(grant, moment),
                Output::Stop { attempt, reason, by } => self.tasks.stop(attempt, reason, by),
                Output::Abort(attempt) => self.tasks.abort(attempt),
                Output::Save { file, results } => self.saver.queue(Step::Save(file, results)),
                Output::Forget { file } => self.saver.queue(Step::Forget(file)),
                Output::ForgetPredecessors => self.saver.queue(Step::ForgetPredecessors),
            }
        }
    }
}

fn pass_in(core: &mut Core, input: Input, now: i64) -> Result<(), ForeignSubject> {
    match input {
        Input::Pulled(trigger) => core.handle_pulled(trigger)?,
        Input::Directive(directive) => core.handle_directive(directive, now)?,
        Input::PullEnded { ticket, expired } => core.handle_pull_ended(ticket, expired, now),
        Input::StartReply(ticket, reply) => core.handle_start_reply(ticket, reply, now),
        Input::Ack { ticket, sequence } => core.handle_ack(ticket, sequence, now),
    }
    Ok(())
}
