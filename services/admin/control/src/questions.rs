//! What the operations ask of other admins' indexes.

use jetjob_admin_history::Questions;

use crate::jobs::versions::app_pauses;
use crate::runs::backfill::failed_run;
use crate::runs::evidence::evidence_for_run;
use crate::runs::failures::latest_rerun;
use crate::runs::kill_all::runs_to_kill;
use crate::runs::series::series;
use crate::shares::uses_of_index;

/// With those of the index itself.
pub fn questions() -> Questions {
    let all = jetjob_admin_history::questions().with(app_pauses).with(failed_run).with(evidence_for_run);
    all.with(latest_rerun).with(runs_to_kill).with(series).with(uses_of_index)
}
