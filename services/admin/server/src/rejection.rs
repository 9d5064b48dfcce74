//! Errors, as RFC 9457 problem documents.

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use jetjob_admin_control::Failure;
use jetjob_api::Problem;
use jetjob_protocol::limits::cut;

pub const MEDIA_TYPE: &str = "application/problem+json";
/// Of a text that may quote the request.
const TEXT_BYTES: usize = 4096;

pub type Answer<T> = Result<T, Rejection>;

pub struct Rejection(Failure);

impl Rejection {
    pub fn is_outage(&self) -> bool {
        self.0.status == StatusCode::SERVICE_UNAVAILABLE
    }
}

impl<E: Into<Failure>> From<E> for Rejection {
    fn from(cause: E) -> Self {
        Self(cause.into())
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let Failure { status, code, mut detail, mut errors, retry_after } = self.0;
        cut(&mut detail, TEXT_BYTES);
        for text in errors.iter_mut().flat_map(|error| [&mut error.field, &mut error.message]) {
            cut(text, TEXT_BYTES);
        }
        let title = status.canonical_reason().unwrap_or_default().into();
        let problem = Problem { r#type: "about:blank".into(), title, status: status.as_u16(), detail, code, errors };
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, "Bearer".into())]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(RETRY_AFTER, "1".into())]),
            _ => retry_after.map(|wait| [(RETRY_AFTER, (wait.0 / 1000).to_string())]),
        };
        (status, [(CONTENT_TYPE, MEDIA_TYPE)], advice, Extension(problem.clone()), Json(problem)).into_response()
    }
}
