//! The cookie that holds a login.

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};
use cookie::{Cookie, SameSite};
use jetjob_admin_control::Control;
use jetjob_protocol::Period;

pub const COOKIE_PREFIX: &str = "jetjob-";

/// Cookies ignore ports, so each cluster has its own.
fn cookie_name(control: &Control) -> String {
    format!("{COOKIE_PREFIX}{:08x}", control.cluster.info.id.as_fields().0)
}

fn cookies(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    let lines = headers.get_all(COOKIE).into_iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.flat_map(Cookie::split_parse).flatten()
}

pub fn has_cookie(headers: &HeaderMap) -> bool {
    cookies(headers).any(|cookie| cookie.name().starts_with(COOKIE_PREFIX))
}

pub fn value_of(headers: &HeaderMap, name: &str) -> Option<String> {
    cookies(headers).find(|cookie| cookie.name() == name).map(|cookie| cookie.value().into())
}

pub fn session_in(headers: &HeaderMap, control: &Control) -> Option<String> {
    value_of(headers, &cookie_name(control))
}

pub fn set_cookie(control: &Control, headers: &HeaderMap, session: &str, lasts: Period) -> (HeaderName, String) {
    named_cookie(cookie_name(control), headers, session, lasts)
}

/// With no path, a browser keeps it for `/api/v1` under whatever prefix a proxy adds.
pub fn named_cookie(name: String, headers: &HeaderMap, value: &str, lasts: Period) -> (HeaderName, String) {
    let is_https = |name: &str| headers.get(name).is_some_and(|value| value.as_bytes().starts_with(b"https"));
    let cookie = Cookie::build((name, value)).http_only(true).same_site(SameSite::Strict);
    let cookie = cookie.secure(is_https("Origin") || is_https("X-Forwarded-Proto"));
    (SET_COOKIE, cookie.max_age(cookie::time::Duration::milliseconds(lasts.0)).to_string())
}
