//! One module to a command.

pub mod alert;
pub mod app;
pub mod apply;
pub mod audit;
pub mod backup;
pub mod blackout;
pub mod calendar;
pub mod channel;
pub mod cron;
pub mod doctor;
pub mod executor;
pub mod export;
#[cfg(unix)]
pub mod import;
pub mod job;
pub mod login;
pub mod nats;
pub mod plan;
pub mod pool;
pub mod run;
pub mod task;
pub mod token;
pub mod user;
pub mod why;

mod apps_conf;
mod backfill;
mod job_versions;
mod kill;
mod mend;
mod moment;
mod nats_servers;
mod near_miss;
mod password;
mod quota;
mod roles;
mod rules;
mod run_filter;
mod run_output;
mod step_graph;
mod steps;
mod values;

use jetjob_api::Pending;
use jetjob_protocol::{NameError, check_name};

use crate::output;

pub fn parse_name(text: &str) -> Result<String, NameError> {
    check_name(text).map(|()| text.into())
}

/// `done` is a word such as `deleted`.
fn print_done(name: impl std::fmt::Display, done: &str, json: bool) -> anyhow::Result<()> {
    match json {
        true => output::json(&serde_json::json!({done: name.to_string()})),
        false => output::line(format_args!("{name} {done}")),
    }
}

fn print_pending(pending: &Pending, json: bool) -> anyhow::Result<()> {
    match pending.id {
        _ if json => output::json(pending),
        Some(id) => output::line(format_args!("run {id} pending: {}", pending.detail)),
        None => output::line(format_args!("pending: {}", pending.detail)),
    }
}
