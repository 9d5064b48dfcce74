//! In format 1 a pause by hand is `paused: true` in the definition. Only the audit trail tells it from a file's.

use std::collections::BTreeMap;

use jetjob_api::AuditEntry;
use jetjob_job::{Job, Pause, StoredJob};
use jetjob_protocol::JobKey;
use jetjob_protocol::subjects::JOBS_BUCKET;

use crate::index::jobs::Saved;
use crate::node::Node;
use crate::store::{StoreError, to_json};

const ENTRIES_AT_ONCE: usize = 1000;

pub fn pause_in_format_1(old: &Saved) -> Saved {
    old.with(old.job.clone().map(|job| Job { paused: true, ..job }))
}

pub async fn migrate(node: &Node) -> Result<(), StoreError> {
    for (key, pause) in pauses_by_hand(node).await? {
        let Some(stored) = node.bulk.get(JOBS_BUCKET, &key.dotted()).await? else { continue };
        if let Some(StoredJob { job, by, pause: None, finished, .. }) = stored.decode()?
            && job.paused
        {
            let migrated = StoredJob::new(Job { paused: false, ..job }, Some(pause), by, finished);
            node.bulk.put(JOBS_BUCKET, &key.dotted(), Some(to_json(&migrated)), Some(stored.sequence)).await?;
        }
    }
    Ok(())
}

/// The jobs whose `paused` was last changed by a pause.
async fn pauses_by_hand(node: &Node) -> Result<Vec<(JobKey, Pause)>, StoreError> {
    let changes_paused = |entry: &AuditEntry| {
        entry.action.starts_with("job.") && entry.differences.iter().any(|it| it.field == "paused")
    };
    let (mut latest, mut cursor) = (BTreeMap::new(), None);
    loop {
        let (entries, next) = node.read_audit(cursor, ENTRIES_AT_ONCE, changes_paused).await?;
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
