//! What someone on call relies on: explanations, findings, alerts, metrics, logins and roles.

mod advice;
mod alerts;
mod audit;
mod channels;
mod doctor;
mod failures;
mod logins;
mod metrics;
mod receiver;
mod renames;
mod reruns;
mod roles;
mod secrets;
#[allow(dead_code, reason = "the tests of the rules use the rest")]
#[path = "../rules/shop.rs"]
mod shop;
mod stored;
mod truths;
mod why;
