mod chaos;
mod logs;
mod placement;
mod results;
mod starting;
mod steps;
mod stopping;

use std::ops::Range;

use jetjob_protocol::subjects;
use jetjob_protocol::wire::{Cancel, Directive, Grant, Offer, Outcome, Report, StartReply, StartRequest, Trigger};

use super::*;

/// A core with a clock, and a record of its outputs.
struct Bench {
    core: Core,
    now: i64,
    seen: Vec<Output>,
    stores_heartbeats: bool,
}

/// Removes the outputs that match a pattern from the record, and returns an expression of each.
macro_rules! take {
    ($bench:expr, $variant:ident $fields:tt => $value:expr) => {{
        $bench.poll();
        let taken = $bench.seen.extract_if(.., |output| matches!(output, Output::$variant { .. }));
        taken.map(|output| if let Output::$variant $fields = output { $value } else { unreachable!() }).collect::<Vec<_>>()
    }};
}
use take;

fn config(slots: usize) -> Config {
    let handlers = ["work".into()].into();
    Config {
        app: "billing".into(),
        instance: "i1".into(),
        name: "one".into(),
        handlers,
        slots,
        log_limit: 1 << 30,
        labels: Default::default(),
        reserved: false,
        reads_secrets: false,
        waits: true,
    }
}

/// Runs from 1,000,000 on are in partition 1.
fn id(run: u64) -> AttemptId {
    AttemptId { partition: (run / 1_000_000) as u16, run, shard: 0, serial: 1 }
}

fn ids(runs: Range<u64>) -> Vec<AttemptId> {
    runs.map(id).collect()
}

fn trigger(runs: Range<u64>) -> Trigger {
    let partition = id(runs.start).partition;
    Trigger {
        start: subjects::start("billing", partition).into(),
        callback: subjects::callback("billing", partition).into(),
        offers: runs.map(|run| Offer { attempt: id(run), handler: "work".into(), rank: 0 }).collect(),
    }
}

fn grant(attempt: AttemptId) -> Grant {
    Grant {
        attempt,
        number: 1,
        run_id: uuid::Uuid::from_u128(attempt.run.into()),
        job: "billing/send".parse().unwrap(),
        handler: "work".into(),
        script: None,
        task: None,
        checkpoint: None,
        secrets: Vec::new(),
        traceparent: None,
        params: String::new(),
        scheduled_at: None,
        scheduled_local: None,
        tz: None,
        shard_index: 0,
        shard_total: 1,
        idempotency_key: "key".into(),
        fencing_token: 1,
        timeout_ms: None,
        lease_ms: None,
        parent: None,
        step: None,
    }
}

fn granting(attempts: &[AttemptId]) -> StartReply {
    StartReply {
        granted: attempts.iter().copied().map(grant).collect(),
        refused: Vec::new(),
        inputs: vec!["{}".into()],
        wait: None,
    }
}

impl Bench {
    fn new(slots: usize) -> Self {
        Self::with(config(slots), Vec::new())
    }

    fn with(config: Config, predecessors: Vec<Predecessor>) -> Self {
        let mut core = Core::new(config, predecessors, 0);
        core.handle_connected(0);
        Self { core, now: 0, seen: Vec::new(), stores_heartbeats: true }
    }

    fn poll(&mut self) {
        while let Some(output) = self.core.poll_output(self.now) {
            if let (Output::Heartbeat { ticket, .. }, true) = (&output, self.stores_heartbeats) {
                self.core.handle_ack(*ticket, 1, self.now);
            }
            self.seen.push(output);
        }
    }

    /// Polls only when the core asks for it, so every test also checks `next_wake`.
    fn pass(&mut self, millis: i64) {
        let end = self.now + millis;
        self.poll();
        while let Some(wake) = self.core.next_wake().filter(|wake| *wake <= end) {
            assert!(wake > self.now, "asked at {} to be woken at {wake}", self.now);
            self.now = wake;
            self.poll();
        }
        self.now = end;
    }

    fn pull(&mut self, runs: Range<u64>) {
        self.core.handle_pulled(Some(trigger(runs))).unwrap();
    }

    fn direct(&mut self, directive: Directive) {
        self.core.handle_directive(directive, self.now).unwrap();
    }

    fn cancel(&mut self, run: u64) {
        self.direct(Directive::Cancel(vec![Cancel { attempt: id(run), timed_out: false }]));
    }

    fn requests(&mut self) -> Vec<(StartRequest, Ticket)> {
        take!(self, Start { request, ticket, .. } => (request, ticket))
    }

    fn request(&mut self) -> (StartRequest, Ticket) {
        let [request] = self.requests().try_into().unwrap();
        request
    }

    fn reply(&mut self, ticket: Ticket, reply: StartReply) {
        self.core.handle_start_reply(ticket, reply, self.now);
    }

    fn started(&mut self) -> Vec<AttemptId> {
        take!(self, Run(grant, _) => grant.attempt)
    }

    fn start_with(&mut self, runs: Range<u64>, change: impl Fn(&mut Grant)) {
        self.pull(runs.clone());
        let mut requests = self.requests();
        while !requests.is_empty() {
            let (request, ticket) = requests.remove(0);
            let mut reply = granting(&request.start);
            reply.granted.iter_mut().for_each(&change);
            self.reply(ticket, reply);
            requests.extend(self.requests());
        }
        assert_eq!(self.started(), ids(runs));
    }

    fn start(&mut self, runs: Range<u64>) {
        self.start_with(runs, |_| {});
    }

    fn end(&mut self, run: u64, ending: Ending) {
        self.core.handle_ended(id(run), ending, false, self.now);
    }

    fn succeed(&mut self, runs: Range<u64>) {
        runs.for_each(|run| self.end(run, Ending::Succeeded(String::new())));
    }

    fn ack(&mut self, ticket: Ticket) {
        self.core.handle_ack(ticket, 1, self.now);
    }

    /// Stores callbacks until no more come.
    fn reports(&mut self) -> Vec<Report> {
        let mut reports = Vec::new();
        loop {
            let mut sent = take!(self, Callback { callback, ticket, .. } => (callback, ticket));
            sent.dedup_by_key(|(_, ticket)| ticket.number);
            if sent.is_empty() {
                return reports;
            }
            for (callback, ticket) in sent {
                reports.extend(callback.results);
                self.ack(ticket);
            }
        }
    }

    fn outcomes(&mut self) -> Vec<(u64, Outcome)> {
        self.reports().iter().map(|report| (report.attempt.run, report.outcome)).collect()
    }

    fn heartbeats(&mut self) -> Vec<Heartbeat> {
        take!(self, Heartbeat { heartbeat, .. } => heartbeat)
    }

    fn next_heartbeat(&mut self) -> Heartbeat {
        self.pass(2000);
        self.heartbeats().pop().unwrap()
    }

    fn stops(&mut self) -> Vec<(u64, Stop)> {
        take!(self, Stop { attempt, reason, .. } => (attempt.run, reason))
    }
}
