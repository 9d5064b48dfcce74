//! How any admin gets something from a partition's owner.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use async_nats::{HeaderMap, Message};
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use jetjob_api::{JobState, PoolState, Upcoming};
use jetjob_engine::command::{Answer, Command, Envelope, Need};
use jetjob_engine::permit::{Note, partition_of};
use jetjob_engine::task;
use jetjob_jetstream::{RETRY_PAUSE, Store, StoreError, subjects, to_json};
use jetjob_messages::{Code, PoolShortage, Reason, RuleWhy};
use jetjob_protocol::{JobKey, SmolStr};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout, timeout_at};

/// Longer than a takeover.
pub const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(500);

/// A request on `jetjob.owner.<partition>`. Unlike a command, it is lost if no owner listens.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OwnerRequest {
    /// Answered once the journal has the edits up to these revisions of the two buckets.
    Confirm {
        jobs: u64,
        meta: u64,
    },
    Inspect {
        jobs: Vec<JobKey>,
        runs: Vec<u64>,
    },
    /// Answered with [`Answer::Needs`].
    Needs(Vec<Need>),
    /// Answered with the soonest firings of these apps, or of all.
    Upcoming {
        apps: Option<Vec<String>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tag: Option<String>,
        limit: usize,
    },
    /// It gets no answer.
    Note(Note),
    /// Answered with what each pool lacks for each key.
    Shortages(Vec<(SmolStr, SmolStr)>),
    /// Answered with their states. Each lists at most so many holders and waiters.
    Pools(Vec<SmolStr>, usize),
    HandOver {
        to: SmolStr,
    },
    /// Take a snapshot, unless there is one from this sequence on.
    Snapshot {
        from: u64,
    },
}

/// In the order asked.
#[derive(Debug, Serialize, Deserialize)]
pub struct Inspection {
    pub jobs: Vec<Option<JobState>>,
    /// Why each run waits, or may no longer be running.
    pub runs: Vec<Option<Reason>>,
    /// Why each run's steps wait, by their places. An admin of format 1 leaves it out.
    #[serde(default)]
    pub steps: Vec<Vec<(u16, Reason)>>,
}

pub struct Owners {
    store: Store,
    partitions: u16,
}

impl Owners {
    pub(crate) fn new(store: Store, partitions: u16) -> Self {
        Self { store, partitions }
    }

    /// The soonest firings of these apps, or of all.
    pub async fn upcoming(&self, apps: Option<Vec<String>>, tag: Option<String>, limit: usize) -> Vec<Upcoming> {
        // No job has a tag yet, and an older owner would ignore it.
        if tag.is_some() && self.store.level() < 2 {
            return Vec::new();
        }
        let request = OwnerRequest::Upcoming { apps, tag, limit };
        let answers = join_all((0..self.partitions).map(|it| self.ask::<Vec<Upcoming>>(it, &request))).await;
        let mut items = Vec::from_iter(answers.into_iter().flatten().flatten());
        items.sort_by(|one, other| (one.at, &one.job).cmp(&(other.at, &other.job)));
        items.truncate(limit);
        items
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, partition: u16, request: &OwnerRequest) -> Option<T> {
        let store = self.store.with_patience(ASK_AGAIN_AFTER);
        let reply = store.request(subjects::owner(partition), HeaderMap::new(), to_json(request)).await.ok()?;
        self.store.parse(&subjects::owner(partition), &reply.payload)
    }

    /// Whether the partition's owner has journalled the edits up to these revisions, in time.
    pub async fn confirm(&self, partition: u16, jobs: u64, meta: u64) -> bool {
        self.insist(subjects::owner(partition), &OwnerRequest::Confirm { jobs, meta }).await.is_some()
    }

    /// `None` if it may not have been carried out.
    pub async fn change_tasks(&self, partition: u16, request: &task::Request) -> Option<Vec<task::Outcome>> {
        let reply = self.insist(subjects::keeper(partition), request).await?;
        self.store.parse(&reply.subject, &reply.payload)
    }

    /// Repeats a request through a takeover.
    async fn insist(&self, subject: String, request: &impl Serialize) -> Option<Message> {
        let deadline = Instant::now() + ANSWER_WITHIN;
        // Earlier requests stay open, so that a slow owner's answer to the first still counts.
        let (store, request) = (self.store.with_patience(ANSWER_WITHIN), to_json(request));
        let mut requests = FuturesUnordered::new();
        while Instant::now() < deadline {
            requests.push(store.request(subject.clone(), HeaderMap::new(), request.clone()));
            match timeout(ASK_AGAIN_AFTER, requests.next()).await {
                Ok(Some(Ok(reply))) => return Some(reply),
                Ok(_) => sleep(RETRY_PAUSE).await,
                Err(_) => {}
            }
        }
        None
    }

    /// `None` if no owner answers at once.
    pub async fn inspect(&self, partition: u16, jobs: Vec<JobKey>, runs: Vec<u64>) -> Option<Inspection> {
        let mut found: Inspection = self.ask(partition, &OwnerRequest::Inspect { jobs, runs }).await?;
        let of_jobs = found.jobs.iter_mut().flatten().flat_map(|job| &mut job.waiting_reason);
        let of_steps = found.steps.iter_mut().flatten().map(|(_, reason)| reason);
        let reasons = of_jobs.chain(found.runs.iter_mut().flatten()).chain(of_steps);
        self.add_shortages(reasons.filter(|reason| reason.code == Code::Pool).collect()).await;
        Some(found)
    }

    /// A run's owner knows only that it has asked for a permit.
    async fn add_shortages(&self, reasons: Vec<&mut Reason>) {
        let line_of = |reason: &Reason| match reason.why().clone().rule_mut()? {
            RuleWhy::Pool { pool, key, .. } => Some((pool.clone(), key.clone())),
            _ => None,
        };
        let lines = reasons.iter().filter_map(|reason| line_of(reason)).collect();
        let found: BTreeMap<_, Option<PoolShortage>> =
            self.ask_pools(lines, |line| &line.0, OwnerRequest::Shortages).await;
        for reason in reasons {
            let mut why = reason.why().clone();
            if let Some(RuleWhy::Pool { pool, key, state }) = why.rule_mut() {
                *state = found.get(&(pool.clone(), key.clone())).cloned().flatten().map(Box::new);
            }
            *reason = Reason::new(why);
        }
    }

    /// Of those whose owners answer at once.
    pub async fn pool_states(&self, pools: BTreeSet<SmolStr>, most: usize) -> BTreeMap<SmolStr, PoolState> {
        self.ask_pools(pools, |pool| pool, |pools| OwnerRequest::Pools(pools, most)).await
    }

    async fn ask_pools<Q: Clone + Ord, A: DeserializeOwned>(
        &self,
        questions: BTreeSet<Q>,
        pool_of: fn(&Q) -> &SmolStr,
        request: impl Fn(Vec<Q>) -> OwnerRequest,
    ) -> BTreeMap<Q, A> {
        let mut lists = BTreeMap::<u16, Vec<Q>>::new();
        questions
            .into_iter()
            .for_each(|it| lists.entry(partition_of(pool_of(&it), self.partitions)).or_default().push(it));
        let requests = Vec::from_iter(lists.iter().map(|(partition, list)| (*partition, request(list.clone()))));
        let answers =
            join_all(requests.iter().map(|(partition, request)| self.ask::<Vec<A>>(*partition, request))).await;
        lists
            .into_values()
            .zip(answers)
            .flat_map(|(list, answers)| list.into_iter().zip(answers.unwrap_or_default()))
            .collect()
    }

    /// `None` if the command is stored, and no owner has answered in time.
    pub async fn command(&self, partition: u16, command: Command) -> Result<Option<Answer>, StoreError> {
        let deadline = Instant::now() + ANSWER_WITHIN;
        let listener = self.store.listen();
        let envelope = Envelope { format: self.store.level(), command, reply_to: Some(listener.subject.clone()) };
        self.store.store_once(&subjects::command(partition), to_json(&envelope), ANSWER_WITHIN).await?;
        let reply = timeout_at(deadline, listener.reply()).await.ok().flatten();
        Ok(reply.and_then(|reply| self.store.parse(&reply.subject, &reply.payload)))
    }
}
