//! A handler reads its request, calls one operation, and answers.

pub mod alerts;
pub mod apply;
pub mod apps;
pub mod audit;
pub mod channels;
pub mod commands;
pub mod comparisons;
pub mod executors;
pub mod insight;
pub mod jobs;
pub mod login;
pub mod mending;
pub mod people;
pub mod rules;
pub mod runs;
pub mod steps;
pub mod tasks;
pub mod versions;
