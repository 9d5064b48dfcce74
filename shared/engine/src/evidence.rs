//! What the index tells an owner.

use std::sync::Arc;

use jetjob_protocol::{Parent, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::gaps::Gap;

/// An owner's memory is bounded, and the journal's is long. So the sender of a command looks in its index, and says
/// how far that had got. The owner adds what has happened since, or refuses if it no longer knows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The last of the partition's commands that the index had. None up to it made a run with this ID.
    pub last_command: Option<Uuid>,
    /// The job's gaps in the time that the command is about, in order.
    pub gaps: Vec<Gap>,
    /// The index has every gap after this time.
    pub complete_after: Option<Timestamp>,
    /// The job's latest run for that due time was this parent's child, and the new run repeats it.
    pub parent: Option<Arc<Parent>>,
}
