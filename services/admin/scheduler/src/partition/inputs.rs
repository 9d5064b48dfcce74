//! Turns messages into the engine's inputs. A foreign one is counted and skipped.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_nats::Message;
use jetjob_api::Upcoming;
use jetjob_engine::fact::InboxPosition;
use jetjob_engine::{Edit, Now};
use jetjob_jetstream::subjects::app_of;
use jetjob_jetstream::{Item, StoreError, StoredMessage, subjects, to_json};
use jetjob_job::{Alias, StoredJob};
use jetjob_protocol::JobKey;
use jetjob_protocol::limits::LIST_ITEMS;
use jetjob_protocol::wire::StartRequest;

use super::leader::{Confirmation, Leader};
use crate::job_edits::News;
use crate::owners::{Inspection, OwnerRequest};

const MOST_CONFIRMATIONS: usize = 4096;

impl Leader<'_> {
    pub fn take_start(&mut self, message: Message) {
        let (scheduler, app) = (&self.partition.scheduler, app_of(&message.subject));
        let (changes, mono) = (self.owner.engine.changes(), scheduler.clock.now().mono);
        // An executor repeats a request that gets no answer.
        if self.useless_starts.is_spent(app, mono) {
            return;
        }
        self.answer_start(app, &message);
        if self.owner.engine.changes() == changes {
            let heartbeats = &scheduler.heartbeats;
            self.useless_starts.count(&heartbeats.floods, app, || heartbeats.roster().members(app).len(), mono);
        }
    }

    fn answer_start(&mut self, app: &str, message: &Message) {
        let scheduler = &self.partition.scheduler;
        let Some(mut request) = scheduler.data.parse::<StartRequest>(&message.subject, &message.payload) else {
            return;
        };
        // It has restarted, and asks before it has heard of its drain again. Once it hears, it gives these back.
        if scheduler.drains.contains(app, &request.name) {
            request.start.clear();
        }
        // NATS does not check a reply subject against its sender's rights, so it could be the journal's.
        let is_in_inbox = |reply: &&async_nats::Subject| {
            reply.strip_prefix(&subjects::inbox_prefix(app)).is_some_and(|rest| rest.starts_with('.'))
        };
        let reply_to = message.reply.as_ref().filter(is_in_inbox).map(ToString::to_string);
        if reply_to.is_none() && !request.start.is_empty() {
            scheduler.data.count_malformed(&message.subject, "the reply subject is not in the app's inbox");
        } else if !self.owner.engine.handle_start(app, request, reply_to.unwrap_or_default(), scheduler.clock.now()) {
            scheduler.data.count_malformed(&message.subject, "a name or a list is past its limit");
        }
    }

    pub fn take_inbox(&mut self, item: Item) -> Result<(), StoreError> {
        let (scheduler, engine) = (&self.partition.scheduler, &mut self.owner.engine);
        match item {
            Item::Opened(extent) => self.inbox_incarnation = extent.incarnation,
            Item::Restarted => {
                engine.handle_inbox_skipped(InboxPosition { incarnation: self.inbox_incarnation, sequence: 0 })
            }
            Item::CaughtUp(_) if engine.is_firing() => {}
            Item::CaughtUp(_) => {
                engine.begin_firing();
                scheduler.claims.lock()[usize::from(self.partition.number)].is_firing = true;
            }
            Item::Message(message) => {
                let position = InboxPosition { incarnation: self.inbox_incarnation, sequence: message.sequence };
                let subject = &message.subject;
                let (app, now) = (app_of(subject), scheduler.clock.now());
                if subject.starts_with("jetjob.command.") {
                    match scheduler.data.decode(&message)? {
                        Some(envelope) => engine.handle_command(envelope, position, now),
                        None => engine.handle_inbox_skipped(position),
                    }
                    return Ok(());
                }
                let (changes, heartbeats) = (engine.changes(), &scheduler.heartbeats);
                match scheduler.data.parse(subject, &message.payload) {
                    Some(callback) => engine.handle_callback(app, &callback, position, now),
                    None => engine.handle_unreadable_callback(app, &message.payload, position, now),
                }
                if engine.changes() == changes {
                    self.useless_results.count(
                        &heartbeats.floods,
                        app,
                        || heartbeats.roster().members(app).len(),
                        now.mono,
                    );
                }
            }
        }
        Ok(())
    }

    pub fn take_news(&mut self, news: News) -> Result<(), StoreError> {
        let now = self.partition.scheduler.clock.now();
        match news {
            News::Edit(key, message) => {
                self.take_edit(key, &message, now)?;
                self.jobs_given = message.sequence;
            }
            News::Through(revision) => {
                self.jobs_given = revision;
                self.owner.engine.handle_jobs_read(revision, now);
            }
            News::MovedBack(last) => {
                (self.jobs_given, self.jobs_needed) = (0, last);
                self.owner.engine.handle_jobs_moved_back(last, now);
            }
        }
        self.confirm();
        Ok(())
    }

    fn take_edit(&mut self, key: JobKey, message: &StoredMessage, now: Now) -> Result<(), StoreError> {
        let (scheduler, engine) = (&self.partition.scheduler, &mut self.owner.engine);
        let (revision, at) = (message.sequence, scheduler.clock.time_of(message.stored_at));
        let mut edit = Edit { key, job: None, revision, at, is_finished: false };
        if Alias::read(&message.payload).is_some() {
            return Ok(());
        } else if !message.payload.is_empty() {
            let Some(stored) = scheduler.data.decode::<StoredJob>(message)? else { return Ok(()) };
            if !stored.belongs_under(&edit.key) {
                scheduler.data.count_malformed(&message.subject, "the job's name is not that of its key");
                return Ok(());
            }
            engine.handle_level(stored.format, now);
            (edit.job, edit.is_finished) = (Some(Arc::new(stored.job)), stored.finished);
        }
        engine.handle_edit(edit, now);
        Ok(())
    }

    pub fn take_meta(&mut self) {
        let scheduler = &self.partition.scheduler;
        let Some(known) = scheduler.meta.known() else { return };
        let (engine, now) = (&mut self.owner.engine, scheduler.clock.now());
        engine.handle_rules(known.rules.clone(), now);
        for name in
            engine.state().calendars.by_name.clone().keys().filter(|it| !known.rules.calendars.contains_key(*it))
        {
            engine.handle_calendar(name, None, now.wall, now);
        }
        for (name, (calendar, since)) in &known.rules.calendars {
            engine.handle_calendar(name, Some(calendar.clone()), scheduler.clock.time_of(*since), now);
        }
        for app in engine.state().paused_apps.clone().iter().filter(|app| !known.apps.contains_key(*app)) {
            engine.handle_app_paused(app, false, now.wall, now);
        }
        for (app, (is_paused, since)) in &known.apps {
            engine.handle_app_paused(app, *is_paused, scheduler.clock.time_of(*since), now);
        }
        self.meta_given = Some(known.revision);
        self.confirm();
    }

    fn confirm(&mut self) {
        let is_met =
            |wanted: &mut Confirmation| wanted.jobs <= self.jobs_given && wanted.meta <= self.meta_given.unwrap_or(0);
        for met in self.confirmations.extract_if(.., is_met) {
            self.owner.engine.confirm(met.reply_to, self.partition.scheduler.clock.now());
        }
    }

    pub async fn take_question(&mut self, message: Message) {
        let scheduler = &self.partition.scheduler;
        let question =
            scheduler.data.parse(&message.subject, &message.payload).filter(|_| scheduler.data.health().is_ok());
        let (engine, reply_to) = (&self.owner.engine, message.reply.map(|reply| reply.to_string()));
        let answer = match (question, &reply_to) {
            (Some(OwnerRequest::Inspect { jobs, runs }), Some(_)) => to_json(&Inspection {
                jobs: jobs.iter().map(|key| engine.job_state(key)).collect(),
                runs: runs.iter().map(|number| engine.present_reason(*number)).collect(),
                steps: runs.iter().map(|number| engine.step_reasons(*number)).collect(),
            }),
            (Some(OwnerRequest::Needs(needs)), Some(reply_to)) => {
                match self.owner.engine.answer_needs(&needs, reply_to.clone(), scheduler.clock.now()) {
                    Some(answer) => to_json(&answer),
                    None => return,
                }
            }
            (Some(OwnerRequest::Upcoming { apps, tag, limit }), Some(_)) => {
                let tagged = tag.map(|tag| {
                    let jobs = engine.state().jobs.iter().filter_map(|(id, job)| Some((id, job.spec.as_ref()?)));
                    let jobs = jobs.filter(|(_, spec)| spec.tags.iter().any(|own| *own == tag));
                    BTreeSet::from_iter(jobs.map(|(id, spec)| spec.name_for(id)))
                });
                let is_wanted = |job: &JobKey| {
                    apps.as_ref().is_none_or(|apps| apps.iter().any(|app| app == job.app()))
                        && tagged.as_ref().is_none_or(|tagged| tagged.contains(job))
                };
                let wanted = engine.upcoming(is_wanted, limit.min(LIST_ITEMS)).into_iter();
                to_json(&Vec::from_iter(wanted.map(|(at, job)| Upcoming { at, job })))
            }
            (Some(OwnerRequest::Note(note)), _) => return self.owner.engine.handle_note(note, scheduler.clock.now()),
            (Some(OwnerRequest::Shortages(lines)), Some(_)) => {
                to_json(&Vec::from_iter(lines.iter().map(|(pool, key)| engine.shortage(pool, key))))
            }
            (Some(OwnerRequest::Pools(pools, most)), Some(_)) => {
                to_json(&Vec::from_iter(pools.iter().map(|pool| engine.pool_state(pool, most))))
            }
            (Some(OwnerRequest::HandOver { to }), Some(_)) => {
                self.successor = engine.is_firing().then_some(to);
                to_json(&self.successor.is_some())
            }
            (Some(OwnerRequest::Confirm { jobs, meta }), Some(reply_to)) => {
                if self.confirmations.len() == MOST_CONFIRMATIONS {
                    self.confirmations.remove(0);
                }
                self.confirmations.push(Confirmation { jobs, meta, reply_to: reply_to.clone() });
                return self.confirm();
            }
            (Some(OwnerRequest::Snapshot { from }), _)
                if self.snapshot.is_none_or(|snapshot| snapshot.sequence < from) =>
            {
                return self.owner.request_snapshot();
            }
            _ => return,
        };
        let _ = scheduler.data.publish(reply_to.unwrap_or_default(), answer).await;
    }
}
