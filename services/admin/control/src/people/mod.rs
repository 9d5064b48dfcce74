//! Users, tokens and logins.

mod allowances;
pub mod identities;
mod logins;
mod members;
mod operations;
mod passwords;
mod roles;
pub mod secrets;
