//! Takes one message of the journal or of the jobs bucket into the index.

use jetjob_engine::journal::Entry;
use jetjob_jetstream::{StoredMessage, subjects};
use jetjob_protocol::JobKey;
use tracing::warn;

use crate::database::Database;
use crate::fold::Fit;
use crate::put_off::Pass;
use crate::sources::Sources;

#[derive(PartialEq)]
pub enum Taken {
    Done,
    /// NATS has not given what must come first.
    NotYet,
    /// The journal has lost entries that may be in the index.
    Diverged,
}

impl Sources {
    /// An index that `is_recent` does without the archive.
    pub fn take_entry(
        &self,
        database: &mut Database,
        pass: Pass,
        message: &StoredMessage,
        is_recent: bool,
    ) -> anyhow::Result<Taken> {
        let Sources { store, cluster, clock, slice, .. } = self;
        let partition = message.subject.rsplit('.').next().and_then(|number| number.parse::<u16>().ok());
        let partition = partition.filter(|partition| *partition < cluster.info.partitions);
        let Some(partition) = partition.filter(|partition| *message.subject == subjects::journal(*partition)) else {
            store.count_malformed(&message.subject, "there is no such partition");
            return Ok(Taken::Done);
        };
        if slice.with(partition) != *slice {
            database.runs.reach(pass, clock.time_of(message.stored_at));
            return Ok(Taken::Done);
        }
        let Some(entry) = store.decode::<Entry>(message)? else { return Ok(Taken::Done) };
        match database.runs.fit(pass, partition, &entry) {
            Fit::Next => {}
            Fit::Repeat => return Ok(Taken::Done),
            Fit::Diverged => return Ok(Taken::Diverged),
            Fit::AfterGap => {
                let has_archive = is_recent || self.read_archive(database)?;
                let seed = || self.seed(database, (pass, message.sequence), partition, entry.snapshot);
                match has_archive.then(seed).transpose()?.flatten() {
                    None => return Ok(Taken::NotYet),
                    Some(0) => warn!("partition {partition} has no snapshot, so its history has a gap"),
                    Some(_) => {}
                }
            }
        }
        database.runs.fold(&database.sql, (pass, message.sequence), partition, &entry).map(|()| Taken::Done)
    }

    pub fn take_job(&self, database: &mut Database, message: &StoredMessage) -> anyhow::Result<()> {
        let key = message.subject.splitn(3, '.').nth(2).and_then(|key| JobKey::from_dotted(key).ok());
        let at = self.clock.time_of(message.stored_at);
        key.map_or(Ok(()), |key| database.record_job(&key, message.sequence, at, &message.payload))
    }
}
