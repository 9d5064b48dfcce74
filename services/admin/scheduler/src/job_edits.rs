//! Reads the jobs bucket once for all of this admin's partitions. A key does not show its partition,
//! so a consumer for each would read everything. Only a partition that falls behind gets one, until it has caught up.

use std::time::Duration;

use jetjob_jetstream::subjects::JOBS_BUCKET;
use jetjob_jetstream::{Item, Start, Store, StoredMessage, bucket_stream, bucket_subject};
use jetjob_protocol::{JobKey, NameError};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;

const EDITS_AHEAD: usize = 128;
/// The other partitions wait this long for one to take half of its edits.
const PATIENCE: Duration = Duration::from_millis(250);

pub enum News {
    Edit(JobKey, StoredMessage),
    /// Every edit up to this revision has been passed on.
    Through(u64),
    /// The bucket has lost writes and ends at this revision. Edits begin again from its start.
    MovedBack(u64),
}

struct Follower {
    news: mpsc::Sender<News>,
    after: u64,
}

#[derive(Clone)]
pub struct JobEdits(mpsc::Sender<(u16, Follower)>);

impl JobEdits {
    pub fn new(store: Store, count: u16) -> (Self, impl Future<Output = ()>) {
        let partitions = usize::from(count);
        let (sender, arrivals) = mpsc::channel(partitions);
        let followers = std::iter::repeat_with(|| None).take(partitions).collect();
        let reader = Reader {
            store,
            followers,
            behind: JoinSet::new(),
            last_edits: vec![0; partitions],
            began_after: 0,
            position: 0,
            last: 0,
        };
        (Self(sender), reader.run(arrivals))
    }

    /// A partition's edits after this revision, until the receiver is dropped.
    pub async fn follow(&self, partition: u16, after: u64) -> mpsc::Receiver<News> {
        let (news, receiver) = mpsc::channel(EDITS_AHEAD);
        let _ = self.0.send((partition, Follower { news, after })).await;
        receiver
    }
}

struct Reader {
    store: Store,
    followers: Vec<Option<Follower>>,
    behind: JoinSet<Option<(u16, Follower)>>,
    /// Each partition's last edit after `began_after`. With these, a takeover rarely reads anything again.
    last_edits: Vec<u64>,
    began_after: u64,
    position: u64,
    /// The bucket's last revision when it was opened.
    last: u64,
}

impl Reader {
    async fn run(mut self, mut arrivals: mpsc::Receiver<(u16, Follower)>) {
        let Some((partition, follower)) = arrivals.recv().await else { return };
        let mut items = self.read_after(follower.after);
        self.followers[usize::from(partition)] = Some(follower);
        loop {
            let (partition, follower) = tokio::select! {
                Some(arrival) = arrivals.recv() => arrival,
                Some(caught_up) = self.behind.join_next() => match caught_up {
                    Ok(Some(arrival)) if !arrival.1.news.is_closed() => arrival,
                    _ => continue,
                },
                Some(item) = items.recv() => {
                    self.take(item, items.is_empty()).await;
                    continue;
                }
                else => return,
            };
            let index = usize::from(partition);
            if follower.after < self.began_after.max(self.last_edits[index]) {
                items = self.read_after(follower.after.min(self.position));
            }
            self.followers[index] = Some(follower);
            self.tell_position().await;
        }
    }

    fn read_after(&mut self, after: u64) -> mpsc::Receiver<Item> {
        (self.began_after, self.position) = (after, after);
        self.last_edits.fill(0);
        self.store.read(bucket_stream(JOBS_BUCKET), Vec::new(), Start { after, incarnation: None })
    }

    async fn take(&mut self, item: Item, is_last: bool) {
        match item {
            Item::Opened(extent) => self.last = extent.last,
            Item::Restarted => {
                (self.began_after, self.position) = (0, 0);
                self.last_edits.fill(0);
                for follower in self.followers.iter_mut().flatten() {
                    follower.after = 0;
                    let _ = follower.news.send(News::MovedBack(self.last)).await;
                }
            }
            Item::Message(message) => {
                self.position = message.sequence;
                match key_of(&message) {
                    Ok(key) => self.pass_on(key, message).await,
                    Err(cause) => self.store.count_malformed(&message.subject, cause),
                }
            }
            Item::CaughtUp(revision) => {
                self.position = self.position.max(revision);
                if is_last {
                    self.tell_position().await;
                }
            }
        }
    }

    async fn pass_on(&mut self, key: JobKey, message: StoredMessage) {
        let index = usize::from(key.partition(self.followers.len() as u16));
        self.last_edits[index] = message.sequence;
        self.send(index, message.sequence, News::Edit(key, message)).await;
    }

    async fn tell_position(&mut self) {
        for index in 0..self.followers.len() {
            self.send(index, self.position, News::Through(self.position)).await;
        }
    }

    async fn send(&mut self, index: usize, revision: u64, news: News) {
        let Some(mut follower) = self.followers[index].take_if(|follower| follower.after < revision) else { return };
        if follower.news.capacity() == 0
            && timeout(PATIENCE, follower.news.reserve_many(EDITS_AHEAD / 2)).await.is_err()
        {
            self.behind.spawn(catch_up(self.store.clone(), (index as u16, self.followers.len() as u16), follower));
        } else if follower.news.send(news).await.is_ok() {
            follower.after = revision;
            self.followers[index] = Some(follower);
        }
    }
}

fn key_of(message: &StoredMessage) -> Result<JobKey, NameError> {
    JobKey::from_dotted(&message.subject[bucket_subject(JOBS_BUCKET, "").len()..])
}

/// Gives the follower back, unless it has gone.
async fn catch_up(store: Store, (partition, count): (u16, u16), mut follower: Follower) -> Option<(u16, Follower)> {
    let start = Start { after: follower.after, incarnation: None };
    let (mut items, mut last) = (store.read(bucket_stream(JOBS_BUCKET), Vec::new(), start), 0);
    loop {
        let (revision, news) = match items.recv().await? {
            Item::Opened(extent) => {
                last = extent.last;
                continue;
            }
            Item::Restarted => (0, News::MovedBack(last)),
            Item::Message(message) => match key_of(&message) {
                Ok(key) if key.partition(count) == partition => (message.sequence, News::Edit(key, message)),
                _ => continue,
            },
            Item::CaughtUp(revision) => (revision.max(follower.after), News::Through(revision.max(follower.after))),
        };
        let has_caught_up = matches!(news, News::Through(_));
        follower.news.send(news).await.ok()?;
        follower.after = revision;
        if has_caught_up {
            drop(follower.news.reserve_many(EDITS_AHEAD / 2).await.ok()?);
            return Some((partition, follower));
        }
    }
}
