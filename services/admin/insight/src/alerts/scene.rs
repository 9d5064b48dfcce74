//! How the alerts stand at one moment, and what a notice would then say.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use futures_util::future::try_join_all;
use jetjob_admin_channels::Audiences;
use jetjob_admin_control::Caller;
use jetjob_admin_history::signals::incidents_after;
use jetjob_admin_history::{Slice, Source};
use jetjob_api::{AlertKind, Notice, OpenAlert, Stage};
use jetjob_jetstream::{Document, StoreError};
use jetjob_job::Job;
use jetjob_messages::{Excess, Lang};
use jetjob_protocol::Timestamp;

use super::examine::{Evidence, Examined, Question, Reading, Verdict, count_incidents, examine, examine_calendar};
use super::pace;
use super::raised::{Raised, Topic};
use super::service::Alerts;
use super::storm::{MOST_ALERTS, Storms};
use super::wording::Draft;

pub const TOPICS_PER_QUERY: usize = 100;
/// Of a list. In a storm, the older alerts are shown as their last notices had them.
const MOST_REFRESHED: usize = 500;

pub struct Scene {
    alerts: Arc<Alerts>,
    raised: Arc<BTreeMap<String, Document<Raised>>>,
    pub now: Timestamp,
    pub storms: Storms,
    pub audiences: Audiences,
    /// For each slice that answers, the IDs of the incidents that are new, and of none beyond the journal's end.
    pub new: BTreeMap<Slice, Range<i64>>,
}

pub struct Seen {
    pub topic: Topic,
    job: Option<Job>,
    /// Those that should hear of it now.
    pub channels: Vec<String>,
    pub reading: Reading,
}

impl Alerts {
    /// The latest notice of each open alert, newest first, with the figures of now.
    pub async fn open(self: &Arc<Self>, caller: &Caller, lang: Lang) -> Result<Vec<OpenAlert>, StoreError> {
        let raised = self.raised.all().await?;
        let mut notices = Vec::from_iter(
            open(&raised)
                .filter(|it| caller.sees(&it.notice.app))
                .map(|it| OpenAlert { notice: it.notice(lang), awaits_calm: false }),
        );
        notices.sort_by_key(|open| Reverse(open.notice.since));
        // Without the index, the last notices are the best there is.
        if !notices.is_empty() {
            let newest = notices.len().min(MOST_REFRESHED);
            let _ = refresh(self, &mut notices[..newest], lang).await;
        }
        Ok(notices)
    }
}

async fn refresh(alerts: &Arc<Alerts>, notices: &mut [OpenAlert], lang: Lang) -> anyhow::Result<()> {
    alerts.control.index.catch_up(Source::Journal).await?;
    let scene = Scene::read(alerts).await?;
    for notices in notices.chunks_mut(TOPICS_PER_QUERY) {
        let topics = Vec::from_iter(notices.iter().filter_map(|open| Some((Topic::of(&open.notice)?, None))));
        let seen = scene.examine(&topics).await?;
        let reminders = try_join_all(seen.iter().map(|seen| scene.next_notice(Stage::Reminder, seen))).await?;
        for (seen, reminder) in seen.iter().zip(reminders) {
            let Notice { count, why, run_id, link, kind, app, job, .. } = reminder.notice(lang);
            let is_same = |it: &Notice| (it.kind, &it.app, &it.job) == (kind, &app, &job);
            if let Some(shown) = notices.iter_mut().find(|open| is_same(&open.notice)) {
                shown.notice = Notice { count, why, run_id, link, ..shown.notice.clone() };
                shown.awaits_calm = matches!(seen.reading.verdict, Verdict::Mended | Verdict::Passed);
            }
        }
    }
    Ok(())
}

fn open(raised: &BTreeMap<String, Document<Raised>>) -> impl Iterator<Item = &Raised> {
    raised.values().filter_map(|kept| kept.value.as_ref()).filter(|raised| raised.is_open())
}

impl Scene {
    pub async fn read(alerts: &Arc<Alerts>) -> anyhow::Result<Self> {
        let index = &alerts.control.index;
        let (raised, audiences) = (alerts.raised.all().await?, alerts.control.channels.audiences().await?);
        let now = alerts.control.clock.now().wall;
        let end = index.ask(|it| Ok(incidents_after(it.runs.place.sequence))).await?;
        let storms = Storms::of(raised.values().filter_map(|kept| kept.value.as_ref()), now);
        let new = index.slice.all().map(|slice| (slice, end..end)).collect();
        Ok(Self { alerts: alerts.clone(), raised, now, storms, audiences, new })
    }

    pub fn open_topics(&self) -> impl Iterator<Item = Topic> {
        open(&self.raised).filter_map(|raised| Topic::of(&raised.notice))
    }

    /// The topic's latest notice, and its revision.
    pub fn last(&self, topic: &Topic) -> (u64, Option<&Raised>) {
        self.raised.get(&topic.key()).map_or((0, None), |kept| (kept.revision, kept.value.as_ref()))
    }

    /// The ID of the first incident that the topic's next notice would count.
    pub fn uncounted(&self, topic: &Topic) -> i64 {
        let Some(new) = self.new_for(topic) else { return 0 };
        // One beyond the end is from a journal that has since moved back.
        match self.last(topic).1.filter(|last| last.seen < new.end.max(new.start)) {
            Some(last) if last.is_open() => last.seen + 1,
            Some(last) => new.start.max(last.seen + 1),
            None => new.start,
        }
    }

    fn new_for(&self, topic: &Topic) -> Option<&Range<i64>> {
        let Topic::Job(job, _) = topic else { return None };
        self.new.get(&self.alerts.control.index.slice_of(job))
    }

    /// Each comes with the ID of its latest incident, if it has a new one. Those that cannot be judged yet are left out.
    pub async fn examine(&self, topics: &[(Topic, Option<i64>)]) -> anyhow::Result<Vec<Seen>> {
        let (control, mut seen, mut questions) = (&self.alerts.control, Vec::new(), Vec::new());
        let rules = control.scheduler.meta.rules();
        for (topic, latest) in topics {
            match topic {
                Topic::App(app, AlertKind::OverShare) => seen.extend(self.weigh(app)),
                Topic::App(app, _) => seen.extend(self.count_executors(app)),
                Topic::Job(..) if self.new_for(topic).is_none() => {}
                Topic::Job(key, kind) => {
                    let (id, open) =
                        (control.index.names().id_of(key), self.last(topic).1.filter(|last| last.is_open()));
                    questions.push(Question {
                        key: key.clone(),
                        kind: *kind,
                        uncounted: self.uncounted(topic),
                        latest: *latest,
                        open_since: open.map(|open| open.notice.since),
                        counted: open.and_then(|open| open.incident),
                        now: self.now,
                        blackouts: rules.blackouts.of(&id, key.app()).map(|(_, it)| (it.from, it.to)).collect(),
                    });
                }
            }
        }
        let asked = Vec::from_iter(questions.iter().map(|it| (it.key.clone(), it.kind)));
        for ((key, kind), found) in
            asked.into_iter().zip(control.index.ask_about_each(examine, questions, |it| &it.key).await?)
        {
            let topic = Topic::Job(key, kind);
            let (job, mut reading) = match found {
                Examined::Behind => continue,
                Examined::Deleted => (None, Reading::UNWATCHED),
                Examined::Found(found) => (Some(found.0), found.1),
            };
            if let Some(job) = job.as_ref().filter(|_| kind == AlertKind::CalendarEnding) {
                reading = examine_calendar(job, &rules, self.now, control.cluster.zone);
            }
            seen.push(match job.as_ref().and_then(|job| self.audiences.of(topic.app(), job.alerts.as_deref())) {
                Some(channels) => Seen { topic, job, channels, reading },
                None => Seen::unwatched(topic),
            });
        }
        Ok(seen)
    }

    /// `None` until this admin has heard the heartbeats.
    fn count_executors(&self, app: &str) -> Option<Seen> {
        let online = self.alerts.control.scheduler.heartbeats.known_roster()?.online(app).count() as u32;
        let expected = self.audiences.settings.get(app).map_or(0, |settings| settings.min_executors);
        let topic = Topic::App(app.into(), AlertKind::TooFewExecutors);
        let Some(channels) = self.audiences.of(app, None).filter(|_| expected > 0) else {
            return Some(Seen::unwatched(topic));
        };
        let verdict = if online < expected { Verdict::Wrong } else { Verdict::Mended };
        let reading = Reading { verdict, evidence: Evidence::Executors { online, expected }, news: None };
        Some(Seen { topic, job: None, channels, reading })
    }

    /// `None` until this admin knows the apps' shares.
    fn weigh(&self, app: &str) -> Option<Seen> {
        let shares = self.alerts.control.shares.known()?;
        let storm = self.storms.apps().any(|it| it == app).then_some(Excess::Alerts { most: MOST_ALERTS });
        let excesses =
            Vec::from_iter(storm.into_iter().chain(shares.get(app).into_iter().flat_map(|it| it.excesses.clone())));
        let topic = Topic::App(app.into(), AlertKind::OverShare);
        let Some(channels) = self.audiences.of(app, None) else { return Some(Seen::unwatched(topic)) };
        let verdict = if excesses.is_empty() { Verdict::Mended } else { Verdict::Wrong };
        let reading = Reading { verdict, evidence: Evidence::Excesses(app.into(), excesses), news: None };
        Some(Seen { topic, job: None, channels, reading })
    }

    pub async fn next_notice(&self, stage: Stage, seen: &Seen) -> anyhow::Result<Raised> {
        let (alerts, Seen { topic, job, reading, .. }, last) = (&self.alerts, seen, self.last(&seen.topic).1);
        let earlier = last.filter(|last| last.is_open());
        let (mut count, mut waiting_reason) = (earlier.map_or(0, |earlier| earlier.notice.count), None);
        if let Topic::Job(key, kind) = topic.clone() {
            if kind == AlertKind::Waiting && reading.verdict == Verdict::Wrong {
                waiting_reason = alerts.control.job_state(&key).await.and_then(|state| state?.waiting_reason);
            }
            if let Some(news) = reading.news {
                let incidents = (key.clone(), kind, self.uncounted(topic), news.id);
                count += alerts.control.index.ask_about(&key, count_incidents, incidents).await?;
            }
        }
        let draft = Draft {
            topic,
            stage,
            since: earlier.map_or(self.now, |earlier| earlier.notice.since),
            now: self.now,
            count,
            verdict: reading.verdict,
            evidence: &reading.evidence,
            waiting_reason,
            zone: job.as_ref().and_then(Job::zone).unwrap_or(alerts.control.cluster.zone),
        };
        let mut told = Vec::from_iter(earlier.into_iter().flat_map(Raised::told).cloned());
        told.retain(|name| self.audiences.carriers.contains(name));
        let channels = match stage {
            Stage::First => seen.channels.iter().filter(|name| !told.contains(name)).cloned().collect(),
            Stage::Reminder => seen.channels.clone(),
            Stage::AllClear | Stage::Closed => told.clone(),
        };
        let (reminders, relapses) = pace::counters(last, stage, alerts.remind_after, self.now);
        Ok(Raised {
            notice: draft.notice(&alerts.public_url),
            chinese: draft.words(Lang::Zh),
            others: told.into_iter().filter(|name| !channels.contains(name)).collect(),
            channels,
            seen: reading.news.map_or(self.uncounted(topic) - 1, |news| news.id),
            incident: reading.news.or(earlier.and_then(|earlier| earlier.incident)),
            lacking: reading.lacking(),
            reminders,
            relapses,
        })
    }
}

impl Seen {
    fn unwatched(topic: Topic) -> Self {
        Self { topic, job: None, channels: Vec::new(), reading: Reading::UNWATCHED }
    }
}
