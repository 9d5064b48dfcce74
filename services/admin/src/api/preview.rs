//! A schedule's next times, with what is amiss with it.

use axum::Json;
use jetjob_protocol::Timestamp;
use jetjob_schedule::Slip;
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::{Nothing, Params, SmallBody};
use super::problem::Result;
use super::{Backend, plan};
use crate::documents::{self, PreviewRequest};

#[derive(Serialize, ToSchema)]
pub struct Preview {
    /// The schedule's own zone, or else the cluster's.
    zone: String,
    /// Up to five. A `delay` has only its first.
    next: Vec<Timestamp>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// Say when a schedule would fire if it were set now
#[utoipa::path(post, path = "/preview", request_body = PreviewRequest,
    responses((status = 200, description = "Its next times", body = Preview)))]
pub async fn preview(backend: Backend, params: Params<Nothing>, body: SmallBody) -> Result<Json<Preview>> {
    let PreviewRequest { schedule } = body.required()?;
    let Json(documents::Preview { zone, next }) = plan::preview(backend, params, body).await?;
    let cron = schedule.as_object().into_iter().flatten().find(|(field, _)| field.eq_ignore_ascii_case("cron"));
    let slip = cron.and_then(|(_, cron)| Slip::find(cron.as_str()?));
    Ok(Json(Preview { zone, next, warnings: Vec::from_iter(slip.as_ref().map(Slip::to_string)) }))
}
