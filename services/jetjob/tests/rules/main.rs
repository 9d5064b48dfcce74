//! The scheduling rules, on real processes, judged by what handlers wrote.

mod by_hand;
mod calendars;
mod children;
mod downtime;
mod finished;
mod gaps;
mod handlers;
mod kills;
mod languages;
mod logs;
mod loss;
mod overlap;
mod pauses;
mod placement;
mod retries;
mod routes;
mod schedules;
mod secrets;
mod shards;
mod shop;
mod shutdown;
mod sizes;
mod tasks;
mod traces;
mod waiting;
mod workflows;
