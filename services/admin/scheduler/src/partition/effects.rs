//! Does what the engine asks for, once the journal has accepted the decisions behind it.

use bytes::Bytes;
use jetjob_engine::command::{Answer, Command, Envelope};
use jetjob_engine::journal::SnapshotRef;
use jetjob_engine::{Effect, Now, wait_for};
use jetjob_jetstream::{RETRY_PAUSE, subjects, to_json};
use jetjob_messages::Unmet;
use tokio::time::{sleep, timeout};
use tracing::{debug, warn};

use super::leader::{Done, Leader};
use crate::owners::{ANSWER_WITHIN, OwnerRequest};

impl Leader<'_> {
    pub async fn carry_out(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            let (subject, payload) = match effect {
                Effect::Queue { app, directive } => (subjects::trigger(&app), to_json(&directive)),
                Effect::Direct { app, instance, directive } => {
                    (subjects::executor(&app, &instance), to_json(&directive))
                }
                Effect::Note { partition, note } => (subjects::owner(partition), to_json(&OwnerRequest::Note(note))),
                Effect::Reply { to, reply, at } => {
                    self.replies.push((at, to, to_json(&reply)));
                    continue;
                }
                Effect::Answer { to, answer, at } => {
                    self.replies.push((at, to, to_json(&answer)));
                    continue;
                }
                Effect::Event(event) => {
                    self.events.push(event);
                    continue;
                }
                Effect::Measures(measures) => {
                    self.partition.scheduler.metrics.count(&measures);
                    continue;
                }
                Effect::Span(span) => {
                    if let Some(traces) = &self.partition.scheduler.traces {
                        traces.send(span);
                    }
                    continue;
                }
                Effect::Command { partition, command } => {
                    self.post(partition, command);
                    continue;
                }
                Effect::StoreSnapshot { snapshot, bytes } => {
                    self.store_snapshot(snapshot, bytes);
                    continue;
                }
                Effect::LookUp(numbers) => {
                    self.look_up(numbers);
                    continue;
                }
                Effect::SnapshotNamed(snapshot) => {
                    self.retire_snapshot(snapshot);
                    continue;
                }
            };
            self.send(subject, payload).await;
        }
    }

    /// Sends those whose time has come, and returns how long the next must wait.
    pub async fn send_replies(&mut self) -> Option<i64> {
        if self.replies.is_empty() {
            return None;
        }
        let now = self.partition.scheduler.clock.now().wall;
        for (_, to, payload) in Vec::from_iter(self.replies.extract_if(.., |(at, ..)| wait_for(*at, now) == 0)) {
            self.send(to, payload).await;
        }
        self.replies.iter().map(|(at, ..)| wait_for(*at, now)).min()
    }

    async fn send(&mut self, subject: String, payload: Bytes) {
        if let Err(cause) = self.partition.scheduler.data.publish(subject, payload).await {
            debug!("partition {}: a message was not sent: {cause}", self.partition.number);
        }
    }

    pub async fn send_events(&mut self) {
        for event in std::mem::take(&mut self.events) {
            let subject = subjects::event(&event.job, event.status);
            let _ = self.partition.scheduler.data.publish(subject, to_json(&[event])).await;
        }
    }

    fn post(&mut self, partition: u16, command: Command) {
        let (store, format) = (self.partition.scheduler.data.clone(), self.owner.engine.state().format);
        self.background.spawn(async move {
            let envelope = Envelope { format, command, reply_to: None };
            // An owner that reads one of these twice acts on it once.
            while store.store_once(&subjects::command(partition), to_json(&envelope), ANSWER_WITHIN).await.is_err() {
                // The engine repeats a barrier itself.
                if matches!(envelope.command, Command::Barrier { .. }) {
                    return Done::Nothing;
                }
                sleep(RETRY_PAUSE).await;
            }
            Done::Stored(partition, envelope.command)
        });
    }

    fn look_up(&mut self, numbers: Vec<u64>) {
        let (history, partition) = (self.partition.history.clone(), self.partition.number);
        self.background.spawn(async move {
            loop {
                if let Some(runs) = history.unsettled_runs(partition, numbers.clone()).await {
                    return Done::LookedUp(runs);
                }
                sleep(10 * RETRY_PAUSE).await;
            }
        });
    }

    /// The engine asks again, so a question that gets no answer is dropped.
    pub fn ask_about_needs(&mut self, now: Now) {
        for (partition, mut needs) in self.owner.engine.poll_needs(now) {
            let (scheduler, history) = (self.partition.scheduler.clone(), self.partition.history.clone());
            let ask = async move |needs: &Vec<_>| match scheduler
                .owners
                .ask(partition, &OwnerRequest::Needs(needs.clone()))
                .await
            {
                Some(Answer::Needs(answers)) => Some(answers),
                _ => None,
            };
            let asked = async move {
                let mut answers = ask(&needs).await?;
                for (need, answer) in needs.iter_mut().zip(&answers) {
                    if let Some(Unmet::Unknown(due)) = answer {
                        need.evidence = history.tick_evidence(need.job.clone(), *due).await.map(Box::new);
                    }
                }
                if needs.iter().any(|need| need.evidence.is_some()) {
                    answers = ask(&needs).await?;
                }
                Some(Done::Needs(needs, answers))
            };
            self.background
                .spawn(async { timeout(ANSWER_WITHIN, asked).await.ok().flatten().unwrap_or(Done::Nothing) });
        }
    }

    fn store_snapshot(&mut self, snapshot: SnapshotRef, bytes: Vec<u8>) {
        let (store, number) = (self.partition.scheduler.bulk.clone(), self.partition.number);
        self.background.spawn(async move {
            let outcome = store.save_snapshot(snapshot.name(number), &bytes).await;
            let outcome = outcome.inspect_err(|cause| warn!("partition {number}: a snapshot was not stored: {cause}"));
            Done::Snapshot(outcome.ok().map(|()| snapshot))
        });
    }

    /// One that cannot be deleted now is found by housekeeping.
    fn retire_snapshot(&mut self, newest: SnapshotRef) {
        let (store, number) = (self.partition.scheduler.bulk.clone(), self.partition.number);
        if let Some(older) = self.snapshot.replace(newest) {
            self.background.spawn(async move {
                let _ = store.delete_snapshot(older.name(number)).await;
                Done::Nothing
            });
        }
    }

    pub fn take_done(&mut self, done: Done) {
        match done {
            Done::Stored(partition, command) => {
                self.owner.engine.handle_stored(partition, &command, self.partition.scheduler.clock.now())
            }
            Done::Snapshot(snapshot) => self.owner.handle_snapshot_stored(snapshot),
            Done::LookedUp(runs) => self.owner.engine.handle_looked_up(&runs, self.partition.scheduler.clock.now()),
            Done::Needs(needs, answers) => {
                self.owner.engine.handle_needs(&needs, &answers, self.partition.scheduler.clock.now());
            }
            Done::Nothing => {}
        }
    }
}
