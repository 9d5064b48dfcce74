//! Serving TLS with a certificate that is read again when it changes, and trusting a private one.

mod acceptor;
mod files;
mod listener;
mod loopback;
mod trust;

pub use acceptor::{Acceptor, Args, Stream};
pub use listener::Listener;
pub use loopback::is_loopback;
pub use trust::trusting;
