//! What the NATS server does with each request.

use std::rc::Rc;

use jetjob_engine::Append;
use jetjob_engine::command::Envelope;
use jetjob_engine::journal::{Entry, SnapshotRef};
use jetjob_engine::ownership::Message;
use jetjob_format::Stored;
use jetjob_protocol::SmolStr;
use jetjob_sdk::core::Ticket;

use crate::address::Address;
use crate::env::Env;
use crate::event::{AdminInput, Beat, Call, Ends, Event, ExecutorInput, Reply, Request};
use crate::options::Sabotage;
use crate::store::Mail;

impl Env {
    pub fn serve(&mut self, request: Request) {
        match request {
            Request::Call { partition, call, caller, sent_at } => {
                let is_void = self.store.shelf(partition).lost_at >= Some(sent_at);
                let reply = (!is_void).then(|| self.carry_out(partition, &call));
                if let Some(caller) = caller {
                    self.answer(caller, partition, call, reply);
                }
            }
            Request::Start { partition, app, request, reply_to } => {
                self.store.reply_subjects.push(reply_to);
                let reply_to = self.store.reply_subjects.len() - 1;
                for to in self.owners_of(partition) {
                    self.carry(to.machine, request.clone(), |request| {
                        Event::Admin(to, AdminInput::Start { partition, app: app.clone(), request, reply_to })
                    });
                }
            }
            Request::Callback { partition, app, id, callback, reply_to: (to, ticket) } => {
                if self.store.message_ids.insert(id) {
                    self.checker.callback_stored(&callback);
                    self.post(partition, Mail::Callback(app, callback));
                }
                self.tell_executor(to, ExecutorInput::Ack(ticket));
            }
            Request::Heartbeat { from, beat, ticket } => self.store_beat(from, beat, ticket),
            Request::Queue { app, trigger } => {
                self.store.queues.entry(app.clone()).or_default().triggers.push_back(trigger);
                self.deliver_triggers(&app);
            }
            Request::Pull { app, expires_ms, reply_to } => {
                self.store.queues.entry(app.clone()).or_default().pulls.push_back(reply_to);
                self.deliver_triggers(&app);
                self.schedule(self.now + expires_ms, Event::Server(Request::PullExpires { app, reply_to }));
            }
            Request::PullExpires { app, reply_to } => {
                let pulls = &mut self.store.queues.entry(app).or_default().pulls;
                let waiting = pulls.iter().position(|pull| *pull == reply_to);
                if let Some((to, ticket)) = waiting.and_then(|index| pulls.remove(index)) {
                    self.tell_executor(to, ExecutorInput::PullExpired(ticket));
                }
            }
            Request::ToExecutor(to, input) => self.tell_executor(to, input),
            Request::Note(partition, note) => {
                for owner in self.owners_of(partition) {
                    self.carry(owner.machine, note.clone(), |note| {
                        Event::Admin(owner, AdminInput::Note(partition, note))
                    });
                }
            }
            Request::AskForPartition { partition, to } => {
                for owner in self.owners_of(partition) {
                    self.carry(owner.machine, to.clone(), |to| {
                        Event::Admin(owner, AdminInput::HandOver { partition, to })
                    });
                }
            }
            Request::Released { partition, to } => {
                for machine in 0..self.plan.admins {
                    let address = self.address(machine);
                    self.carry(machine, to.clone(), |to| Event::Admin(address, AdminInput::Released { partition, to }));
                }
            }
        }
    }

    fn carry_out(&mut self, partition: u16, call: &Call) -> Reply {
        let (edits, pauses, rules) = (self.store.edits.len(), self.store.pauses.len(), self.store.rules.len());
        let shelf = self.store.shelf(partition);
        let name = |snapshot: &SnapshotRef| (snapshot.epoch, snapshot.sequence);
        match call {
            Call::ReadClaim => Reply::Claim(shelf.revision, shelf.claim.clone()),
            Call::SwapClaim { revision, .. } if *revision != shelf.revision => Reply::Refused,
            Call::SwapClaim { revision, claim } => {
                (shelf.revision, shelf.claim) = (revision + 1, claim.clone());
                Reply::Stored(shelf.revision)
            }
            Call::Append(append) => self.append(partition, append),
            Call::ReadLast => Reply::Messages(Vec::from_iter(shelf.journal.back().map(|last| last.message.clone()))),
            Call::ReadSnapshot(snapshot) => {
                let found = shelf.snapshots.get(&name(snapshot)).cloned();
                Reply::Messages(Vec::from_iter(found.map(|bytes| Message { sequence: snapshot.sequence, bytes })))
            }
            Call::ReadJournal { after } => {
                let messages = shelf.journal.iter().map(|journalled| &journalled.message);
                Reply::Messages(messages.filter(|message| message.sequence > *after).cloned().collect())
            }
            Call::ReadEnds => Reply::Ends(Ends { edits, pauses, rules, inbox: shelf.inbox.len() }),
            Call::PutSnapshot(snapshot, bytes) => {
                shelf.snapshots.insert(name(snapshot), bytes.clone());
                Reply::Stored(0)
            }
            Call::DeleteSnapshotsBefore(snapshot) => {
                shelf.snapshots.retain(|other, _| *other >= name(snapshot));
                Reply::Stored(0)
            }
            Call::Command { to, command } => {
                self.post(*to, Mail::Command(Envelope { format: 1, command: command.clone(), reply_to: None }));
                Reply::Stored(0)
            }
        }
    }

    fn append(&mut self, partition: u16, append: &Append) -> Reply {
        let is_fenced = self.options.sabotage != Some(Sabotage::Fence);
        if is_fenced && append.expected != self.store.shelf(partition).last_sequence() {
            return Reply::Refused;
        }
        if self.options.trace {
            self.trace(format_args!("journal {partition}: {}", String::from_utf8_lossy(&append.bytes)));
        }
        let entry = Rc::new(Entry::decode(&append.bytes).expect("an owner writes only entries"));
        self.checker.entry_accepted(partition, &entry, &append.bytes);
        Reply::Stored(self.store.add_to_journal(partition, &append.bytes, Some(entry)))
    }

    /// With a deposed owner that has yet to notice, there are two.
    fn owners_of(&self, partition: u16) -> Vec<Address> {
        let serves = |machine: &usize| self.machines[*machine].serves & (1 << partition) != 0;
        (0..self.plan.admins).filter(serves).map(|machine| self.address(machine)).collect()
    }

    pub fn post(&mut self, partition: u16, mail: Mail) {
        let inbox = &mut self.store.shelf(partition).inbox;
        inbox.push(mail);
        let ends = Ends { inbox: inbox.len(), ..Ends::default() };
        self.announce(partition, ends);
    }

    /// An ordered consumer can be slow, but loses nothing.
    pub fn announce(&mut self, partition: u16, ends: Ends) {
        for to in self.owners_of(partition) {
            let at = self.arrival(to.machine);
            self.schedule(at, Event::Admin(to, AdminInput::Delivered { partition, ends }));
        }
    }

    fn store_beat(&mut self, from: Address, beat: Beat, ticket: Option<Ticket>) {
        if let Beat::Executor { heartbeat, .. } = &beat {
            self.checker.heartbeat_stored(from, heartbeat);
        }
        self.store.beats.push((from, beat, self.server_time()));
        let end = self.store.beats.len();
        // Nothing of one admin's beat matters to another.
        for machine in (0..self.plan.admins).filter(|machine| ticket.is_some() || *machine == from.machine) {
            let at = self.arrival(machine);
            self.schedule(at, Event::Admin(self.address(machine), AdminInput::Beats(end)));
        }
        if let Some(ticket) = ticket {
            self.tell_executor(from, ExecutorInput::Ack(ticket));
        }
    }

    fn deliver_triggers(&mut self, app: &SmolStr) {
        while let Some(queue) = self.store.queues.get_mut(app).filter(|queue| !queue.pulls.is_empty())
            && let Some(trigger) = queue.triggers.pop_front()
            && let Some((to, _)) = queue.pulls.pop_front()
        {
            self.tell_executor(to, ExecutorInput::Pulled(trigger));
        }
    }

    pub fn tell_executor(&mut self, to: Address, input: ExecutorInput) {
        self.carry(to.machine, input, |input| Event::Executor(to, input));
    }
}
