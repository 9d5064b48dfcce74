//! Reasons, and the English and Chinese text for people.

mod lang;
mod reason;
mod text;

pub use lang::Lang;
pub use reason::{Code, Reason};
pub use text::{moment, quote, some_of, span, time};
