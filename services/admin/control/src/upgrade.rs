//! The only part of the operations that knows what older versions stored.

use std::collections::BTreeMap;

use jetjob_admin_channels::seal_for_all;
use jetjob_admin_history::jobs::Saved;
use jetjob_api::AuditEntry;
use jetjob_jetstream::subjects::JOBS_BUCKET;
use jetjob_jetstream::{StoreError, to_json};
use jetjob_job::{Job, Pause, StoredJob};
use jetjob_protocol::JobKey;

use crate::operations::Control;

const ENTRIES_AT_ONCE: usize = 1000;

/// Rewrites what was stored up to format `from`, once the level is above it. It may be cut short and run again, also
/// by two admins at once.
pub async fn migrate(control: &Control, from: u32) -> Result<(), StoreError> {
    if from < 2 {
        migrate_pauses(control).await?;
        // The bucket keeps one version of a key, so the sealed form takes the plain one out of the stream.
        seal_for_all(&control.channels, control.clock.now().wall).await?;
    }
    Ok(())
}

/// In format 1 a pause by hand is `paused: true` in the definition.
pub fn pause_in_format_1(old: &Saved) -> Saved {
    old.with(old.job.clone().map(|job| Job { paused: true, ..job }))
}

/// Only the audit trail tells a pause by hand from a file's.
async fn migrate_pauses(control: &Control) -> Result<(), StoreError> {
    for (key, pause) in pauses_by_hand(control).await? {
        let Some(stored) = control.store.get(JOBS_BUCKET, &key.dotted()).await? else { continue };
        if let Some(StoredJob { job, by, pause: None, finished, .. }) = stored.decode()?
            && job.paused
        {
            let migrated = StoredJob::new(Job { paused: false, ..job }, Some(pause), by, finished);
            control.store.put(JOBS_BUCKET, &key.dotted(), Some(to_json(&migrated)), Some(stored.sequence)).await?;
        }
    }
    Ok(())
}

/// The jobs whose `paused` was last changed by a pause.
async fn pauses_by_hand(control: &Control) -> Result<Vec<(JobKey, Pause)>, StoreError> {
    let changes_paused = |entry: &AuditEntry| {
        entry.action.starts_with("job.") && entry.differences.iter().any(|it| it.field == "paused")
    };
    let (mut latest, mut cursor) = (BTreeMap::new(), None);
    loop {
        let (entries, next) = control.trail.read(cursor, ENTRIES_AT_ONCE, changes_paused).await?;
        for AuditEntry { at, by, action, target, differences, .. } in entries {
            let note = differences.iter().find(|it| it.field == "note").and_then(|it| Some(it.after.as_str()?.into()));
            let pause = Pause { by, at, note, also_in_definition: false };
            latest.entry(target).or_insert((action == "job.pause").then_some(pause));
        }
        cursor = next;
        if cursor.is_none() {
            return Ok(latest.into_iter().filter_map(|(job, pause)| job.parse().ok().zip(pause)).collect());
        }
    }
}
