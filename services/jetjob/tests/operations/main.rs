//! What an operator does: configures NATS, looks inside it, backs up, restores and upgrades.

mod backup;
mod fixture;
mod imports;
mod inspecting;
mod isolation;
mod rolling;
mod secure;
mod support;
