//! Looks for trouble about once a second, and stores the notices that are due.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use jetjob_protocol::Timestamp;
use jetjob_protocol::job::Job;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use tracing::{debug, info};

use super::examine::{self, Evidence, Question, Reading};
use super::pace::{self, State};
use super::wording::Draft;
use super::{Raised, Topic};
use crate::documents::{AlertKind, AppSettings, Lang, Stage};
use crate::index::history::{self, Openings};
use crate::index::signals::troubles_after;
use crate::index::{Database, Freshness, Index, Source, jobs};
use crate::node::Node;
use crate::store::Kept;
use crate::words::zone_of;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Resting this many times as long as a look took keeps a storm of alerts from starving the index.
const REST: u32 = 4;
const TROUBLES_PER_LOOK: usize = 50_000;
const TOPICS_PER_QUERY: usize = 100;
/// The first look of a cluster takes in trouble that is this old.
const LOOK_BACK_MS: i64 = 60_000;
/// An executor that restarts is back sooner than this.
const SHORT_OF_EXECUTORS_MS: i64 = 5000;
const CURSOR: &str = "troubles";

/// The ID of the first trouble that has not been looked at.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    incarnation: u64,
    next: i64,
}

struct Watcher {
    node: Arc<Node>,
    index: Index,
    /// For each open alert, when it was last wrong, and its latest trouble.
    unrest: BTreeMap<Topic, (Timestamp, Option<i64>)>,
    short_since: BTreeMap<String, Timestamp>,
}

/// What one look goes by.
struct Scene {
    now: Timestamp,
    raised: Arc<BTreeMap<String, Kept<Raised>>>,
    settings: BTreeMap<String, AppSettings>,
    openings: FxHashMap<jetjob_protocol::JobKey, Openings>,
    /// The IDs of the troubles that are new, and of none beyond the journal's end.
    new: std::ops::Range<i64>,
}

struct Seen {
    topic: Topic,
    job: Option<Job>,
    reading: Reading,
}

pub async fn watch(node: Arc<Node>, index: Index) {
    let mut watcher = Watcher { node, index, unrest: BTreeMap::new(), short_since: BTreeMap::new() };
    loop {
        let began = Instant::now();
        if !watcher.node.is_caretaker() {
            (watcher.unrest, watcher.short_since) = Default::default();
        } else if let Err(cause) = watcher.look().await {
            debug!("looking for trouble: {cause:#}");
        }
        sleep((REST * began.elapsed()).clamp(LOOK_EVERY, 10 * LOOK_EVERY)).await;
    }
}

impl Watcher {
    async fn look(&mut self) -> anyhow::Result<()> {
        let node = self.node.clone();
        let alerts = &node.alerts;
        let stored = alerts.cursor.get(CURSOR).await?;
        // Once there has been a channel, there may be alerts to clear and a cursor to keep current.
        if stored.value.is_none() && alerts.channels.all().await?.is_empty() {
            return Ok(());
        }
        let (raised, settings) = (alerts.raised.all().await?, alerts.settings.values().await?);
        let now = node.now().wall;
        self.index.catch_up(Source::Jobs).await?;
        let is_current = self.index.catch_up(Source::Journal).await? == Freshness::Current;
        let (troubled, cursor, new, openings, deadlines) = (self.index.ask(move |database| {
            let (sql, place) = (&database.sql, database.runs.place);
            let end = troubles_after(place.sequence);
            let is_valid = |it: &Cursor| it.incarnation == place.incarnation && (it.next <= end || !is_current);
            let from = match stored.value.filter(is_valid) {
                Some(cursor) => cursor.next,
                None => history::troubles_since(sql, now - LOOK_BACK_MS)?,
            };
            let (troubled, next) = history::new_troubles(sql, from, TROUBLES_PER_LOOK)?;
            let cursor = Cursor { incarnation: place.incarnation, next };
            Ok((troubled, cursor, from..end, database.openings(), jobs::with_deadline(sql)?))
        }))
        .await?;

        let open = raised.values().filter_map(|kept| kept.value.as_ref()).filter(|raised| raised.is_open());
        let mut topics: BTreeSet<Topic> = open.filter_map(|raised| Topic::of(&raised.notice)).collect();
        self.unrest.retain(|topic, _| topics.contains(topic));
        // An index that is behind would show runs waiting that have long started.
        if is_current {
            topics.extend(deadlines.into_iter().map(|job| Topic::Job(job, AlertKind::NoSuccess)));
            for (job, open) in &openings {
                let kinds =
                    [(AlertKind::Waiting, open.longest_waiting), (AlertKind::RunningLong, open.longest_running)];
                let old = kinds.into_iter().filter(|(_, longest)| longest.is_some_and(|(since, _)| now - since > 1000));
                topics.extend(old.map(|(kind, _)| Topic::Job(job.clone(), kind)));
            }
        } else {
            topics.retain(|topic| matches!(topic, Topic::Executors(_)));
        }
        topics.extend(troubled.into_iter().map(|(job, kind)| Topic::Job(job, kind)));
        topics.extend(settings.keys().cloned().map(Topic::Executors));

        let scene = Arc::new(Scene { now, raised, settings, openings, new });
        for topics in Vec::from_iter(topics).chunks(TOPICS_PER_QUERY) {
            let (asked, shared) = (topics.to_vec(), scene.clone());
            let mut seen = self.index.ask(move |database| shared.examine(database, asked)).await?;
            seen.extend(topics.iter().filter_map(|topic| self.count_executors(topic, &scene)));
            let due = Vec::from_iter(seen.into_iter().filter_map(|seen| Some((self.stage(&seen, &scene)?, seen))));
            try_join_all(due.into_iter().map(|(stage, seen)| self.raise(stage, seen, &scene))).await?;
        }
        if stored.value != Some(cursor) {
            alerts.cursor.put(CURSOR, Some(&cursor), Some(stored.revision)).await?;
        }
        Ok(())
    }

    fn count_executors(&mut self, topic: &Topic, scene: &Scene) -> Option<Seen> {
        let Topic::Executors(app) = topic else { return None };
        let roster = self.node.roster.borrow().clone()?;
        let online = roster.online(app).count() as u32;
        let expected = scene.settings.get(app).filter(|it| !it.alerts.is_empty()).map_or(0, |it| it.min_executors);
        let evidence = if expected == 0 { Evidence::Unwatched } else { Evidence::Executors { online, expected } };
        let is_wrong = online < expected;
        if !is_wrong {
            self.short_since.remove(app);
        } else if scene.now - *self.short_since.entry(app.clone()).or_insert(scene.now) < SHORT_OF_EXECUTORS_MS {
            return None;
        }
        Some(Seen { topic: topic.clone(), job: None, reading: Reading { is_wrong, ..Reading::calm(evidence) } })
    }

    fn stage(&mut self, Seen { topic, reading, .. }: &Seen, scene: &Scene) -> Option<Stage> {
        let (last, news) = (scene.last(topic).1, reading.news.map(|trouble| trouble.id));
        let mut wrong_at = scene.now;
        if last.is_some_and(Raised::is_open) {
            let unrest = self.unrest.entry(topic.clone()).or_insert((scene.now, news));
            if reading.is_wrong || news > unrest.1 {
                *unrest = (scene.now, news.max(unrest.1));
            }
            wrong_at = unrest.0;
        }
        let state = State { has_news: news.is_some(), is_wrong: reading.is_wrong, wrong_at };
        pace::next_stage(last, state, self.node.remind_after, scene.now)
    }

    async fn raise(&self, stage: Stage, Seen { topic, job, reading }: Seen, scene: &Scene) -> anyhow::Result<()> {
        let (node, (revision, last)) = (&self.node, scene.last(&topic));
        let earlier = last.filter(|last| last.is_open());
        let (mut count, mut waiting_reason) = (earlier.map_or(0, |earlier| earlier.notice.count), None);
        if let Topic::Job(key, kind) = topic.clone() {
            if kind == AlertKind::Waiting && reading.is_wrong {
                waiting_reason = node.job_state(&key).await.and_then(|state| state?.waiting_reason);
            }
            if let Some(news) = reading.news {
                let from = scene.uncounted(&topic);
                count += self.index.jobs(move |sql| history::count_troubles(sql, &key, kind, from, news.id)).await?;
            }
        }
        let draft = Draft {
            topic: &topic,
            stage,
            since: earlier.map_or(scene.now, |earlier| earlier.notice.since),
            now: scene.now,
            count,
            evidence: &reading.evidence,
            waiting_reason,
            zone: zone_of(job.as_ref(), node.zone),
        };
        let (notice, (reminders, relapses)) =
            (draft.notice(&node.public_url), pace::counters(last, stage, node.remind_after, scene.now));
        let named = job.and_then(|job| job.alerts).map(|names| names.into_iter().map(String::from).collect());
        let channels = match earlier {
            Some(earlier) if stage == Stage::AllClear => earlier.channels.clone(),
            _ => named.or_else(|| Some(scene.settings.get(&notice.app)?.alerts.clone())).unwrap_or_default(),
        };
        let seen = reading.news.map_or(scene.uncounted(&topic) - 1, |news| news.id);
        let trouble = reading.news.or(earlier.and_then(|earlier| earlier.trouble));
        let raised = Raised { notice, chinese: draft.words(Lang::Zh), channels, seen, trouble, reminders, relapses };
        node.alerts.raised.put(&topic.key(), Some(&raised), Some(revision)).await?;
        info!("alert: {}", raised.notice.title);
        Ok(())
    }
}

impl Scene {
    fn last(&self, topic: &Topic) -> (u64, Option<&Raised>) {
        self.raised.get(&topic.key()).map_or((0, None), |kept| (kept.revision, kept.value.as_ref()))
    }

    /// The ID of the first trouble that the topic's next notice would count.
    fn uncounted(&self, topic: &Topic) -> i64 {
        // One beyond the end is from a journal that has since moved back.
        match self.last(topic).1.filter(|last| last.seen < self.new.end.max(self.new.start)) {
            Some(last) if last.is_open() => last.seen + 1,
            Some(last) => self.new.start.max(last.seen + 1),
            None => self.new.start,
        }
    }

    fn examine(&self, database: &mut Database, topics: Vec<Topic>) -> anyhow::Result<Vec<Seen>> {
        let mut seen = Vec::new();
        for topic in topics {
            let Topic::Job(key, kind) = &topic else { continue };
            let app_has_channels = self.settings.get(key.app()).is_some_and(|it| !it.alerts.is_empty());
            let open = self.last(&topic).1.filter(|last| last.is_open());
            let question = Question {
                key,
                kind: *kind,
                openings: self.openings.get(key).copied().unwrap_or_default(),
                uncounted: self.uncounted(&topic),
                is_open: open.is_some(),
                counted: open.and_then(|open| open.trouble),
                now: self.now,
            };
            let watched = examine::watched(database, key, app_has_channels)?;
            let reading = match &watched {
                Some((job, saved_at)) => examine::examine(database, job, *saved_at, &question)?,
                None => Reading::calm(Evidence::Unwatched),
            };
            seen.push(Seen { topic, job: watched.map(|(job, _)| job), reading });
        }
        Ok(seen)
    }
}
