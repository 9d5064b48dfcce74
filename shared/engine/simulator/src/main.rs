use std::io::{Write, stdout};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use clap::Parser;
use jetjob_simulator::{Options, Sabotage, Tally, simulate};

const PROGRESS_EVERY: Duration = Duration::from_secs(10);
const MOST_SHOWN: u64 = 20;

/// Checks jetjob's promises against jobs and faults drawn from seeds. Exits with 1 if one is broken.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// How many seeds to run
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The first of them
    #[arg(long, default_value_t = 0)]
    first_seed: u64,
    /// Run only this seed
    #[arg(long, conflicts_with_all = ["seeds", "first_seed"])]
    seed: Option<u64>,
    /// Print the seed's journal, its faults and what its handlers did
    #[arg(long, requires = "seed", conflicts_with_all = ["seeds", "first_seed"])]
    trace: bool,
    /// Leave out a safeguard, to see the checker notice
    #[arg(long)]
    sabotage: Option<Sabotage>,
    /// [default: one for each core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let options = Options { sabotage: arguments.sabotage, trace: arguments.trace, truth: false };
    let (first, count) = arguments.seed.map_or((arguments.first_seed, arguments.seeds), |seed| (seed, 1));
    let threads = arguments.threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);

    let (began, taken) = (Instant::now(), &AtomicU64::new(0));
    let (mut tally, mut failed, mut simulated_ms) = (Tally::default(), 0, 0);
    std::thread::scope(|scope| {
        let (sender, reports) = sync_channel(64);
        for sender in std::iter::repeat_n(sender, threads.min(count as usize)) {
            scope.spawn(move || {
                let offsets = std::iter::repeat_with(|| taken.fetch_add(1, Ordering::Relaxed));
                let mut seeds = offsets.take_while(|offset| *offset < count).map(|offset| first.wrapping_add(offset));
                seeds.try_for_each(|seed| sender.send((seed, simulate(seed, options))).ok())
            });
        }
        let mut shown_at = began;
        for ((seed, report), done) in reports.into_iter().zip(1u64..) {
            tally.merge(report.tally);
            simulated_ms += report.simulated_ms;
            if let Some(violation) = report.violation {
                failed += 1;
                if failed <= MOST_SHOWN {
                    eprintln!("seed {seed}: {violation}");
                }
            }
            if shown_at.elapsed() >= PROGRESS_EVERY {
                shown_at = Instant::now();
                eprintln!("{done} of {count} seeds, {failed} failed, {:.0?}", began.elapsed());
            }
        }
    });

    let hours = simulated_ms as f64 / 3_600_000.0;
    let took = began.elapsed();
    let _ = writeln!(
        stdout(),
        "{tally}{count} seeds from {first}, {hours:.1} simulated hours, {took:.1?}: {failed} failed"
    );
    if failed == 0 {
        return ExitCode::SUCCESS;
    }
    eprintln!("Replay one with --seed N --trace.");
    ExitCode::FAILURE
}
