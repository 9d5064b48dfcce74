//! `jetjob xxl-bridge`, between a real cluster and fake XXL-JOB executors.

mod fake;
mod faults;
mod kills;
mod managing;
mod placement;
mod serving;
mod site;
mod small_executors;
mod tokens;
