//! Serves the web console's files.

use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::response::{IntoResponse, Response};
use jetjob_admin_control::{Failure, Result};

use crate::shared::OPENAPI_PATH;

/// Finds a file of the built console, such as `index.html`.
pub type Console = fn(&str) -> Option<&'static [u8]>;

const POLICY: &str = "default-src 'self'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

pub fn page(console: Option<Console>) -> Response {
    let Some(page) = console.and_then(|find| find("index.html")) else {
        let how = "install Node.js 20.19 or later with npm, and build jetjob again";
        return format!(
            "This jetjob admin was built without its console. To get it, {how}.\nThe API is at {OPENAPI_PATH}\n"
        )
        .into_response();
    };
    let headers = [
        (CONTENT_TYPE, "text/html; charset=utf-8"),
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "no-referrer"),
    ];
    (headers, page).into_response()
}

pub fn asset(console: Option<Console>, path: &str) -> Result<Response> {
    let file = console.and_then(|find| find(path.trim_start_matches('/')));
    let file = file.ok_or_else(|| Failure::not_found("no_route", format!("the console has no file {path}")))?;
    let kind = match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    // A file's name holds a hash of its contents.
    Ok(([(CONTENT_TYPE, kind), (CACHE_CONTROL, "public, max-age=31536000, immutable")], file).into_response())
}
