//! The job definition, and its reader. People write definitions, so they are read strictly.

mod choices;
mod definition;
mod error;
mod read;
mod schedule;
mod settings;
mod step;
mod stored;
mod suggest;

pub use choices::{ExitCodes, Misfire, OnDisconnect, Overlap, Route, When};
pub use definition::{Expect, Job};
pub use error::FieldError;
pub use schedule::{Schedule, Ticks};
pub use settings::Settings;
pub use step::{Step, Steps, in_order};
pub use stored::{Alias, Pause, StoredJob};
pub use suggest::suggest;
