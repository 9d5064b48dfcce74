//! A cookie that lets the holder of the root token read while NATS, which has the logins, is away.
//!
//! Nothing stores it, so nothing can end it early. That is why it counts only while no login can be checked.

use axum::http::HeaderMap;
use axum::http::header::HeaderName;
use jetjob_admin_channels::hmac_sha256;
use jetjob_admin_control::is_same;
use jetjob_protocol::{Period, Timestamp};

use crate::cookies::{COOKIE_PREFIX, named_cookie, value_of};

fn sign(root_token: &str, text: &str) -> String {
    hmac_sha256(root_token, &format!("pass {text}")).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Cookies ignore ports, and an admin that waits for NATS does not know its cluster yet.
fn name(root_token: &str) -> String {
    format!("{COOKIE_PREFIX}pass-{}", &sign(root_token, "name")[..4])
}

/// With no time to last, it takes the pass away.
pub fn set_pass(root_token: &str, headers: &HeaderMap, lasts: Period) -> (HeaderName, String) {
    let until = (Timestamp::now() + lasts.0).0.to_string();
    let value = if lasts.0 > 0 { format!("{until}.{}", sign(root_token, &until)) } else { String::new() };
    named_cookie(name(root_token), headers, &value, lasts)
}

pub fn has_pass(root_token: &str, headers: &HeaderMap) -> bool {
    let value = value_of(headers, &name(root_token)).unwrap_or_default();
    value.split_once('.').is_some_and(|(until, signature)| {
        is_same(signature, &sign(root_token, until)) && until.parse().is_ok_and(|at| Timestamp(at) > Timestamp::now())
    })
}
