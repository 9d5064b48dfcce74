//! Looks for trouble about once a second, and stores the notices that are due.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use jetjob_admin_history::queries::News;
use jetjob_admin_history::{jobs, uses};
use jetjob_api::{AlertKind, Stage};
use jetjob_job::{Date, RuleKind};
use jetjob_protocol::{JobKey, Timestamp};
use tokio::time::{Instant, sleep};
use tracing::{debug, info};

use super::examine::{Evidence, Verdict};
use super::pace::{self, State};
use super::raised::Topic;
use super::scene::{Scene, Seen, TOPICS_PER_QUERY};
use super::service::Alerts;
use super::shortage::Shortages;
use super::survey::survey;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Resting this many times as long as a look took keeps a storm of alerts from starving the index.
const REST: u32 = 2;
/// Of the jobs of one calendar that is about to end.
const MOST_WARNED: usize = 1000;
/// Its stored name.
const CURSOR: &str = "troubles";

struct Watcher {
    alerts: Arc<Alerts>,
    /// For each open alert, when it was last wrong, and its latest incident.
    unrest: BTreeMap<Topic, (Timestamp, Option<i64>)>,
    shortages: Shortages,
}

pub async fn watch_alerts(alerts: Arc<Alerts>) {
    let mut watcher = Watcher { alerts, unrest: BTreeMap::new(), shortages: Shortages::default() };
    loop {
        let began = Instant::now();
        if !watcher.alerts.control.scheduler.claims.is_caretaker() {
            (watcher.unrest, watcher.shortages) = Default::default();
        } else if let Err(cause) = watcher.look().await {
            debug!("looking for trouble: {cause:#}");
        }
        sleep((REST * began.elapsed()).clamp(LOOK_EVERY, 10 * LOOK_EVERY)).await;
    }
}

/// Those about whole apps come first, and the jobs of the app with the most come last.
fn in_fair_order<T>(topics: BTreeMap<Topic, T>) -> std::vec::IntoIter<(Topic, T)> {
    let mut counts = BTreeMap::<String, usize>::new();
    topics.keys().for_each(|topic| *counts.entry(topic.app().into()).or_default() += 1);
    let mut topics = Vec::from_iter(topics);
    topics.sort_by_cached_key(|(topic, _)| matches!(topic, Topic::Job(..)).then(|| counts[topic.app()]));
    topics.into_iter()
}

impl Watcher {
    async fn look(&mut self) -> anyhow::Result<()> {
        let alerts = self.alerts.clone();
        let stored = alerts.cursor.get(CURSOR).await?;
        // Once there has been a channel, there may be alerts to end and a cursor to keep current.
        if stored.value.is_none() && alerts.control.channels.stored.all().await?.is_empty() {
            return Ok(());
        }
        let mut scene = Scene::read(&alerts).await?;
        let (index, now) = (&alerts.control.index, scene.now);
        let surveys = index.slice.all().zip(index.try_each(survey, (stored.value, now)).await);
        let surveys = BTreeMap::from_iter(surveys.filter_map(|(slice, survey)| Some((slice, survey.ok()?))));
        let is_whole = surveys.len() == scene.new.len();
        scene.new = surveys.iter().map(|(slice, survey)| (*slice, survey.new.clone())).collect();

        let open = BTreeSet::from_iter(scene.open_topics());
        self.unrest.retain(|topic, _| open.contains(topic));
        let overdue = surveys.values().flat_map(|it| &it.overdue).map(|(job, kind)| Topic::Job(job.clone(), *kind));
        let others = self.standing_topics(&scene).await?.into_iter().chain(open.iter().cloned()).chain(overdue);
        let mut topics = BTreeMap::from_iter(others.map(|topic| (topic, None)));
        for news in surveys.values().flat_map(|survey| &survey.news) {
            let topic = Topic::Job(news.job.clone(), news.kind);
            topics.extend((news.id >= scene.uncounted(&topic)).then_some((topic, Some(news))));
        }

        let (mut topics, mut storms, mut is_all_seen) = (in_fair_order(topics), scene.storms.clone(), is_whole);
        loop {
            // This spares the index the most of a storm.
            let is_wanted = |(topic, news): &(Topic, Option<&News>)| {
                let own = news.map(|news| Some(&news.alerts[..]).filter(|own| !own.is_empty()));
                let has_room =
                    |own| scene.audiences.of(topic.app(), own).is_some_and(|to| storms.has_room(topic.app(), &to));
                open.contains(topic) || own.is_none_or(has_room)
            };
            let next = topics.by_ref().filter(is_wanted).take(TOPICS_PER_QUERY);
            let next = Vec::from_iter(next.map(|(topic, news)| (topic, news.map(|news| news.id))));
            if next.is_empty() {
                break;
            }
            let seen = scene.examine(&next).await?;
            is_all_seen &= next.iter().all(|(topic, news)| news.is_none() || seen.iter().any(|it| it.topic == *topic));
            let mut due = Vec::from_iter(seen.iter().filter_map(|seen| Some((self.stage(seen, &scene)?, seen))));
            due.retain(|(_, Seen { topic, channels, .. })| {
                matches!(topic, Topic::App(..)) || open.contains(topic) || storms.admit(topic.app(), channels)
            });
            try_join_all(due.into_iter().map(|(stage, seen)| self.raise(stage, seen, &scene))).await?;
        }
        let cursor = surveys.values().map(|survey| survey.next).min_by_key(|cursor| cursor.next);
        let moved = surveys.values().map(|survey| survey.has_moved).collect::<Option<Vec<_>>>();
        if is_all_seen && cursor != stored.value && moved.is_some_and(|moved| moved.contains(&true)) {
            alerts.cursor.put(CURSOR, cursor.as_ref(), Some(stored.revision)).await?;
        }
        Ok(())
    }

    /// Those that no run brings up.
    async fn standing_topics(&self, scene: &Scene) -> anyhow::Result<Vec<Topic>> {
        let (control, mut topics) = (&self.alerts.control, Vec::new());
        let mut add = |jobs: Vec<JobKey>, kind| topics.extend(jobs.into_iter().map(|job| Topic::Job(job, kind)));
        add(control.index.jobs(jobs::with_deadline).await?, AlertKind::NoSuccess);
        add(control.index.jobs(|sql| uses::marked(sql, uses::WITHDRAWN)).await?, AlertKind::Withdrawn);
        let (rules, today) = (control.scheduler.meta.rules(), Date::of(scene.now, control.cluster.zone));
        for (name, _) in rules.calendars.clone().into_iter().filter(|(_, (it, _))| it.ends_soon(today)) {
            let users = move |sql: &_| uses::users(sql, (RuleKind::Calendar, &name), |_| true, MOST_WARNED);
            add(control.index.jobs(users).await?, AlertKind::CalendarEnding);
        }
        topics.extend(scene.audiences.settings.keys().map(|app| Topic::App(app.clone(), AlertKind::TooFewExecutors)));
        // An admin of level 1 does not know the kind.
        if let Some(shares) = control.shares.known().filter(|_| control.store.level() >= 2) {
            let loud = shares.iter().filter(|(_, share)| !share.excesses.is_empty()).map(|(app, _)| app);
            topics.extend(loud.chain(scene.storms.apps()).map(|app| Topic::App(app.clone(), AlertKind::OverShare)));
        }
        Ok(topics)
    }

    fn stage(&mut self, Seen { topic, channels, reading, .. }: &Seen, scene: &Scene) -> Option<Stage> {
        if let Topic::App(app, AlertKind::TooFewExecutors) = topic
            && !self.shortages.has_lasted(&self.alerts, app, reading.lacking(), scene.now)
        {
            return None;
        }
        let (last, news, verdict) = (scene.last(topic).1, reading.news.map(|incident| incident.id), reading.verdict);
        // An admin of level 1 knows no closed alert, and would send the all-clear to the new channel alone.
        let is_upgraded = self.alerts.control.store.level() >= 2;
        let mut state =
            State { has_news: news.is_some(), verdict, is_worse: false, has_newcomer: false, wrong_at: scene.now };
        if let Some(open) = last.filter(|last| last.is_open()) {
            let unrest = self.unrest.entry(topic.clone()).or_insert((scene.now, news));
            if verdict == Verdict::Wrong || news > unrest.1 {
                *unrest = (scene.now, news.max(unrest.1));
            }
            state.wrong_at = unrest.0;
            let has_new_approval =
                matches!(reading.evidence, Evidence::Approval { since, .. } if since > open.notice.at);
            state.is_worse = reading.lacking() > open.lacking.max(1) || has_new_approval;
            state.has_newcomer = is_upgraded && channels.iter().any(|name| open.told().all(|told| told != name));
        }
        pace::next_stage(last, state, self.alerts.remind_after, scene.now)
            .filter(|it| is_upgraded || *it != Stage::Closed)
    }

    async fn raise(&self, stage: Stage, seen: &Seen, scene: &Scene) -> anyhow::Result<()> {
        let (raised, revision) = (scene.next_notice(stage, seen).await?, scene.last(&seen.topic).0);
        self.alerts.raised.put(&seen.topic.key(), Some(&raised), Some(revision)).await?;
        info!("alert: {}", raised.notice.title);
        Ok(())
    }
}
