//! The admin as a whole, and its HTTP API.

mod admin;
mod answers;
mod connections;
mod console;
mod cookies;
mod extract;
mod guard;
mod intake;
mod json;
mod openapi;
mod options;
mod pass;
mod rejection;
mod router;
mod routes;
mod shared;
mod token;
mod translation;
mod work;

pub use admin::{Admin, LoginLinks};
pub use console::Console;
pub use options::Options;
pub use token::kept_token;
