//! The job definition and the rules that jobs share, with their readers. People write them, so they are read strictly.

mod blackout;
mod calendar;
mod canary;
mod choices;
mod definition;
mod error;
mod pool;
mod read;
mod rules;
mod schedule;
mod settings;
mod shadow;
mod shared;
mod step;
mod stored;
mod suggest;
mod template;

pub use blackout::Blackout;
pub use calendar::{Calendar, Date};
pub use canary::Canary;
pub use choices::{ExitCodes, InBlackout, Misfire, OnDisconnect, OnHoliday, Overlap, Route, Weekday, When};
pub use definition::{Expect, Job};
pub use error::FieldError;
pub use jetjob_schedule::{Fate, Part};
pub use pool::{Pool, Rate};
pub use read::check_pool_key;
pub use rules::{Blackouts, Rule, RuleKind, Rules};
pub use schedule::{Schedule, Ticks};
pub use settings::Settings;
pub use shadow::Shadow;
pub use step::{Step, Steps, in_order};
pub use stored::{Alias, ManagedBy, Pause, StoredJob};
pub use suggest::suggest;
