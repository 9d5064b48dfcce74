//! `jetjob import`: job files from XXL-JOB, and the move to them and back.

mod compare;
mod files;
mod handover;
mod source;
mod switch;
mod xxl;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write job files and a report from XXL-JOB's database
    Xxl(xxl::Xxl),
    /// Compare the ticks of jobs in shadow with XXL-JOB's log, and show that in the console
    Compare(compare::Compare),
    /// From an instant on, run jobs in shadow here, and stop them in XXL-JOB
    CutOver(handover::Move),
    /// From an instant on, put those jobs in shadow again, and start them in XXL-JOB
    RollBack(handover::Move),
    /// Resume the paused jobs that were running in XXL-JOB, in jetjob and in their files
    Resume(switch::Switch),
    /// Pause those jobs again, in jetjob and in their files
    Pause(switch::Switch),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Xxl(xxl) => xxl.run(),
            Self::Compare(compare) => compare.run().await,
            Self::CutOver(it) => it.cut_over().await,
            Self::RollBack(it) => it.roll_back().await,
            Self::Resume(switch) => switch.resume().await,
            Self::Pause(switch) => switch.pause().await,
        }
    }
}
