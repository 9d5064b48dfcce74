//! Gathers from the index what an owner needs to know for a command, and may have forgotten.

use jetjob_admin_history::{Freshness, Record};
use jetjob_api::Status;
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
    let (index, key, id) = (&operations.index, job.clone(), id.clone());
    let found = async {
        let is_current = index.catch_up_whole().await? == Freshness::Current;
        let read = index.ask(move |database| {
            // Every run that has been folded must be found, or the evidence would be false.
            let earlier = keyed_id.map(|id| database.run(id)).transpose()?.flatten();
            let child = due.map(|due| database.child_run(&key, due)).transpose()?.flatten();
            Ok((earlier, child, database.evidence(&id, due.filter(|_| is_current).map(|due| (due - 1, due)))?))
        });
        read.await
    };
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
    if !matches!(operations.index.catch_up_whole().await, Ok(Freshness::Current)) {
        return Ok(None);
    }
    let id = id.clone();
    let evidence = operations.index.ask(move |database| database.evidence(&id, Some((from - 1, to)))).await?;
    // They must fit in one message.
    if evidence.gaps.len() > BACKLOG_TICKS {
        return Err(operations.refusal(Reason::new(Why::TooManyGaps { most: BACKLOG_TICKS })));
    }
    Ok(operations.sendable(evidence))
}
