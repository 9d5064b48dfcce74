//! The owner's loop: feeds it edits and its inbox, takes its appends and performs its effects.

use std::rc::Rc;
use std::sync::Arc;

use jetjob_engine::command::Command;
use jetjob_engine::fact::InboxPosition;
use jetjob_engine::journal::{Entry, Position};
use jetjob_engine::ownership::End;
use jetjob_engine::permit::Note;
use jetjob_engine::state::Run;
use jetjob_engine::{Append, Edit, Effect, Now, Owner, wait_for};
use jetjob_format::Stored;
use jetjob_protocol::SmolStr;
use jetjob_protocol::wire::{Directive, StartRequest};

use super::common::{Common, Line};
use crate::address::process_of;
use crate::check;
use crate::env::Env;
use crate::event::{Call, Ends, ExecutorInput, Reply, Request};
use crate::options::Sabotage;
use crate::store::Mail;

/// What the owner wants from the ownership machine.
pub enum Next {
    Append(Position, Append),
    Leave(End),
}

pub struct Serving {
    pub owner: Owner,
    pub next: Option<Next>,
    pub line: Line,
    /// Those that the journal has made way for, until it is their time.
    pub effects: Vec<Effect>,
    /// It takes no more input, and hands over once it is settled.
    is_leaving: bool,
    successor: Option<SmolStr>,
    read: Ends,
    delivered: Ends,
    /// Where the streams ended when it took over.
    backlog: Option<Ends>,
    fired: usize,
    wake_at: i64,
    is_compared: bool,
    /// What the index has found, and when the owner gets it.
    looked_up: Option<(i64, Vec<Run>)>,
}

impl Serving {
    pub fn new(mut owner: Owner, line: Line, now: Now, env: &mut Env) -> Self {
        owner.engine.sabotage = match env.options.sabotage {
            Some(Sabotage::GrantCheck) => Some(jetjob_engine::Sabotage::GrantCheck),
            Some(Sabotage::ResultDedup) => Some(jetjob_engine::Sabotage::ResultDedup),
            Some(Sabotage::Fence) | None => None,
        };
        env.machines[line.admin.machine].serves |= u32::from(env.is_alive(line.admin)) << line.partition;
        line.call(Call::ReadEnds, env);
        owner.engine.handle_rules(env.store.rules.last().cloned().unwrap_or_default(), now);
        owner
            .engine
            .handle_direct_apps(Arc::new(env.plan.apps.iter().filter(|_| env.plan.has_priorities).cloned().collect()));
        let (edits, inbox) = (owner.engine.state().jobs_read as usize, owner.engine.inbox_read().sequence as usize);
        Self {
            owner,
            next: None,
            line,
            effects: Vec::new(),
            is_leaving: false,
            successor: None,
            read: Ends { edits, pauses: 0, rules: 0, inbox },
            delivered: Ends::default(),
            backlog: None,
            fired: 0,
            wake_at: 0,
            is_compared: false,
            looked_up: None,
        }
    }

    pub fn handle_delivered(&mut self, ends: Ends) {
        let Ends { edits, pauses, rules, inbox } = self.delivered;
        self.delivered = Ends {
            edits: edits.max(ends.edits),
            pauses: pauses.max(ends.pauses),
            rules: rules.max(ends.rules),
            inbox: inbox.max(ends.inbox),
        };
    }

    pub fn handle_hand_over(&mut self, to: SmolStr) {
        if !self.is_leaving && self.owner.engine.is_firing() {
            (self.is_leaving, self.successor) = (true, Some(to));
        }
    }

    pub fn handle_start(&mut self, app: &str, request: StartRequest, reply_to: usize, now: Now) {
        if !self.is_leaving && !self.owner.engine.is_congested() {
            let is_well_formed = self.owner.engine.handle_start(app, request, reply_to.to_string(), now);
            assert!(is_well_formed, "an owner turned down a start request of the executor's core");
        }
    }

    pub fn handle_note(&mut self, note: Note, now: Now) {
        if !self.is_leaving && !self.owner.engine.is_congested() {
            self.owner.engine.handle_note(note, now);
        }
    }

    pub fn handle_answer(&mut self, call: Rc<Call>, reply: Option<Reply>, now: Now, env: &mut Env) {
        match (&*call, reply) {
            (Call::ReadEnds, Some(Reply::Ends(ends))) => {
                self.backlog = Some(ends);
                self.handle_delivered(ends);
            }
            (Call::PutSnapshot(snapshot, _), reply) => self.owner.handle_snapshot_stored(reply.map(|_| *snapshot)),
            (Call::Command { to, command }, Some(_)) => self.owner.engine.handle_stored(*to, command, now),
            (Call::ReadEnds | Call::Command { command: Command::Children { .. }, .. }, None) => {
                self.line.call(call, env)
            }
            _ => {}
        }
    }

    fn carry_out(&mut self, common: &Common, now: Now, env: &mut Env) {
        let Line { admin, partition, .. } = self.line;
        for effect in std::mem::take(&mut self.effects) {
            match effect {
                Effect::Reply { at, .. } | Effect::Answer { at, .. } if wait_for(at, now.wall) > 0 => {
                    self.wake_in(wait_for(at, now.wall), common, env);
                    self.effects.push(effect);
                }
                Effect::Queue { app, directive: Directive::Trigger(trigger) } => {
                    env.publish(admin, Request::Queue { app, trigger });
                }
                Effect::Queue { directive, .. } => unreachable!("{directive:?} is not for the queue"),
                Effect::Direct { instance, directive, .. } => {
                    env.publish(admin, Request::ToExecutor(process_of(&instance), ExecutorInput::Directive(directive)));
                }
                Effect::Reply { to, reply, .. } => {
                    env.checker.grants_sent(&reply.granted, now.wall);
                    let (to, ticket) = env.store.reply_subjects[to.parse::<usize>().expect("it is as it was given")];
                    env.publish(admin, Request::ToExecutor(to, ExecutorInput::Reply(ticket, reply)));
                }
                Effect::Answer { to, answer, .. } => {
                    env.trace(format_args!("answer to {to}: {answer:?}"));
                    env.checker.command_answered(to.parse().expect("it is as it was given"), &answer);
                }
                Effect::Command { partition: to, command } => self.line.call(Call::Command { to, command }, env),
                Effect::Note { partition, note } => env.publish(admin, Request::Note(partition, note)),
                Effect::Event(_) | Effect::Measures(_) | Effect::Span(_) => {}
                Effect::LookUp(numbers) => {
                    let takes_ms = if env.is_stormy() { env.dice.scale(1, 2000) } else { 1 };
                    self.looked_up = Some((env.now + takes_ms, env.checker.look_up(partition, &numbers)));
                    common.wake_in(takes_ms, partition, env);
                }
                Effect::StoreSnapshot { snapshot, bytes } => {
                    env.checker.snapshot_taken(partition, snapshot.position(), &bytes);
                    self.line.call(Call::PutSnapshot(snapshot, bytes.into()), env);
                }
                Effect::SnapshotNamed(snapshot) => self.line.call(Call::DeleteSnapshotsBefore(snapshot), env),
            }
        }
    }

    /// Does all that can be done now.
    pub fn pump(&mut self, common: &mut Common, env: &mut Env) {
        let now = common.now(env);
        env.checker.owner_read_clock(self.line.partition, now.wall);
        self.is_leaving |= common.is_leaving;
        self.carry_out(common, now, env);
        if self.is_leaving && self.owner.is_settled() && self.effects.is_empty() {
            self.next = Some(Next::Leave(self.successor.take().map_or(End::Stopped, End::HandedOver)));
            return;
        } else if !self.is_leaving {
            if let Some((_, runs)) = self.looked_up.take_if(|(at, _)| *at <= env.now) {
                self.owner.engine.handle_looked_up(&runs, now);
            }
            self.feed(common, now, env);
            if self.owner.engine.wake_in_ms(now) == Some(0) {
                self.owner.engine.poll(now);
            }
            self.effects.extend(self.owner.poll_reminders(now));
            self.carry_out(common, now, env);
        }
        if let Some(append) = self.owner.poll_append(now) {
            self.send(append, env);
        } else if self.owner.is_settled() && (!self.is_compared || env.dice.chance(check::COMPARISONS)) {
            self.is_compared = true;
            env.checker.owner_settled(self.line.partition, self.owner.written(), self.owner.engine.state());
        }
        if let Some(wait_ms) = self.owner.engine.wake_in_ms(now).filter(|_| !self.is_leaving) {
            self.wake_in(wait_ms.max(1), common, env);
        }
    }

    /// Each waking asks for the next, so with more than one timer they would multiply.
    fn wake_in(&mut self, wait_ms: i64, common: &Common, env: &mut Env) {
        if !(env.now + 1..=env.now + wait_ms).contains(&self.wake_at) {
            self.wake_at = env.now + wait_ms;
            common.wake_in(wait_ms, self.line.partition, env);
        }
    }

    fn feed(&mut self, common: &Common, now: Now, env: &mut Env) {
        let Some(backlog) = self.backlog else { return };
        let (engine, read, partition) = (&mut self.owner.engine, &mut self.read, self.line.partition);
        while engine.takes_edits_and_inbox(now) {
            if read.edits < self.delivered.edits {
                let (key, job, written_at) = env.store.edits[read.edits].clone();
                read.edits += 1;
                let (revision, at) = (read.edits as u64, common.clock.from_server(written_at));
                if key.partition(env.plan.partitions) == partition {
                    env.checker.edit_handed_over(engine.epoch(), revision, at.min(now.wall));
                    engine.handle_edit(Edit { key, job, revision, at, is_finished: false }, now);
                }
                engine.handle_jobs_read(revision, now);
            } else if read.pauses < self.delivered.pauses {
                let (app, is_paused, written_at) = &env.store.pauses[read.pauses];
                read.pauses += 1;
                // The bucket keeps only the last value.
                if env.store.pauses[read.pauses..self.delivered.pauses].iter().all(|(later, ..)| later != app) {
                    engine.handle_app_paused(app, *is_paused, common.clock.from_server(*written_at), now);
                }
            } else if read.rules < self.delivered.rules {
                read.rules = self.delivered.rules;
                let rules = &env.store.rules[read.rules - 1];
                engine.handle_rules(rules.clone(), now);
                for (name, (calendar, written_at)) in &rules.calendars {
                    engine.handle_calendar(name, Some(calendar.clone()), common.clock.from_server(*written_at), now);
                }
            } else if read.inbox < self.delivered.inbox {
                let shelf = env.store.shelf(partition);
                read.inbox += 1;
                let position = InboxPosition { incarnation: 1, sequence: read.inbox as u64 };
                match &shelf.inbox[read.inbox - 1] {
                    _ if read.inbox <= shelf.inbox_trimmed => engine.handle_inbox_skipped(position),
                    Mail::Callback(app, callback) => engine.handle_callback(app, callback, position, now),
                    Mail::Command(envelope) => engine.handle_command(envelope.clone(), position, now),
                }
            } else {
                break;
            }
        }
        if read.edits >= backlog.edits
            && read.pauses >= backlog.pauses
            && read.rules >= backlog.rules
            && read.inbox >= backlog.inbox
        {
            engine.begin_firing();
        }
        // A new owner is given all of them again.
        if engine.is_firing() && engine.takes_edits_and_inbox(now) {
            let fired = &env.store.shelf(partition).fired;
            engine.handle_fired(fired[std::mem::replace(&mut self.fired, fired.len())..].to_vec(), now);
        }
    }

    /// Size can split an append after any fact, and its owner can die before writing the rest.
    fn send(&mut self, append: Append, env: &mut Env) {
        if env.is_stormy() && env.dice.chance(env.plan.weather.tearing) {
            let mut entry = Entry::decode(&append.bytes).expect("an owner writes only entries");
            if entry.facts.len() > 1 {
                entry.facts.truncate(1 + env.dice.below(entry.facts.len() - 1));
                let bytes = serde_json::to_vec(&entry).expect("an entry is plain data");
                self.line.call(Call::Append(Append { bytes, ..append }), env);
                return env.crash(self.line.admin.machine, "crash between two facts");
            }
        }
        self.next = Some(Next::Append(self.owner.next_position(), append));
    }
}
