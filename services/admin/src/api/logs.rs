//! A run's log, page by page.

use std::time::{Duration, Instant};

use axum::Json;
use jetjob_protocol::api::LogPage;
use jetjob_protocol::subjects::{self, LOGS_STREAM};
use jetjob_protocol::{JobKey, Timestamp};
use serde::Deserialize;
use utoipa::IntoParams;

use super::Backend;
use super::extract::{self, Params, Path};
use super::log_cursor::{Cursor, Lines};
use super::problem::Result;
use crate::index::Record;

const PAGE_BYTES: usize = 1 << 20;
/// A page ends after this long, even with no lines: the messages may all be other runs'.
const SEARCH_FOR: Duration = Duration::from_millis(500);
/// An admin's clock and the NATS server's may differ.
const CLOCKS_DIFFER_MS: i64 = 6000;
/// Lines can be stored this long after the result, when NATS comes back from an outage.
const TRAILS_MS: i64 = 10_000;
/// A log that trails its result is complete once nothing has been added for this long.
const QUIET_MS: i64 = 1000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// Lines, at most.
    #[param(value_type = Option<u32>, minimum = 1, maximum = 10000, default = 5000)]
    limit: Option<String>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

/// Read a run's log
///
/// A page can be empty and still have more after it. The same cursor comes back while there is nothing new.
#[utoipa::path(get, path = "/runs/{id}/logs", operation_id = "get_run_logs", params(Paging),
    responses((status = 200, description = "The next lines", body = LogPage)))]
pub async fn read(backend: Backend, path: Path, Params(query): Params<Paging>) -> Result<Json<LogPage>> {
    let most = extract::limit(query.limit.as_deref(), 5000, 10_000)?;
    let mut cursor: Cursor = extract::cursor(query.cursor.as_deref())?.unwrap_or_default();
    // The run is read before its log, so that no line can slip in between the last read and the end.
    let record = backend.record(path.run()?).await?;
    let (head, store) = (record.head(), &backend.node.bulk);
    let (started_at, ended_at) = span(&record);
    let Some(started_at) = started_at else {
        return Ok(Json(LogPage { items: Vec::new(), next_cursor: ended_at.is_none().then(|| cursor.to_string()) }));
    };
    if cursor.sequence == 0 {
        cursor.sequence = store.sequence_at(LOGS_STREAM, started_at - CLOCKS_DIFFER_MS).await?.max(1);
    }

    let (subject, began) = (subjects::log(head.job), Instant::now());
    let mut page = Lines { items: Vec::new(), most, bytes_left: PAGE_BYTES };
    let is_complete = loop {
        let Some(message) = store.next(LOGS_STREAM, &subject, cursor.sequence).await? else {
            break match ended_at {
                Some(ended_at) => !is_trailing(&backend, head.job, ended_at).await?,
                None => false,
            };
        };
        if ended_at.is_some_and(|ended_at| message.stored_at > ended_at + CLOCKS_DIFFER_MS + TRAILS_MS) {
            break true;
        }
        if page.is_full() {
            break false;
        }
        let chunks = serde_json::from_slice(&message.payload).unwrap_or_else(|cause| {
            backend.node.count_malformed(&subject, &cause);
            Vec::new()
        });
        cursor.read(message.sequence, chunks, head.id, &mut page);
        if cursor.sequence == message.sequence || began.elapsed() > SEARCH_FOR {
            break false;
        }
    };
    Ok(Json(LogPage { items: page.items, next_cursor: (!is_complete).then(|| cursor.to_string()) }))
}

/// When the run could first write, and when it could last, a late result included.
fn span(record: &Record) -> (Option<Timestamp>, Option<Timestamp>) {
    let head = record.head();
    match record {
        Record::Run(run) => {
            let last_result = run.attempts().filter_map(|attempt| Some(attempt.ended.as_ref()?.1)).max();
            (run.attempts().map(|attempt| attempt.started_at).min(), head.ended_at.and(head.ended_at.max(last_result)))
        }
        Record::Digest(..) => (Some(head.created_at), head.ended_at),
        Record::Skip(_) => (None, head.ended_at),
    }
}

/// An executor holds a result back for its log, but only briefly.
async fn is_trailing(backend: &Backend, job: &JobKey, ended_at: Timestamp) -> Result<bool> {
    let now = backend.node.now().wall;
    if now - ended_at > TRAILS_MS {
        return Ok(false);
    }
    let last = backend.node.bulk.last(LOGS_STREAM, &subjects::log(job)).await?;
    Ok(last.is_some_and(|last| last.stored_at > ended_at && now - last.stored_at < QUIET_MS))
}
