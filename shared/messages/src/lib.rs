//! Reasons, and the English and Chinese text for people.

mod catalogue;
mod code;
mod excess;
mod lang;
mod reason;
mod refusals;
mod rules;
mod selection;
mod status;
mod text;
mod translate;
mod why;
mod workflow;

pub use code::Code;
pub use excess::{Excess, Flood};
pub use lang::Lang;
pub use reason::Reason;
pub use rules::{PoolShortage, RuleWhy};
pub use selection::{Choice, PassedOver, Selection};
pub use status::Status;
pub use text::{moment, quote, size, some_of, span, time};
pub use translate::in_chinese;
pub use why::{Hint, Why};
pub use workflow::{StepWhy, Unmet};
