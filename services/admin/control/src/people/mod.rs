//! Users, tokens and logins.

mod allowances;
pub mod identities;
mod logins;
mod operations;
mod passwords;
mod roles;
pub mod secrets;
