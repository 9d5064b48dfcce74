//! Looks for trouble about once a second, and stores the notices that are due.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use jetjob_admin_history::signals::incidents_after;
use jetjob_admin_history::{jobs, queries, uses};
use jetjob_api::{AlertKind, Stage};
use jetjob_job::{Date, RuleKind};
use jetjob_protocol::Timestamp;
use tokio::time::{Instant, sleep};
use tracing::{debug, info};

use super::examine::{Evidence, Verdict};
use super::pace::{self, State};
use super::raised::{Cursor, Topic};
use super::scene::{Scene, Seen, TOPICS_PER_QUERY};
use super::service::Alerts;
use super::shortage::Shortages;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Resting this many times as long as a look took keeps a storm of alerts from starving the index.
const REST: u32 = 4;
const INCIDENTS_PER_LOOK: usize = 50_000;
/// Of the jobs of one calendar that is about to end.
const MOST_WARNED: usize = 1000;
/// The first look of a cluster takes in incidents that are this old.
const LOOK_BACK_MS: i64 = 60_000;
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

impl Watcher {
    async fn look(&mut self) -> anyhow::Result<()> {
        let alerts = self.alerts.clone();
        let stored = alerts.cursor.get(CURSOR).await?;
        // Once there has been a channel, there may be alerts to end and a cursor to keep current.
        if stored.value.is_none() && alerts.control.channels.stored.all().await?.is_empty() {
            return Ok(());
        }
        let mut scene = Scene::read(&alerts).await?;
        let (now, is_current) = (scene.now, scene.is_current);
        let (affected, cursor, new, deadlines) = (alerts.control.index.ask(move |database| {
            let (sql, place) = (&database.sql, database.runs.place);
            let end = incidents_after(place.sequence);
            let is_valid = |it: &Cursor| it.incarnation == place.incarnation && (it.next <= end || !is_current);
            let from = match stored.value.filter(is_valid) {
                Some(cursor) => cursor.next,
                None => queries::incidents_since(sql, now - LOOK_BACK_MS)?,
            };
            let (affected, next) = queries::new_incidents(database, from, INCIDENTS_PER_LOOK)?;
            Ok((affected, Cursor { incarnation: place.incarnation, next }, from..end, jobs::with_deadline(sql)?))
        }))
        .await?;
        scene.new = new;

        let mut topics = BTreeSet::from_iter(scene.open_topics());
        self.unrest.retain(|topic, _| topics.contains(topic));
        // An index that is behind would show runs waiting that have long started.
        if is_current {
            topics.extend(deadlines.into_iter().map(|job| Topic::Job(job, AlertKind::NoSuccess)));
            let overdue = alerts.control.index.ask(move |database| database.overdue(now)).await?;
            topics.extend(overdue.into_iter().map(|(job, kind)| Topic::Job(job, kind)));
            let withdrawn = alerts.control.index.jobs(|sql| uses::marked(sql, uses::WITHDRAWN)).await?;
            topics.extend(withdrawn.into_iter().map(|job| Topic::Job(job, AlertKind::Withdrawn)));
            let (rules, today) = (alerts.control.scheduler.meta.rules(), Date::of(now, alerts.control.cluster.zone));
            for (name, _) in rules.calendars.clone().into_iter().filter(|(_, (it, _))| it.ends_soon(today)) {
                let users = move |sql: &_| uses::users(sql, (RuleKind::Calendar, &name), |_| true, MOST_WARNED);
                let users = alerts.control.index.jobs(users).await?;
                topics.extend(users.into_iter().map(|job| Topic::Job(job, AlertKind::CalendarEnding)));
            }
        } else {
            topics.retain(|topic| matches!(topic, Topic::App(..)));
        }
        topics.extend(affected.into_iter().map(|(job, kind)| Topic::Job(job, kind)));
        topics.extend(scene.audiences.settings.keys().map(|app| Topic::App(app.clone(), AlertKind::TooFewExecutors)));
        // An admin of level 1 does not know the kind.
        let shares = alerts.control.shares.known().filter(|_| alerts.control.store.level() >= 2);
        let loud = shares.iter().flat_map(|shares| shares.iter()).filter(|(_, share)| !share.excesses.is_empty());
        topics.extend(loud.map(|(app, _)| Topic::App(app.clone(), AlertKind::OverShare)));

        let scene = Arc::new(scene);
        for topics in Vec::from_iter(topics).chunks(TOPICS_PER_QUERY) {
            let seen = scene.examine(topics.to_vec()).await?;
            let due = Vec::from_iter(seen.iter().filter_map(|seen| Some((self.stage(seen, &scene)?, seen))));
            try_join_all(due.into_iter().map(|(stage, seen)| self.raise(stage, seen, &scene))).await?;
        }
        if stored.value != Some(cursor) {
            alerts.cursor.put(CURSOR, Some(&cursor), Some(stored.revision)).await?;
        }
        Ok(())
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
