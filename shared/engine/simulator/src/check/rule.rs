//! The rules, and how a check says that one is broken.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// Promise 1.
    EveryTickOnce,
    /// Promise 2.
    StartsOnce,
    /// Promise 3.
    RetriesByPolicy,
    /// Promise 4.
    ResultsOnce,
    /// Promise 5.
    NoOverlap,
    TokensRise,
    ChildrenOnce,
    /// With `on_disconnect: cancel`, not even a lost attempt overlaps its successor.
    LeaseHolds,
    /// No attempt is declared lost without cause.
    LostForCause,
    /// A handler gets what its job says, on an executor that may run it.
    GrantIsRight,
    /// A rerun has the due time, the key and the shards that were left of the run that it repeats.
    RerunIsExact,
    /// A step begins once, when those before it allow, and ends as its attempts did.
    StepsInOrder,
    NeedsAreMet,
    /// Each task that has fired gets one record, in turn.
    TasksOnce,
    /// Nothing starts against a calendar, a blackout, labels or a pool.
    RulesHold,
    AnswersAreTrue,
    ReplayAgrees,
    Progress,
    NoPanic,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub rule: Rule,
    pub at_ms: i64,
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is broken at {:.3} s: {}", self.rule, self.at_ms as f64 / 1000.0, self.detail)
    }
}

pub type Checked = Result<(), (Rule, String)>;

macro_rules! require {
    ($rule:ident, $holds:expr, $($detail:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err(($crate::check::rule::Rule::$rule, format!($($detail)*)));
        }
    };
}
pub(super) use require;
