//! The product as its users run it: real processes on a real NATS server, judged by what handlers wrote.

mod access;
mod api;
mod apply;
mod checkpoints;
mod clocks;
mod commands;
mod delivery;
mod dev;
mod edits;
mod formats;
mod ledger;
mod limits;
mod malformed;
mod restart;
mod starting;
mod streams;
mod support;
mod takeover;
mod tasks;
