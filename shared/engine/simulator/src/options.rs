//! How to run a seed.

/// A safeguard to leave out, to show that the checker notices.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Sabotage {
    /// The journal stores an append whatever sequence it expects.
    Fence,
    /// An attempt that runs is granted to whoever else asks.
    GrantCheck,
    /// Any result for a shard counts for the attempt that is running.
    ResultDedup,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub sabotage: Option<Sabotage>,
    /// Prints the journal, the faults and what handlers do.
    pub trace: bool,
    /// Puts the journal, and what really happened, in the report.
    pub truth: bool,
}
