//! Gathers the handlers' notes and the journal's facts into a tally.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::time::sleep;

use crate::clock::{SECOND_US, progress};
use crate::executor::{self, Noop};
use crate::journal::Journal;
use crate::starts::{Start, Totals};
use crate::tally::{Counts, Tally};

/// After this long without a start or a result, the open ticks count as missed.
const STANDSTILL: Duration = Duration::from_secs(30);
const PEER_STANDSTILL: Duration = Duration::from_secs(10);

pub struct Evidence {
    pub tally: Tally,
    pub journal: Option<Journal>,
    pub starts_per_executor: Vec<usize>,
}

impl Evidence {
    pub async fn collect(&mut self, executors: &[Noop]) -> Result<()> {
        if let Some(journal) = &mut self.journal {
            journal.read_into(&mut self.tally).await.context("cannot read the journal")?;
        }
        // Without a due time, a straggler from an earlier load would pass for a tick of this one.
        let first_us = self.tally.plan.first_us() - SECOND_US / 2;
        for (executor, starts) in executors.iter().zip(&mut self.starts_per_executor) {
            let take = |start: Start| {
                if start.due.is_some() || start.at_us >= first_us {
                    self.tally.start(start);
                }
            };
            *starts += executor.take_starts(take).await?;
        }
        Ok(())
    }

    /// Collects until every tick is accounted for, or nothing more happens.
    pub async fn settle(&mut self, executors: &[Noop], before: Totals, starts_only: bool) -> Result<Counts> {
        let standstill = if self.journal.is_some() { STANDSTILL } else { PEER_STANDSTILL };
        let (mut last, mut changed) = (Counts::default(), Instant::now());
        loop {
            self.collect(executors).await?;
            let mut counts = self.tally.counts();
            if self.journal.is_none() {
                // A peer has no journal to read, so its acknowledgement of a result has to do.
                let reported = executor::totals(executors).await?.reported - before.reported;
                counts.runs = if starts_only { counts.results_missing } else { counts.results_missing.min(reported) };
                counts.results_missing -= counts.runs;
            }
            if (counts.missed, counts.results_missing) != (last.missed, last.results_missing) {
                (last, changed) = (counts, Instant::now());
                if counts.open() > 0 {
                    progress(format_args!("waiting for {} ticks", counts.open()));
                }
            }
            if counts.open() == 0 || changed.elapsed() > standstill {
                return Ok(counts);
            }
            sleep(Duration::from_millis(500)).await;
        }
    }
}
