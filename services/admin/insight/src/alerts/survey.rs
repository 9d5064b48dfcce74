//! Finds in one slice of the index the jobs whose alerts may have to be raised.

use std::ops::Range;

use jetjob_admin_history::queries::{self, News};
use jetjob_admin_history::signals::incidents_after;
use jetjob_admin_history::{Freshness, Index, IndexError, Source};
use jetjob_api::AlertKind;
use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};

use super::raised::Cursor;

const INCIDENTS_PER_LOOK: usize = 50_000;
/// The first look of a cluster takes in incidents that are this old.
const LOOK_BACK_MS: i64 = 60_000;

#[derive(Serialize, Deserialize)]
pub struct Survey {
    /// The IDs of the incidents that are new, and of none that is known to be beyond the journal's end.
    pub new: Range<i64>,
    pub news: Vec<News>,
    pub overdue: Vec<(JobKey, AlertKind)>,
    /// No incident before this is yet to come.
    pub next: Cursor,
    /// The stored cursor needs to be written, or with `None` must not be.
    pub has_moved: Option<bool>,
}

pub async fn survey(index: Index, (cursor, now): (Option<Cursor>, Timestamp)) -> Result<Survey, IndexError> {
    let (journal, jobs) = tokio::try_join!(index.catch_up(Source::Journal), index.catch_up(Source::Jobs))?;
    // Older runs, or a job that says whom to tell, may be yet to come.
    let (is_current, is_unsure) = (journal == Freshness::Current, index.is_loading() || jobs == Freshness::Behind);
    let survey = index.ask(move |database| {
        let (incarnation, end) = (database.runs.place.incarnation, incidents_after(database.runs.place.sequence));
        let cursor = cursor.filter(|it| it.incarnation == incarnation && (it.next <= end || !is_current));
        let from = match cursor {
            Some(cursor) => cursor.next,
            None => queries::incidents_since(&database.sql, now - LOOK_BACK_MS)?,
        };
        let (news, unread) = queries::news(database, from, INCIDENTS_PER_LOOK)?;
        let complete = incidents_after(database.runs.complete().0);
        Ok(Survey {
            new: from..if is_current { end } else { i64::MAX },
            has_moved: (!is_unsure).then_some(cursor.is_none() || !news.is_empty()),
            news,
            overdue: if is_current { database.overdue(now)? } else { Vec::new() },
            next: Cursor { incarnation, next: unread.unwrap_or(complete).min(complete).max(from) },
        })
    });
    survey.await
}
