//! Reads the jobs bucket once for all of this admin's partitions. A key does not show its partition,
//! so a consumer for each would read everything.

use jetjob_jetstream::subjects::JOBS_BUCKET;
use jetjob_jetstream::{Item, Start, Store, StoredMessage, bucket_stream, bucket_subject};
use jetjob_protocol::JobKey;
use tokio::sync::mpsc;

const EDITS_AHEAD: usize = 128;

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
        let reader = Reader { store, followers, last_edits: vec![0; partitions], began_after: 0, position: 0, last: 0 };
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
            tokio::select! {
                Some((partition, follower)) = arrivals.recv() => {
                    let index = usize::from(partition);
                    if follower.after < self.began_after.max(self.last_edits[index]) {
                        items = self.read_after(follower.after.min(self.position));
                    }
                    self.followers[index] = Some(follower);
                    self.tell_position().await;
                }
                Some(item) = items.recv() => self.take(item, items.is_empty()).await,
                else => return,
            }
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
                match JobKey::from_dotted(&message.subject[bucket_subject(JOBS_BUCKET, "").len()..]) {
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
        if let Some(follower) = self.followers[index].as_mut().filter(|follower| follower.after < message.sequence) {
            follower.after = message.sequence;
            let _ = follower.news.send(News::Edit(key, message)).await;
        }
    }

    async fn tell_position(&mut self) {
        for follower in self.followers.iter_mut().flatten().filter(|follower| follower.after < self.position) {
            follower.after = self.position;
            let _ = follower.news.send(News::Through(self.position)).await;
        }
    }
}
