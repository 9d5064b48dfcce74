//! Each admin's copy of the task logs, in a SQLite file. So tasks need no memory, and any admin can take them over at once.

mod cleaning;
mod copy;
mod known;
mod queries;
mod tasks;
#[cfg(test)]
mod tests;

pub use copy::Copy;
pub use known::Known;
pub use tasks::Tasks;
