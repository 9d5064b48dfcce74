//! Turns the tables of XXL-JOB 2.2 to 3.5 into job files, and a report of what will differ.
//!
//! [`read_dump`] or a [`Database`] gives the [`Tables`], [`Import`] converts them, and a [`Folder`]
//! holds the files. For jobs in shadow, [`compare`] checks the run [`Log`], and a [`Handover`] moves them.

mod apps;
mod channels;
mod children;
mod compare;
mod convert;
mod database;
mod dump;
mod fire_times;
mod folder;
mod handover;
mod job;
mod log;
mod mark;
mod names;
mod notes;
mod quartz;
mod report;
mod row;
mod save;
mod schedule;
mod tables;
mod zone;

pub use compare::{ON_TIME_MS, compare, ticks_of};
pub use convert::Import;
pub use database::Database;
pub use dump::{Dialect, read_dump};
pub use folder::{Folder, JobFile};
pub use handover::{Handover, Ticking};
pub use job::convert_whole;
pub use log::Log;
pub use names::{app_name, hash, id_and_title};
pub use row::Row;
pub use save::Saved;
pub use tables::Tables;
pub use zone::parse_jvm_zone;
