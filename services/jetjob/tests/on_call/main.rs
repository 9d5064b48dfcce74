//! What someone on call relies on: explanations, findings, alerts, metrics, logins and roles.

mod alerts;
mod audit;
mod channels;
mod doctor;
mod logins;
mod metrics;
mod receiver;
mod roles;
mod secrets;
#[allow(dead_code, reason = "the tests of the rules use the rest")]
#[path = "../rules/shop.rs"]
mod shop;
mod stored;
mod why;
