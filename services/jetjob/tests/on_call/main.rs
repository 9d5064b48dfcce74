//! What someone on call relies on: explanations, findings, alerts, metrics, logins and roles.

mod advice;
mod alerts;
mod audit;
mod channels;
mod dashboard;
mod dependents;
mod doctor;
mod drains;
mod failures;
mod history;
mod logins;
mod metrics;
mod outage;
mod receiver;
mod refusals;
mod renames;
mod reruns;
mod revisions;
mod roles;
mod rules;
mod search;
mod secrets;
mod shares;
#[allow(dead_code, reason = "the tests of the rules use the rest")]
#[path = "../rules/shop.rs"]
mod shop;
mod slices;
mod stored;
mod storms;
mod truths;
mod why;
mod workflows;
