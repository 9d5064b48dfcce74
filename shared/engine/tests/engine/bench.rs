//! One partition, with a journal that accepts everything and executors that do as the test says.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_api::{ByHand, Run, Status};
use jetjob_engine::command::{Answer, Command, Envelope};
use jetjob_engine::fact::{Fact, InboxPosition};
use jetjob_engine::journal::{Entry, SnapshotRef};
use jetjob_engine::presence::Presence;
use jetjob_engine::trace::{Sampler, Span, Tracer};
use jetjob_engine::{CLAIM_AHEAD_MS, Claim, Config, Edit, Effect, Now, Owner, Recovery, state};
use jetjob_format::{STORAGE, Stored};
use jetjob_job::{Job, RuleKind, Rules};
use jetjob_messages::Code;
use jetjob_protocol::wire::{AttemptId, Callback, Directive, Grant, Heartbeat, Outcome, Report, StartRequest, Wait};
use jetjob_protocol::{JobKey, Timestamp};
use serde_json::Value;
use uuid::Uuid;

pub const CONFIG: Config = Config {
    partition: 0,
    partitions: 1,
    level: STORAGE,
    zone: jetjob_schedule::Tz::UTC,
    seed: 1,
    least_tail_bytes: 20_000,
    tracer: None,
};

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

pub fn key() -> JobKey {
    JobKey::new("app", "job").unwrap()
}

pub fn code(run: &Run) -> Option<Code> {
    run.reason.as_ref().map(|reason| reason.code)
}

pub fn refusal(answer: Answer) -> Option<Code> {
    if let Answer::Refused(reason) = answer { Some(reason.code) } else { None }
}

fn report(attempt: AttemptId, nonce: u64, outcome: Outcome, message: String) -> Report {
    let (after_ms, output, output_bytes) = (Some(7000), None, None);
    Report { attempt, nonce, outcome, message, after_ms, shard_ignored: false, output, output_bytes }
}

pub struct Held {
    pub executor: String,
    nonce: u64,
    pub grant: Grant,
    /// Of a step.
    pub inputs: Value,
}

pub struct Bench {
    pub origin: Timestamp,
    pub now: Now,
    pub owner: Owner,
    pub journal: Vec<Vec<u8>>,
    pub snapshots: Vec<(SnapshotRef, Vec<u8>)>,
    /// Each is heard from for as long as it is in here.
    pub executors: BTreeMap<String, Heartbeat>,
    /// How executors end whatever is offered, at once. With `None` they wait for the test.
    pub outcome: Option<Outcome>,
    pub cancelled: Vec<AttemptId>,
    pub spans: Vec<Span>,
    /// When each grant was decided, and when it is to be sent.
    pub granted_for: Vec<(Timestamp, Timestamp)>,
    /// Executors say that they keep a grant until its time.
    pub waits: bool,
    pub told_to_wait: Vec<Wait>,
    rules: Rules,
    claim: Claim,
    presence: Presence,
    offers: BTreeMap<AttemptId, Option<String>>,
    grants: Vec<(Grant, Value)>,
    answer: Option<Answer>,
    /// Serves for revisions, nonces, IDs and the inbox's sequences.
    counter: u64,
}

fn recover(
    config: Config,
    journal: &mut Vec<Vec<u8>>,
    snapshots: &[(SnapshotRef, Vec<u8>)],
    claim: &Claim,
    now: Now,
) -> Owner {
    let last = journal.iter().rev().find_map(|bytes| Entry::decode(bytes).ok());
    let last = (journal.len() as u64, last.as_ref());
    let (mut recovery, append) = Recovery::begin(config, &"admin".into(), claim.epoch + 1, claim, last, now).unwrap();
    journal.push(append.bytes);
    if let Some((_, bytes)) = snapshots.iter().find(|(snapshot, _)| Some(*snapshot) == recovery.snapshot()) {
        recovery.load_snapshot(bytes).unwrap();
    }
    journal.iter().for_each(|bytes| _ = recovery.replay(bytes).unwrap());
    let mut owner = recovery.finish(journal.len() as u64, now);
    owner.engine.begin_firing();
    owner
}

impl Bench {
    /// With the executor `a`, which succeeds at once.
    pub fn new() -> Self {
        Self::starting("2027-01-01T00:00:00Z")
    }

    /// With the executor `a`, which waits for the test.
    pub fn manual() -> Self {
        Self { outcome: None, ..Self::new() }
    }

    pub fn starting(origin: &str) -> Self {
        Self::at_level(STORAGE, origin)
    }

    pub fn at_level(level: u32, origin: &str) -> Self {
        let (now, mut journal) = (Now { wall: time(origin), mono: 0 }, Vec::new());
        let mut bench = Self {
            origin: now.wall,
            now,
            owner: recover(Config { level, ..CONFIG }, &mut journal, &[], &Claim::default(), now),
            journal,
            snapshots: Vec::new(),
            executors: BTreeMap::new(),
            outcome: Some(Outcome::Succeeded),
            cancelled: Vec::new(),
            spans: Vec::new(),
            granted_for: Vec::new(),
            waits: false,
            told_to_wait: Vec::new(),
            rules: Rules::default(),
            claim: Claim::default(),
            presence: Presence::default(),
            offers: BTreeMap::new(),
            grants: Vec::new(),
            answer: None,
            counter: 0,
        };
        bench.join(&["a"]);
        bench
    }

    fn next(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    fn position(&mut self) -> InboxPosition {
        InboxPosition { incarnation: 1, sequence: self.next() }
    }

    pub fn join(&mut self, names: &[&str]) {
        for name in names {
            let (handlers, slots) = (vec!["work".into()], 10_000);
            let (name, free, steps) = ((*name).into(), slots, true);
            let beat = Heartbeat { name, handlers, slots, free, steps, ..Heartbeat::default() };
            self.executors.insert(beat.name.to_string(), beat);
        }
        self.step();
    }

    /// The job is `app/job` and its handler `work`, unless it says otherwise.
    pub fn save(&mut self, mut job: Value) {
        for (field, default) in [("app", "app"), ("name", "job"), ("handler", "work")] {
            job.as_object_mut().unwrap().entry(field).or_insert(default.into());
        }
        let job = Job::from_value(&job).unwrap();
        let edit = Edit {
            key: job.key().unwrap(),
            job: Some(Arc::new(job)),
            revision: self.next(),
            at: self.now.wall,
            is_finished: false,
        };
        self.owner.engine.handle_edit(edit, self.now);
        self.write();
    }

    /// Null deletes it.
    pub fn set_rule(&mut self, kind: RuleKind, name: &str, rule: Value) {
        let rule = (!rule.is_null()).then(|| kind.read(&rule).unwrap());
        self.rules.set(kind, name, rule.as_ref(), self.now.wall).unwrap();
        self.step();
    }

    pub fn advance(&mut self, millis: i64) {
        let end = self.now.mono + millis;
        while self.now.mono < end {
            let step = self.owner.engine.wake_in_ms(self.now).unwrap_or(1000).clamp(1, 1000).min(end - self.now.mono);
            self.now = Now { wall: self.now.wall + step, mono: self.now.mono + step };
            self.step();
        }
    }

    /// There is no owner for this long, and then a new one.
    pub fn outage(&mut self, millis: i64) {
        self.now = Now { wall: self.now.wall + millis, mono: self.now.mono + millis };
        self.take_over(self.owner.engine.config().tracer);
    }

    /// Under a new owner, which traces every run.
    pub fn traced(mut self) -> Self {
        self.take_over(Some(Tracer { cluster: Uuid::max(), sampler: Sampler { share: 1.0, follows_parent: true } }));
        self
    }

    fn take_over(&mut self, tracer: Option<Tracer>) {
        let config = Config { level: self.owner.engine.state().format, tracer, ..CONFIG };
        self.owner = recover(config, &mut self.journal, &self.snapshots, &self.claim, self.now);
        self.step();
    }

    /// Goes from tick to tick, with nothing in between.
    pub fn advance_to(&mut self, end: &str) {
        while self.now.wall < time(end) {
            let job = self.owner.engine.state().jobs.values().filter_map(|job| self.owner.engine.state().next_due(job));
            let step = job.chain([time(end)]).min().unwrap() - self.now.wall;
            self.now = Now { wall: self.now.wall + step.max(1), mono: self.now.mono + step.max(1) };
            self.step();
        }
    }

    pub fn raise_level(&mut self) {
        self.owner.engine.handle_level(STORAGE, self.now);
        self.write();
    }

    pub fn set_clock(&mut self, wall: Timestamp) {
        self.now.wall = wall;
        self.step();
    }

    fn step(&mut self) {
        let now = self.now;
        for (name, beat) in &self.executors {
            self.presence.handle_heartbeat("app", name, beat.clone(), now.wall, now.mono);
        }
        self.presence.handle_echo(now.mono, now.wall);
        self.claim.through = now.wall + CLAIM_AHEAD_MS;
        self.owner.engine.handle_claimed(self.claim.through);
        self.owner.engine.handle_roster(Arc::new(self.presence.roster().unwrap()), now);
        self.owner.engine.handle_rules(Arc::new(self.rules.clone()), now);
        for (name, (calendar, at)) in &self.rules.calendars {
            self.owner.engine.handle_calendar(name, Some(calendar.clone()), *at, now);
        }
        self.owner.engine.poll(now);
        self.owner.poll_reminders(now).into_iter().for_each(|effect| self.perform(effect));
        self.write();
        for (_, needs) in self.owner.engine.poll_needs(now) {
            let at_once = self.owner.engine.answer_needs(&needs, String::new(), now);
            self.write();
            let Some(Answer::Needs(answers)) = at_once.or_else(|| self.answer.take()) else { panic!("no answer") };
            self.owner.engine.handle_needs(&needs, &answers, now);
            self.write();
        }
        while self.owner.engine.wake_in_ms(now) == Some(0) {
            self.owner.engine.poll(now);
            self.write();
        }
        self.work();
    }

    fn work(&mut self) {
        while let Some(outcome) = self.outcome.filter(|_| !self.offers.is_empty()) {
            self.start().iter().for_each(|held| self.report(held, outcome));
        }
    }

    fn write(&mut self) {
        while let Some(append) = self.owner.poll_append(self.now) {
            self.journal.push(append.bytes);
            for effect in self.owner.handle_accepted(self.journal.len() as u64) {
                self.perform(effect);
            }
        }
        (self.claim.epoch, self.claim.written) = (self.owner.engine.epoch(), self.owner.written());
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Queue { directive: Directive::Trigger(trigger), .. } => {
                self.offers.extend(trigger.offers.iter().map(|offer| (offer.attempt, None)));
            }
            Effect::Direct { instance, directive: Directive::Trigger(trigger), .. } => {
                self.offers.extend(trigger.offers.iter().map(|offer| (offer.attempt, Some(instance.to_string()))));
            }
            Effect::Direct { directive: Directive::Cancel(cancels), .. } => {
                self.cancelled.extend(cancels.iter().map(|cancel| cancel.attempt));
            }
            Effect::Reply { reply, at, .. } => {
                self.granted_for.extend(reply.granted.iter().map(|_| (self.now.wall, at)));
                self.told_to_wait.extend(reply.wait);
                for grant in reply.granted {
                    let inputs = grant.step.as_ref().map(|step| reply.inputs[step.inputs].parse().unwrap());
                    self.grants.push((grant, inputs.unwrap_or_default()));
                }
            }
            Effect::Span(span) => self.spans.push(*span),
            Effect::Answer { answer, .. } => self.answer = Some(answer),
            Effect::Command { partition, command } => {
                self.owner.engine.handle_stored(partition, &command, self.now);
                let position = self.position();
                self.owner.engine.handle_command(Envelope { format: 1, command, reply_to: None }, position, self.now);
            }
            Effect::Note { note, .. } => self.owner.engine.handle_note(note, self.now),
            Effect::StoreSnapshot { snapshot, bytes } => {
                self.snapshots.push((snapshot, bytes));
                self.owner.handle_snapshot_stored(Some(snapshot));
            }
            Effect::LookUp(numbers) => {
                let runs = self.fold().0.into_values().filter(|run| numbers.contains(&run.number));
                self.owner.engine.handle_looked_up(&Vec::from_iter(runs), self.now);
            }
            _ => {}
        }
    }

    pub fn lose_offers(&mut self) {
        self.offers.clear();
    }

    /// Executors ask for all that they were offered. The first of them takes what is in the queue.
    pub fn start(&mut self) -> Vec<Held> {
        let mut held = Vec::new();
        for (attempt, target) in std::mem::take(&mut self.offers) {
            let is_meant = |name: &&String| target.as_ref().is_none_or(|target| target == *name);
            if let Some(executor) = self.executors.keys().find(is_meant).cloned() {
                held.extend(self.ask(&executor, attempt));
            }
        }
        held
    }

    /// The executor `a` starts all that is on offer with one request, and reports it in one message.
    pub fn finish_all_together(&mut self) {
        let (start, nonce) = (Vec::from_iter(std::mem::take(&mut self.offers).into_keys()), self.next());
        let report = |attempt: &AttemptId| report(*attempt, nonce, Outcome::Succeeded, "done".into());
        let (callback, position) =
            (Callback { executor: "a".into(), results: start.iter().map(report).collect() }, self.position());
        let request =
            StartRequest { executor: "a".into(), name: "a".into(), nonce, free: 1, start, ..Default::default() };
        assert!(self.owner.engine.handle_start("app", request, String::new(), self.now));
        self.write();
        self.owner.engine.handle_callback("app", &callback, position, self.now);
        self.write();
    }

    pub fn start_one(&mut self) -> Held {
        let mut held = self.start();
        assert_eq!(held.len(), 1, "one attempt starts");
        held.remove(0)
    }

    pub fn ask(&mut self, executor: &str, attempt: AttemptId) -> Option<Held> {
        let (name, nonce) = (executor.into(), self.next());
        let request = StartRequest {
            executor: executor.into(),
            name,
            nonce,
            free: 1,
            start: vec![attempt],
            hand_back: vec![],
            waits: self.waits,
        };
        assert!(self.owner.engine.handle_start("app", request, String::new(), self.now));
        self.write();
        self.grants.pop().map(|(grant, inputs)| Held { executor: executor.into(), nonce, grant, inputs })
    }

    pub fn report(&mut self, held: &Held, outcome: Outcome) {
        self.send(held, report(held.grant.attempt, held.nonce, outcome, format!("from {}", held.executor)));
    }

    /// It succeeds, with this text as its output.
    pub fn give(&mut self, held: &Held, output: &str) {
        let report = report(held.grant.attempt, held.nonce, Outcome::Succeeded, String::new());
        self.send(held, Report { output: Some(output.into()), ..report });
    }

    fn send(&mut self, held: &Held, report: Report) {
        let (callback, position) =
            (Callback { executor: held.executor.as_str().into(), results: vec![report] }, self.position());
        self.owner.engine.handle_callback("app", &callback, position, self.now);
        self.write();
    }

    pub fn command(&mut self, command: Command) -> Answer {
        let position = self.position();
        self.owner.engine.handle_command(
            Envelope { format: 1, command, reply_to: Some(String::new()) },
            position,
            self.now,
        );
        self.write();
        self.work();
        self.answer.take().expect("the command is answered")
    }

    pub fn run_by_hand(&mut self, scheduled_at: Option<Timestamp>, by_hand: ByHand) -> Answer {
        let id = Uuid::from_u64_pair(1, self.next());
        self.command(Command::Run {
            id,
            job: key(),
            scheduled_at,
            by_hand,
            answer_by: Timestamp::MAX,
            evidence: None,
            traceparent: None,
        })
    }

    pub fn run_now(&mut self) {
        assert_eq!(self.run_by_hand(None, ByHand::default()), Answer::Done);
    }

    /// The journal's runs and skips, by number.
    fn fold(&self) -> (BTreeMap<u64, state::Run>, BTreeMap<u64, Run>) {
        let (mut runs, mut history, mut pieces) = (BTreeMap::new(), BTreeMap::new(), state::Pieces::default());
        for entry in self.journal.iter().filter_map(|bytes| Entry::decode(bytes).ok()) {
            for (fact, at) in entry.timed_facts() {
                match fact {
                    Fact::Created(created) => _ = runs.insert(created.run, state::Run::new(created, at)),
                    Fact::Skipped(skip) => _ = history.insert(skip.number, skip.view()),
                    Fact::Piece { offset, text } => pieces.add(*offset, text),
                    Fact::Acted { act, reopened: Some(_) } => _ = runs.insert(act.run, pieces.take().unwrap()),
                    _ => {}
                }
                fact.change_runs(at, |number, change| change(runs.get_mut(&number).unwrap()));
            }
        }
        (runs, history)
    }

    /// As the journal has it.
    pub fn last_run(&self) -> state::Run {
        self.fold().0.pop_last().unwrap().1
    }

    /// Runs and skips as the journal has them, oldest first.
    pub fn history(&self) -> Vec<Run> {
        let (runs, mut history) = self.fold();
        history.extend(runs.into_iter().map(|(number, run)| (number, run.view())));
        history.into_values().collect()
    }

    pub fn runs(&self) -> Vec<Run> {
        self.history().into_iter().filter(|run| run.status != Status::Skipped).collect()
    }

    pub fn statuses(&self) -> Vec<Status> {
        self.history().iter().map(|run| run.status).collect()
    }

    /// The due time of each run, in seconds from the origin.
    pub fn ticks(&self) -> Vec<i64> {
        self.runs().iter().filter_map(|run| Some((run.scheduled_at? - self.origin) / 1000)).collect()
    }

    /// Each skip's reason, first and last second, and count.
    pub fn skips(&self) -> Vec<(Code, i64, i64, u64)> {
        let second = |time: Timestamp| (time - self.origin) / 1000;
        let skip = |run: &Run| {
            run.skipped.map(|ticks| (code(run).unwrap(), second(ticks.from), second(ticks.through), ticks.count))
        };
        self.history().iter().filter_map(skip).collect()
    }

    /// The executors of all attempts, whose names are single letters.
    pub fn places(&self) -> String {
        self.runs().iter().flat_map(|run| &run.attempts).map(|attempt| attempt.executor.as_str()).collect()
    }
}
