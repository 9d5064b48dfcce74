//! What the admin concludes from the record: why, doctor, alerts and metrics. It changes no job and no run.

mod alerts;
mod doctor;
mod health;
mod metrics;
mod overview;
mod questions;
#[cfg(test)]
mod simulated;
mod why;

pub use alerts::deliver::deliver_alerts;
pub use alerts::service::Alerts;
pub use alerts::watch::watch_alerts;
pub use doctor::diagnose;
pub use health::{describe_cluster, health};
pub use metrics::Metrics;
pub use overview::{failing, family, stats, upcoming};
pub use questions::questions;
pub use why::{why_run, why_task, why_tick};
