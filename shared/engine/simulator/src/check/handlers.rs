//! What handlers and executors really did, set against the journal.

use jetjob_api::Status;
use jetjob_engine::fact;
use jetjob_job::OnDisconnect;
use jetjob_messages::Code;
use jetjob_protocol::wire::{AttemptId, Callback, ExecutorState, Grant, GrantedStep, Heartbeat, Outcome};
use jetjob_protocol::{Timestamp, is_default};
use jetjob_sdk::core::{Config, Ending, Predecessor, StepOutput, Stop};
use serde_json::Value;

use super::books::{Checker, ExecutorBook, Handlers, RunBook, ShardBook, StepBook};
use super::rule::{Checked, Rule, require};
use crate::address::{Address, process_of};

impl Handlers {
    pub fn has_started(&self, attempt: AttemptId) -> bool {
        self.started.contains_key(&attempt)
    }

    pub fn asked_to_wait(&self, attempt: AttemptId) -> Option<i64> {
        if let Some((Ending::Later { after_ms, .. }, _)) = self.started.get(&attempt)? { Some(*after_ms) } else { None }
    }

    fn owe(&mut self, attempt: AttemptId, keeper: Option<Address>, now: i64) {
        if self.has_started(attempt) && !self.counted.contains(&attempt) {
            let owed = self.owed.entry(attempt).or_insert((now, keeper));
            owed.1 = owed.1.and(keeper);
        }
    }
}

impl Checker {
    pub fn executor_started(&mut self, process: Address, config: &Config, predecessors: &[Predecessor]) {
        let book = ExecutorBook {
            config: config.clone(),
            is_alive: true,
            is_replaced: false,
            was_paused: false,
            was_told_to_stop: false,
            signs: vec![self.now],
        };
        self.executors.insert(process, book);
        let found = predecessors.iter().flat_map(|predecessor| &predecessor.results);
        // A request that was given up says nothing of an attempt that another request won.
        for saved in found.filter(|saved| saved.report.outcome != Outcome::HandedBack) {
            self.tally.add("handler", "result found on disk");
            self.handlers.owe(saved.report.attempt, Some(process), self.now);
        }
    }

    pub fn process_ended(&mut self, process: Address) {
        self.executors.entry(process).and_modify(|book| book.is_alive = false);
        self.handlers.running.retain(|_, (holder, _)| *holder != process);
        self.handlers.owed.retain(|_, (_, keeper)| *keeper != Some(process));
    }

    pub fn process_paused(&mut self, process: Address) {
        self.executors.entry(process).and_modify(|book| book.was_paused = true);
    }

    /// One that was on its way when a successor named its sender as dead is no sign of life.
    pub fn heartbeat_stored(&mut self, process: Address, heartbeat: &Heartbeat) {
        if let Some(book) = self.executors.get_mut(&process).filter(|book| book.is_alive || !book.is_replaced) {
            book.signs.push(self.now);
        }
        let is_leaving = heartbeat.state == ExecutorState::Stopped || heartbeat.grace_ms.is_some();
        self.executors.entry(process).and_modify(|book| book.was_told_to_stop |= is_leaving);
        for dead in &heartbeat.replaces {
            self.executors.entry(process_of(dead)).and_modify(|book| book.is_replaced = true);
        }
    }

    pub fn callback_stored(&mut self, callback: &Callback) {
        for report in callback.results.iter().filter(|report| report.outcome != Outcome::HandedBack) {
            self.handlers.owe(report.attempt, None, self.now);
        }
    }

    /// `now` is by the owner's clock, which may also have been set back by more than it ever works ahead.
    pub fn grants_sent(&mut self, grants: &[Grant], now: Timestamp) {
        for grant in grants.iter().filter(|grant| grant.parent.is_none()) {
            let is_tick = self
                .runs
                .get(&(grant.attempt.partition, grant.attempt.run))
                .is_some_and(|run| run.created.origin.is_none());
            // A run's number tells when it was made. One from after its due time has met a clock that was set back.
            let is_ahead = |due: &Timestamp| is_tick && grant.attempt.run / 1000 <= due.0 as u64;
            let early_ms = grant.scheduled_at.filter(is_ahead).map_or(0, |due| due - now);
            if (1..=10).contains(&early_ms) && !self.has_lost_history && grant.number == 1 && self.now > self.calm_at {
                self.fail(Rule::GrantIsRight, format!("{} is granted {early_ms} ms before it is due", grant.attempt));
            }
        }
    }

    pub fn handler_started(&mut self, process: Address, grant: &Grant, inputs: Option<&str>) {
        self.tally.add("handler", "started");
        let checked = self.check_start(process, grant).and_then(|()| self.check_inputs(grant, inputs));
        self.judge(checked);
        let job =
            self.runs.get(&(grant.attempt.partition, grant.attempt.run)).map_or(&grant.job, |run| &run.created.job);
        self.handlers.running.insert(grant.attempt, (process, job.clone()));
    }

    pub fn handler_gave(&mut self, attempt: AttemptId, output: StepOutput) {
        self.handlers.outputs.insert(attempt, output);
    }

    pub fn handler_ended(&mut self, attempt: AttemptId, ending: &Ending, stop: Option<Stop>) {
        if stop == Some(Stop::Disconnected) {
            self.tally.add("handler", "stopped as its lease ran out");
        }
        self.handlers.started.insert(attempt, Some((ending.clone(), stop)));
        let keeper = self.handlers.running.remove(&attempt).map(|(process, _)| process);
        self.handlers.owe(attempt, keeper, self.now);
    }

    fn check_start(&mut self, process: Address, grant: &Grant) -> Checked {
        let attempt = grant.attempt;
        let is_first = self.handlers.started.insert(attempt, None).is_none();
        require!(StartsOnce, is_first, "the handler of {attempt} starts a second time");
        let (step, item) = grant.step.as_ref().map(|step| (step.name.clone(), step.item_index)).unzip();
        let place = item.flatten().unwrap_or(grant.shard_index);
        let is_first = self.handlers.tries.insert((grant.run_id, step, place, grant.number));
        require!(StartsOnce, is_first, "{attempt} repeats attempt {} of run {}", grant.number, grant.run_id);
        if self.has_lost_history {
            return Ok(());
        }
        let is_granted = self.attempts.get(&attempt).is_some_and(|book| book.holder == process && !book.is_returned);
        require!(StartsOnce, is_granted, "{attempt} starts on {process:?}, and the journal has no such grant");
        self.check_grant(process, grant)?;
        let id = &self.runs[&(attempt.partition, attempt.run)].created.job;
        let others = self.handlers.running.iter().filter(|(_, (_, job))| job == id);
        let others: Vec<AttemptId> = others.map(|(other, _)| *other).collect();
        others.into_iter().try_for_each(|other| self.check_overlap(attempt, other))
    }

    fn check_inputs(&self, grant: &Grant, inputs: Option<&str>) -> Checked {
        let Some(book) = self.attempts.get(&grant.attempt).filter(|_| !self.has_lost_history) else { return Ok(()) };
        let read = |text: &str| serde_json::from_str::<Value>(text).unwrap_or_else(|_| text.into());
        let given =
            inputs.map(|inputs| (read(inputs), grant.step.as_ref().and_then(|it| it.item.as_deref()).map(read)));
        require!(GrantIsRight, given == book.inputs, "{} gets {given:?}, and not {:?}", grant.attempt, book.inputs);
        Ok(())
    }

    fn check_grant(&self, process: Address, grant: &Grant) -> Checked {
        let (attempt, book) = (grant.attempt, &self.attempts[&grant.attempt]);
        let run = &self.runs[&(attempt.partition, attempt.run)];
        let by_hand = run.created.origin.as_ref().and_then(|origin| origin.by_hand.clone()).unwrap_or_default();
        let chain = run.created.origin.as_ref().and_then(|origin| origin.parent.as_ref()?.chain.as_ref());
        let path = chain.map(|chain| format!("/{}", chain.path)).unwrap_or_default();
        let (settings, step) = (book.settings(), run.step_at(attempt.shard));
        let ShardBook { round, index, .. } = run.shards[usize::from(attempt.shard)];
        let item_index = step.and_then(|step| step.graph.for_each.as_ref()).map(|_| index);
        let (piece, (shard_index, shard_total)) = match step {
            // It may have become a workflow since.
            None => {
                (attempt.shard.to_string(), (attempt.shard, run.shards.iter().filter(|it| it.step.is_none()).count()))
            }
            Some(step) => {
                let again = if round == 0 { String::new() } else { format!(".{}", round + 1) };
                let share = if item_index.is_some() { (0, 1) } else { (index, step.rounds[round].len()) };
                (format!("{}{again}/{index}", step.name), share)
            }
        };
        let key = match run.created.due {
            Some(due) if !by_hand.force => format!("{}/{due}/{piece}{path}", run.created.job),
            _ => format!("{}/{piece}", self.original(run).created.id),
        };
        let cancels = settings.on_disconnect() == OnDisconnect::Cancel;
        let granted = |(step, given): (&StepBook, &GrantedStep)| GrantedStep {
            name: step.name.clone(),
            item_index,
            ..given.clone()
        };
        let task = run.created.origin.as_ref().and_then(|origin| origin.task.as_ref());
        let wanted = Grant {
            attempt,
            number: book.number as u32,
            run_id: run.created.id,
            job: book.spec.key().expect("it has a name"),
            handler: settings.handler_name(),
            script: settings.script().cloned().map(Box::new),
            params: settings.params(by_hand.params.as_deref()).into(),
            scheduled_at: run.created.due.or(task.map(|task| task.at)),
            // The engine's own tests check these two.
            scheduled_local: grant.scheduled_local.clone(),
            tz: grant.tz.clone(),
            shard_index,
            shard_total: shard_total as u16,
            idempotency_key: key,
            fencing_token: book.token,
            timeout_ms: settings.timeout().map(|timeout| timeout.0),
            lease_ms: cancels.then(|| settings.lost_after().0),
            task: task.map(|task| task.key.as_str().into()),
            checkpoint: None,
            secrets: settings.secrets().into(),
            traceparent: None,
            step: step.zip(grant.step.as_deref()).map(granted).map(Box::new),
            parent: run.created.origin.as_ref().and_then(|origin| origin.parent.as_deref().cloned().map(Box::new)),
        };
        require!(GrantIsRight, *grant == wanted, "a handler gets {grant:?}, and not {wanted:?}");
        let Config { name, app, .. } = &self.executors[&process].config;
        require!(GrantIsRight, settings.app() == app, "{attempt} runs in the app {app}");
        let is_chosen =
            is_default(&by_hand.executor) || *app != book.spec.app || by_hand.executor.as_deref() == Some(name);
        require!(GrantIsRight, is_chosen, "{attempt} runs on {name}, and not on {:?}", by_hand.executor);
        Ok(())
    }

    /// Two handlers of one job are running at once.
    fn check_overlap(&mut self, one: AttemptId, other: AttemptId) -> Checked {
        let is_in_order = self.attempts[&one].token < self.attempts[&other].token;
        let (first, second) = if is_in_order { (one, other) } else { (other, one) };
        let (earlier, later) = (&self.attempts[&first], &self.attempts[&second]);
        let may = if one.run == other.run { one.shard != other.shard } else { later.is_parallel || earlier.is_of_task };
        if may {
            return Ok(());
        }
        require!(NoOverlap, earlier.lost.is_some(), "{second} runs beside {first}, which was not declared lost");
        let is_bound = earlier.settings().on_disconnect() == OnDisconnect::Cancel && earlier.lost != Some(Code::Killed);
        let is_excused = !is_bound || self.executors[&earlier.holder].was_paused;
        require!(LeaseHolds, is_excused, "{second} runs beside {first}, which should have been cancelled");
        self.tally.add("handler", "ran beside a lost attempt");
        Ok(())
    }

    /// The journal records a result, which must be the handler's own, and new.
    pub(super) fn count_result(&mut self, attempt: AttemptId, recorded: &fact::Ending) -> Checked {
        let Some(Some((ending, stop))) = self.handlers.started.get(&attempt) else {
            return Err((Rule::ResultsOnce, format!("{attempt} has a result, and its handler has not ended")));
        };
        let code = recorded.reason.as_ref().map(|reason| reason.code);
        let output = self.read_output(&self.runs[&(attempt.partition, attempt.run)], attempt);
        let is_true = match (ending, stop) {
            (Ending::Succeeded(_), _) => code == output.as_ref().err().copied(),
            (_, Some(Stop::Killed)) => recorded.status == Status::Cancelled,
            (_, Some(Stop::TimedOut)) => recorded.status == Status::TimedOut,
            (_, Some(Stop::Interrupted)) | (Ending::Dropped, None) => code == Some(Code::Interrupted),
            (_, Some(Stop::Disconnected)) => code == Some(Code::Disconnected),
            (Ending::Failed(_), None) => code == Some(Code::HandlerFailed),
            (Ending::GaveUp(_), None) => code == Some(Code::GaveUp),
            (Ending::Later { .. }, None) => code == Some(Code::Deferred),
        };
        // Each handler reports its fencing token.
        let is_own = *ending == Ending::Dropped || recorded.message.parse() == Ok(self.attempts[&attempt].token);
        require!(ResultsOnce, is_true && is_own, "{attempt} has {recorded:?}, and ended as {ending:?} after {stop:?}");
        require!(ResultsOnce, self.handlers.counted.insert(attempt), "the result of {attempt} is counted twice");
        self.handlers.owed.remove(&attempt);
        if recorded.status == Status::Succeeded {
            let first = &mut self.run((attempt.partition, attempt.run))?.shards[usize::from(attempt.shard)].output;
            first.get_or_insert(output.unwrap_or_default());
        }
        Ok(())
    }

    /// What the handler gave, or why that fails its attempt.
    fn read_output(&self, run: &RunBook, attempt: AttemptId) -> Result<Value, Code> {
        let Some((flow, step)) = run.flow.as_ref().zip(run.step_at(attempt.shard)) else { return Ok(Value::Null) };
        let output = match self.handlers.outputs.get(&attempt) {
            None => Value::Null,
            Some(StepOutput::TooLarge(_)) => return Err(Code::OutputTooLarge),
            Some(StepOutput::Text(text)) => serde_json::from_str(text).map_err(|_| Code::OutputNotJson)?,
        };
        let is_list_needed = !run.shards[usize::from(attempt.shard)].is_in_list && flow.is_gone_over(step);
        if is_list_needed && !output.is_array() { Err(Code::OutputNotAList) } else { Ok(output) }
    }

    pub(super) fn require_cause_of_loss(&self, attempt: AttemptId, code: Option<Code>) -> Checked {
        let book = &self.attempts[&attempt];
        let executor = &self.executors[&book.holder];
        let has_cause = match code {
            Some(Code::Killed) => self.was_killed_by_force(attempt),
            Some(Code::ExecutorReplaced) => !executor.is_alive,
            Some(Code::Interrupted) => executor.was_told_to_stop,
            Some(Code::ExecutorDropped) => !self.handlers.running.contains_key(&attempt),
            Some(Code::ExecutorSilent) => {
                let ends = executor.signs.iter().skip(1).chain([&self.now]);
                let mut silences = executor.signs.iter().zip(ends).filter(|(_, end)| **end > book.granted_at);
                silences.any(|(start, end)| end - start >= book.settings().lost_after().0)
            }
            _ => false,
        };
        let signs = &executor.signs;
        require!(LostForCause, has_cause, "{attempt} is lost as {code:?}, and its executor was heard at {signs:?}");
        Ok(())
    }
}
