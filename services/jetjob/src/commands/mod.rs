//! One module to a command.

pub mod app;
pub mod apply;
pub mod backup;
pub mod cron;
pub mod executor;
pub mod import;
pub mod job;
pub mod run;

mod near_miss;

use jetjob_protocol::api::Pending;
use jetjob_protocol::{NameError, check_name};

use crate::output;

pub fn parse_name(text: &str) -> Result<String, NameError> {
    check_name(text).map(|()| text.into())
}

fn print_pending(pending: &Pending, json: bool) -> anyhow::Result<()> {
    match pending.id {
        _ if json => output::json(pending),
        Some(id) => output::line(format_args!("run {id} pending: {}", pending.detail)),
        None => output::line(format_args!("pending: {}", pending.detail)),
    }
}
