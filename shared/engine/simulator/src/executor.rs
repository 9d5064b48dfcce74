//! An executor's machine: the real core, a data directory, and handlers that only take time.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use jetjob_protocol::SmolStr;
use jetjob_protocol::limits::LOG_BYTES;
use jetjob_protocol::wire::{AttemptId, Grant};
use jetjob_sdk::core::{Config, Core, Ending, Output, Predecessor, SavedResult, StepOutput, Stop};

use crate::address::{Address, instance_of};
use crate::dice::Dice;
use crate::env::Env;
use crate::event::{Beat, Event, ExecutorInput as Input, Request};
use crate::plan::{HANDLERS, Plan};
use crate::rules::{self, CANARY, LABELS};

fn partition_of(subject: &str) -> u16 {
    subject.rsplit('.').next().and_then(|last| last.parse().ok()).expect("the subject ends in a partition")
}

/// Mostly a list, whose elements tell which attempt made it.
fn draw_output(token: u64, env: &mut Env) -> Option<StepOutput> {
    let list = Vec::from_iter((0..env.dice.pick(&[0, 1, 2, 4])).map(|index| format!("{token}-{index}")));
    match env.dice.maybe(if env.is_stormy() { 0.1 } else { 0.0 }, |dice| dice.below(4)) {
        None => Some(StepOutput::Text(format!("{list:?}"))),
        Some(0) => Some(StepOutput::Text(token.to_string())),
        Some(1) => Some(StepOutput::Text("[no".into())),
        Some(2) => Some(StepOutput::TooLarge(1 << 20)),
        Some(_) => None,
    }
}

struct Process {
    address: Address,
    core: Core,
    is_connected: bool,
    wake_at: Option<i64>,
    /// Handlers that run, each with its fencing token and why it was asked to stop.
    handlers: BTreeMap<AttemptId, (u64, Option<Stop>)>,
}

pub struct Executor {
    machine: usize,
    pub config: Config,
    /// Each instance's files, oldest instance first. The last is the running one's.
    disk: Vec<(SmolStr, BTreeMap<u64, Vec<SavedResult>>)>,
    process: Option<Process>,
}

impl Executor {
    pub fn draw(index: usize, plan: &Plan, dice: &mut Dice) -> Self {
        // Each app's first executor has every handler, so that all work can be done in the end.
        let offered = HANDLERS.into_iter().filter(|_| index < plan.apps.len() || dice.chance(0.8));
        let handlers: BTreeSet<SmolStr> = offered.map(SmolStr::from).collect();
        let has_any = plan.jobs_with_rules > 0.0;
        let (labels, is_first) = ([LABELS[2], LABELS[0], LABELS[1], CANARY, ""], index < plan.apps.len());
        let labels = rules::labels(if !has_any {
            ""
        } else if is_first {
            labels[0]
        } else {
            dice.pick(&labels)
        });
        let config = Config {
            app: plan.apps[index % plan.apps.len()].clone(),
            instance: SmolStr::default(),
            name: format!("worker-{}", if dice.chance(0.1) { 0 } else { index }).into(),
            handlers,
            slots: dice.pick(&[1, 2, 4, 16, 64]),
            log_limit: LOG_BYTES,
            reserved: !is_first && !labels.is_empty() && dice.chance(0.3),
            reads_secrets: false,
            waits: false,
            labels,
        };
        Self { machine: plan.admins + index, config, disk: Vec::new(), process: None }
    }

    pub fn boot(&mut self, env: &mut Env) {
        let address = env.address(self.machine);
        if !self.disk.is_empty() && env.dice.chance(0.3) {
            env.note("fault", "data directory lost", self.machine);
            self.disk.clear();
        }
        let predecessor = |(instance, files): &(SmolStr, BTreeMap<u64, Vec<SavedResult>>)| Predecessor {
            instance: instance.clone(),
            results: files.values().flatten().cloned().collect(),
        };
        let predecessors: Vec<_> = self.disk.iter().rev().map(predecessor).collect();
        self.config.instance = instance_of(address);
        self.disk.push((self.config.instance.clone(), BTreeMap::new()));
        env.checker.executor_started(address, &self.config, &predecessors);
        let core = Core::new(self.config.clone(), predecessors, env.now);
        self.process = Some(Process { address, core, is_connected: false, wake_at: None, handlers: BTreeMap::new() });
        self.handle(Input::Reconnect, env);
    }

    pub fn handle(&mut self, input: Input, env: &mut Env) {
        let Some(mut process) = self.process.take() else { return };
        let (core, now) = (&mut process.core, env.now);
        match input {
            Input::Wake if process.wake_at.is_none_or(|at| at > now) => {}
            Input::Wake => process.wake_at = None,
            Input::Disconnected => {
                core.handle_disconnected();
                process.is_connected = false;
                process.remind(100, Input::Reconnect, env);
            }
            Input::Reconnect if process.is_connected => {}
            Input::Reconnect if !env.is_linked(self.machine) => process.remind(500, Input::Reconnect, env),
            Input::Reconnect => {
                core.handle_connected(now);
                process.is_connected = true;
            }
            Input::Ack(ticket) => core.handle_ack(ticket, 1, now),
            Input::Pulled(trigger) => core.handle_pulled(Some(trigger)).expect("owners name the app's own subjects"),
            Input::PullExpired(ticket) => core.handle_pull_ended(ticket, true, now),
            Input::Directive(directive) => {
                core.handle_directive(directive, now).expect("owners name the app's own subjects");
            }
            Input::Reply(ticket, reply) => core.handle_start_reply(ticket, reply, now),
            Input::HandlerReturns(attempt, ending) => process.end_handler(attempt, ending, env),
            Input::Shutdown { grace_ms } => core.handle_shutdown(grace_ms, now),
        }
        while env.is_alive(process.address)
            && let Some(output) = process.core.poll_output(now)
        {
            self.perform(&mut process, output, env);
        }
        if process.core.has_stopped() {
            let down_ms = env.dice.scale(50, 15_000);
            env.halt(self.machine, down_ms);
        }
        if let Some(at) = process.core.next_wake().filter(|at| process.wake_at.is_none_or(|set| *at < set)) {
            process.wake_at = Some(at);
            process.remind(at - now, Input::Wake, env);
        }
        self.process = Some(process);
    }

    fn perform(&mut self, process: &mut Process, output: Output, env: &mut Env) {
        let (from, app) = (process.address, self.config.app.clone());
        let files = &mut self.disk.last_mut().expect("a process has a directory").1;
        match output {
            Output::Pull { expires_ms, ticket } => {
                env.publish(from, Request::Pull { app, expires_ms, reply_to: (from, ticket) });
            }
            Output::Start { subject, request, ticket } => {
                let partition = partition_of(&subject);
                env.publish(from, Request::Start { partition, app, request, reply_to: (from, ticket) });
            }
            Output::Heartbeat { heartbeat, ticket, .. } => {
                let beat =
                    Beat::Executor { app, instance: self.config.instance.clone(), heartbeat: Rc::new(heartbeat) };
                env.publish(from, Request::Heartbeat { from, beat, ticket: Some(ticket) });
            }
            Output::Callback { subject, id, callback, ticket } => {
                let partition = partition_of(&subject);
                env.publish(from, Request::Callback { partition, app, id, callback, reply_to: (from, ticket) });
            }
            Output::Log { ticket, .. } => env.tell_executor(from, Input::Ack(ticket)),
            Output::Run(grant, _) if env.survives_step(from) => process.start_handler(&grant, env),
            Output::Stop { attempt, reason, by } => process.stop_handler(attempt, reason, by, env),
            Output::Abort(attempt) => process.end_handler(attempt, Ending::Dropped, env),
            Output::Save { file, results } if env.survives_step(from) => drop(files.insert(file, results)),
            Output::Forget { file } if env.survives_step(from) => drop(files.remove(&file)),
            Output::ForgetPredecessors if env.survives_step(from) => drop(self.disk.drain(..self.disk.len() - 1)),
            Output::Run(..) | Output::Save { .. } | Output::Forget { .. } | Output::ForgetPredecessors => {}
        }
    }
}

impl Process {
    fn remind(&self, after_ms: i64, input: Input, env: &mut Env) {
        env.schedule(env.now + after_ms, Event::Executor(self.address, input));
    }

    fn start_handler(&mut self, grant: &Grant, env: &mut Env) {
        env.trace(format_args!("handler starts: {} of {} on {:?}", grant.attempt, grant.job, self.address));
        env.checker.handler_started(self.address, grant, self.core.inputs(grant.attempt).as_deref());
        if let Some(output) = grant.step.as_ref().and_then(|_| draw_output(grant.fencing_token, env)) {
            env.checker.handler_gave(grant.attempt, output.clone());
            self.core.handle_step_output(grant.attempt, output);
        }
        self.handlers.insert(grant.attempt, (grant.fencing_token, None));
        let message = grant.fencing_token.to_string();
        if !env.is_stormy() {
            return self.remind(1, Input::HandlerReturns(grant.attempt, Ending::Succeeded(message)), env);
        }
        let ending = match env.dice.maybe(env.plan.handlers_fail, |dice| dice.below(8)) {
            None => Ending::Succeeded(message),
            Some(0) => Ending::GaveUp(message),
            Some(1) => Ending::Later { after_ms: env.dice.between(0, 3000), message },
            Some(_) => Ending::Failed(message),
        };
        let takes_ms = if env.dice.chance(env.plan.handlers_slow) {
            env.dice.between(2000, 30_000).min(env.plan.calm_at + 2000 - env.now)
        } else {
            env.dice.scale(1, 1000)
        };
        self.remind(takes_ms, Input::HandlerReturns(grant.attempt, ending), env);
    }

    fn stop_handler(&mut self, attempt: AttemptId, reason: Stop, by: i64, env: &mut Env) {
        let Some((token, stop @ None)) = self.handlers.get_mut(&attempt) else { return };
        *stop = Some(reason);
        let ending = Ending::Failed(token.to_string());
        if env.dice.chance(0.3) {
            env.note("handler", "ignored a request to stop", attempt);
        } else {
            let after_ms = env.dice.scale(1, (by - env.now).max(1));
            self.remind(after_ms, Input::HandlerReturns(attempt, ending), env);
        }
    }

    fn end_handler(&mut self, attempt: AttemptId, ending: Ending, env: &mut Env) {
        if let Some((_, stop)) = self.handlers.remove(&attempt) {
            env.trace(format_args!("handler ends: {attempt}: {ending:?}, asked to stop: {stop:?}"));
            env.checker.handler_ended(attempt, &ending, stop);
            self.core.handle_ended(attempt, ending, false, env.now);
        }
    }
}
