//! Gathers from the index what an owner needs to know for a command, and may have forgotten.

use jetjob_admin_history::{Index, IndexError, Record};
use jetjob_api::{Run, Status};
use jetjob_engine::command::Evidence;
use jetjob_messages::{Reason, Why};
use jetjob_protocol::limits::BACKLOG_TICKS;
use jetjob_protocol::{JobKey, Timestamp};
use uuid::Uuid;

use crate::failure::Result;
use crate::operations::Operations;

pub enum Found {
    /// The key has been used before.
    Run(Box<Record>),
    Evidence(Option<Box<Evidence>>),
}

impl Operations {
    /// An owner of format 1 would drop it.
    fn sendable(&self, evidence: Evidence) -> Option<Box<Evidence>> {
        (self.store.level() >= 2).then(|| Box::new(evidence))
    }
}

/// With the run that has the key, and the one that a parent gave the job for that time.
pub async fn evidence_for_run(
    index: Index,
    (job, id, keyed_id, due): (JobKey, JobKey, Option<Uuid>, Option<Timestamp>),
) -> Result<(Option<Record>, Option<Run>, Evidence), IndexError> {
    let read = index.ask_current(id, move |database, id, is_current| {
        // Every run that has been folded must be found, or the evidence would be false.
        let earlier = keyed_id.map(|id| database.run(id)).transpose()?.flatten();
        let child = due.map(|due| database.child_run(&job, due)).transpose()?.flatten();
        Ok((earlier, child, database.evidence(id, due.filter(|_| is_current).map(|due| (due - 1, due)))?))
    });
    read.await
}

/// For a run by hand. Only a key makes it depend on the index.
pub async fn look_up(
    operations: &Operations,
    (job, id): (&JobKey, &JobKey),
    keyed_id: Option<Uuid>,
    due: Option<Timestamp>,
    force: bool,
) -> Result<Found> {
    if keyed_id.is_none() && due.is_none() {
        return Ok(Found::Evidence(None));
    }
    let found = operations.index.ask_about(job, evidence_for_run, (job.clone(), id.clone(), keyed_id, due));
    let (earlier, child, mut evidence) = match found.await {
        Err(_) if keyed_id.is_none() => return Ok(Found::Evidence(None)),
        found => found?,
    };
    if let Some(record) = earlier {
        return Ok(Found::Run(Box::new(record)));
    }
    if let Some(child) = child {
        if !force && (child.status == Status::Succeeded || !child.status.has_ended()) {
            return Err(operations.refusal(Reason::new(Why::ParentGaveRun { run: child.id })));
        }
        evidence.parent = child.parent.map(Into::into);
    }
    Ok(Found::Evidence(operations.sendable(evidence)))
}

/// With an index that is behind there are none, and the owner names the ticks that it cannot be sure of.
pub async fn gaps_for_backfill(
    operations: &Operations,
    id: &JobKey,
    from: Timestamp,
    to: Timestamp,
) -> Result<Option<Box<Evidence>>> {
    let Some(evidence) = operations.index.evidence(id, (from - 1, to)).await else { return Ok(None) };
    // They must fit in one message.
    if evidence.gaps.len() > BACKLOG_TICKS {
        return Err(operations.refusal(Reason::new(Why::TooManyGaps { most: BACKLOG_TICKS })));
    }
    Ok(operations.sendable(evidence))
}
