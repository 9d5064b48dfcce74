//! How much of a stream each app has, so that the largest can give way. NATS counts only messages by subject.
//!
//! The app is the third part of a subject, and the job, if any, the fourth.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use jetjob_protocol::{SmolStr, Timestamp};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use crate::connection::Store;
use crate::message::StoredMessage;
use crate::reader::Item;

/// What the server stores beside a subject, headers and a payload.
const MESSAGE_BYTES: u64 = 34;
/// Messages are counted together up to this size or this time. So a cut is no finer than that.
const STRETCH_BYTES: u64 = 64 << 10;
const STRETCH_MS: i64 = 3_600_000;

pub struct Ledger {
    items: mpsc::Receiver<Item>,
    pub shares: Shares,
    /// All of the stream has been counted, but for the latest.
    pub is_complete: bool,
}

#[derive(Default)]
pub struct Shares(BTreeMap<SmolStr, Share>);

#[derive(Default)]
struct Share {
    bytes: u64,
    stretches: VecDeque<Stretch>,
    /// Each job's first and last sequence.
    jobs: BTreeMap<SmolStr, (u64, u64)>,
}

#[derive(Clone, Copy)]
struct Stretch {
    bytes: u64,
    began: Timestamp,
    last: u64,
    last_at: Timestamp,
}

/// An app's messages up to and including one.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    pub app: SmolStr,
    pub sequence: u64,
    pub stored_at: Timestamp,
    /// The jobs that may have some of them.
    pub jobs: Vec<SmolStr>,
}

impl Ledger {
    pub fn of(store: &Store, stream: &str) -> Self {
        Self { items: store.read_sizes(stream), shares: Shares::default(), is_complete: false }
    }

    /// Counts what is written in this time.
    pub async fn follow_for(&mut self, time: Duration) {
        let deadline = Instant::now() + time;
        while let Ok(Some(item)) = timeout_at(deadline, self.items.recv()).await {
            match item {
                Item::Opened(_) => {}
                Item::Restarted => (self.shares, self.is_complete) = Default::default(),
                Item::CaughtUp(_) => self.is_complete = true,
                Item::Message(StoredMessage { subject, payload, sequence, stored_at }) => {
                    let bytes = serde_json::from_slice::<u32>(&payload).unwrap_or(0);
                    self.shares.add(&subject, bytes.into(), sequence, stored_at);
                }
            }
        }
    }
}

impl Shares {
    fn add(&mut self, subject: &str, bytes: u64, sequence: u64, at: Timestamp) {
        let (mut parts, bytes) = (subject.split('.').skip(2), bytes + subject.len() as u64 + MESSAGE_BYTES);
        let share = self.0.entry(parts.next().unwrap_or_default().into()).or_default();
        share.bytes += bytes;
        match share.stretches.back_mut().filter(|last| last.bytes < STRETCH_BYTES && at - last.began < STRETCH_MS) {
            Some(last) => *last = Stretch { bytes: last.bytes + bytes, began: last.began, last: sequence, last_at: at },
            None => share.stretches.push_back(Stretch { bytes, began: at, last: sequence, last_at: at }),
        }
        if let Some(job) = parts.next() {
            share.jobs.entry(job.into()).or_insert((sequence, sequence)).1 = sequence;
        }
    }

    pub fn sizes(&self) -> impl Iterator<Item = (&SmolStr, u64)> {
        self.0.iter().map(|(app, share)| (app, share.bytes))
    }

    /// The most that each app may keep, if all together are to fit in `room`. Only the largest have more.
    pub fn fair_share(&self, room: u64) -> u64 {
        let (mut sizes, mut left) = (Vec::from_iter(self.sizes().map(|(_, bytes)| bytes)), room);
        sizes.sort_unstable();
        for (size, apps) in sizes.iter().zip((1..=sizes.len() as u64).rev()) {
            if size * apps > left {
                return left / apps;
            }
            left -= size;
        }
        u64::MAX
    }

    /// The oldest messages that must go for the app to have no more than `most`.
    pub fn cut_to(&self, app: &str, most: u64) -> Option<Cut> {
        let share = self.0.get(app)?;
        let mut left = share.bytes;
        let must_go = |stretch: &&Stretch| {
            let before = left;
            left -= stretch.bytes;
            before > most
        };
        let Stretch { last, last_at, .. } = *share.stretches.iter().take_while(must_go).last()?;
        let jobs = share.jobs.iter().filter(|(_, (first, _))| *first <= last).map(|(job, _)| job.clone());
        Some(Cut { app: app.into(), sequence: last, stored_at: last_at, jobs: jobs.collect() })
    }

    /// Forgets the messages up to a sequence: one app's, or those of all.
    pub fn forget(&mut self, only: Option<&str>, through: u64) {
        self.0.retain(|app, share| {
            let count = share.stretches.len();
            while let Some(gone) =
                share.stretches.pop_front_if(|it| it.last <= through && only.is_none_or(|only| only == app))
            {
                share.bytes -= gone.bytes;
            }
            if share.stretches.len() < count {
                share.jobs.retain(|_, (_, last)| *last > through);
            }
            share.bytes > 0
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_apps_give_way_down_to_one_level_and_the_others_keep_all() {
        let (mut shares, mut sequences) = (Shares::default(), 1..);
        for (subject, messages) in
            [("quiet.monthly", 2), ("loud.rare", 1), ("busy.job", 30), ("loud.job", 59), ("loud.new", 10)]
        {
            for sequence in sequences.by_ref().take(messages) {
                let subject = format!("jetjob.log.{subject}");
                shares.add(&subject, (1 << 20) - MESSAGE_BYTES - subject.len() as u64, sequence, Timestamp(0));
            }
        }
        assert_eq!([102, 82, 42].map(|room| shares.fair_share(room << 20) >> 20), [u64::MAX >> 20, 50, 20]);
        assert_eq!(shares.cut_to("quiet", 20 << 20), None);
        let cut = shares.cut_to("loud", 20 << 20).unwrap();
        assert_eq!((cut.sequence, cut.jobs), (82, vec!["job".into(), "rare".into()]));
        shares.forget(Some("loud"), cut.sequence);
        assert_eq!(Vec::from_iter(shares.sizes().map(|(_, bytes)| bytes >> 20)), [30, 20, 2]);
        assert_eq!(shares.cut_to("loud", 0).unwrap().jobs, ["job", "new"]);
    }
}
