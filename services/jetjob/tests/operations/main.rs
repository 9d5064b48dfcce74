//! What an operator does: configures NATS, looks inside it, backs up, restores and upgrades.

mod adding_apps;
mod backup;
mod fixture;
mod imports;
mod inspecting;
mod isolation;
mod leaves;
mod limits;
mod rolling;
mod secure;
mod support;
