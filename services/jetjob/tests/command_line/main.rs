//! The commands for job files, people and those on call, as real processes against a real admin.

mod admins;
mod files;
mod on_call;
mod people;
mod sign_on;
mod support;
mod times;
mod tls;
mod tutorial;
