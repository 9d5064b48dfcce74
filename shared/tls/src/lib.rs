//! Serving TLS with a certificate that is read again when it changes.

mod acceptor;
mod files;
mod listener;

pub use acceptor::{Acceptor, Args, Stream};
pub use listener::Listener;
