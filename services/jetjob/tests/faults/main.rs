//! Failures of the store and of clocks, on real processes, judged by what handlers wrote.

mod clocks;
mod outages;
mod retention;
mod site;
mod two_stores;
