//! `jetjob xxl-bridge`, between a real cluster and fake XXL-JOB executors.

mod fake;
mod faults;
mod kills;
mod placement;
mod serving;
mod site;
