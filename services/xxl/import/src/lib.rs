//! Turns the tables of XXL-JOB 2.2 to 3.5 into job files, and a report of what will differ.
//!
//! [`read_dump`] or a [`Database`] gives the [`Tables`], [`Import`] converts them, and a [`Folder`]
//! holds the files.

mod apps;
mod channels;
mod children;
mod convert;
mod database;
mod dump;
mod fire_times;
mod folder;
mod job;
mod mark;
mod names;
mod notes;
mod quartz;
mod report;
mod save;
mod schedule;
mod tables;

pub use convert::Import;
pub use database::Database;
pub use dump::read_dump;
pub use folder::{Folder, JobFile};
pub use save::Saved;
pub use tables::Tables;
