//! Who changed or ran what.

pub mod operations;
pub mod trail;
