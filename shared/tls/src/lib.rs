//! Serving TLS with a certificate that is read again when it changes, and trusting a private one.

mod acceptor;
mod files;
mod listener;
mod trust;

pub use acceptor::{Acceptor, Args, Stream};
pub use listener::Listener;
pub use trust::trusting;
