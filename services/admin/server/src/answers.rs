//! The shapes that answers have in common.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::ETAG;
use axum::response::{IntoResponse, Response};
use jetjob_admin_control::{Carried, Changed};
use jetjob_api::Page;

/// A list that fits in one page.
pub fn all<T>(items: Vec<T>) -> Json<Page<T>> {
    Json(Page { items, next_cursor: None })
}

pub fn changed<T>(Changed { value, is_in_effect }: Changed<T>) -> (StatusCode, Json<T>) {
    (status_if(is_in_effect, StatusCode::OK), Json(value))
}

/// A document, with its revision as the `ETag`.
pub fn revised(status: StatusCode, revision: u64, document: impl serde::Serialize) -> Response {
    (status, [(ETAG, format!("\"{revision}\""))], Json(document)).into_response()
}

pub fn created_if(is_new: bool) -> StatusCode {
    if is_new { StatusCode::CREATED } else { StatusCode::OK }
}

/// `done` if the change is in effect, and 202 if it is only stored so far.
pub fn status_if(is_in_effect: bool, done: StatusCode) -> StatusCode {
    if is_in_effect { done } else { StatusCode::ACCEPTED }
}

/// 202 while no owner has answered.
pub fn carried(done: StatusCode, outcome: Carried<impl serde::Serialize>) -> Response {
    match outcome {
        Carried::Out(value) => (done, Json(value)).into_response(),
        Carried::Later(pending) => (StatusCode::ACCEPTED, Json(pending)).into_response(),
    }
}
