//! What explanations, findings, alerts and metrics ask of other admins' indexes.

use jetjob_admin_history::Questions;

use crate::alerts::examine::{count_incidents, examine};
use crate::alerts::survey::survey;
use crate::doctor::apps::suspects;
use crate::doctor::runs::{late_jobs, unheard_runs};
use crate::metrics::open_runs;
use crate::why::search::{search, upstream};

/// With those of the operations and of the index itself.
pub fn questions() -> Questions {
    let all = jetjob_admin_control::questions().with(count_incidents).with(examine).with(survey).with(suspects);
    all.with(late_jobs).with(unheard_runs).with(open_runs).with(search).with(upstream)
}
