use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One thing that is wrong with a job or a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{field}: {message}")]
pub struct FieldError {
    /// A path such as `schedule.cron` or `children[1]`.
    pub field: String,
    pub message: String,
}
