//! The scheduling rules, by example.

mod bench;
mod by_hand;
mod calendars;
mod children;
mod clocks;
mod fairness;
mod misfire;
mod overlap;
mod placement;
mod reasons;
mod recovery;
mod results;
mod routes;
mod schedules;
mod shadow;
mod steps;
mod tasks;
mod traces;
mod zones;
