//! A time in which another scheduler runs a job, and jetjob only puts its ticks on record.

use std::ops::Range;

use jetjob_protocol::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Shadow {
    Always(bool),
    Between {
        /// The first instant in shadow.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        from: Option<Timestamp>,
        /// The first instant after it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        until: Option<Timestamp>,
    },
}

impl Shadow {
    pub fn range(self) -> Range<Timestamp> {
        match self {
            Self::Always(is_on) => Timestamp(0)..if is_on { Timestamp::MAX } else { Timestamp(0) },
            Self::Between { from, until } => from.unwrap_or(Timestamp(0))..until.unwrap_or(Timestamp::MAX),
        }
    }

    pub fn ends(self) -> bool {
        self.range().end < Timestamp::MAX
    }
}
