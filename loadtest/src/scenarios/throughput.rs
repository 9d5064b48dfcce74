//! The search for the highest rate that is held.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::bare_queue;
use crate::clock::{elapsed, progress};
use crate::harness::{Harness, Outcome, System};
use crate::options::{MOST_JOBS, up_to};
use crate::peer::Kind;
use crate::plan::Load;
use crate::report::merged;

const LATENESS_MS: f64 = 1000.0;
/// Results and the index may end this long after the last due time: a second after the window.
const DONE_MS: f64 = 2000.0;
const MOST_TRIALS: usize = 12;
/// The search ends when the rates that were and were not held are this close.
const CLOSE_ENOUGH: f64 = 1.06;
const QUICK_SECONDS: f64 = 40.0;

#[derive(clap::Args)]
pub struct Search {
    /// Hold this one rate, with no search and no bare queue, as for profiling
    #[arg(long, value_name = "N", value_parser = up_to(MOST_JOBS), conflicts_with = "from")]
    rate: Option<u32>,
    /// The rate to try first [default: the bare queue's, or 2000 with --program]
    #[arg(long, value_name = "N", value_parser = up_to(MOST_JOBS))]
    from: Option<u32>,
}

pub async fn run(harness: &Harness, search: &Search) -> Result<Value> {
    let options = &harness.options;
    let seconds = options.seconds(20, 3);
    let (bare, usual_start) = match &harness.system {
        _ if options.program.is_some() => (None, 2000),
        System::Jetjob(jetjob) if search.rate.is_none() => {
            let window = Duration::from_secs(options.size(None, 5, 1).into());
            let bare = bare_queue::measure(jetjob, &harness.app, window).await?;
            (Some(bare), bare.ceil() as u32)
        }
        System::Peer(peer) if peer.kind == Kind::XxlJob => (None, 200),
        _ => (None, 4000),
    };

    let mut rate = search.rate.or(search.from).unwrap_or(usual_start);
    let (mut trials, mut best, mut failed) = (Vec::new(), None::<Outcome>, None::<Outcome>);
    loop {
        let outcome = harness.measure(harness.schedule(Load::warmed(rate, seconds)).await?).await?;
        let (shortfall, p99) =
            (shortfall(&outcome, options.peer.peer.is_some()), outcome.lateness_ms.map(|lateness| lateness.p99));
        let verdict = shortfall.unwrap_or("held");
        progress(format_args!("{rate} a second: {verdict}; p99 {:.0} ms", p99.unwrap_or(f64::NAN)));
        trials.push(merged(json!({"rate": rate, "verdict": verdict, "p99_ms": p99}), outcome.counts));
        // Past its capacity a peer drops ticks, which only ends the search. jetjob may not.
        if options.peer.peer.is_none() || shortfall.is_none() || search.rate.is_some() {
            harness.count(&outcome);
        }
        *(if shortfall.is_none() { &mut best } else { &mut failed }) = Some(outcome);

        let Some(next) = next_rate(best.as_ref(), failed.as_ref()) else { break };
        let load = Load::warmed(next, seconds);
        // Half as long again covers a backlog, and reading the journal.
        let is_out_of_time = elapsed() + harness.lead(&load) + 1.5 * f64::from(load.length() + 1) > QUICK_SECONDS;
        if search.rate.is_some() || trials.len() == MOST_TRIALS || options.quick && is_out_of_time {
            break;
        }
        rate = next;
    }

    harness.expect(best.is_some() || search.rate.is_some(), "no rate was held");
    let held = best.as_ref().map_or(0, |best| best.rate);
    let figures = json!({
        "runs_per_second": held,
        "lowest_rate_not_held": failed.as_ref().map(|failed| failed.rate),
        "bare_queue_per_second": bare.map(f64::round),
        "times_bare_queue": bare.map(|bare| f64::from(held) / bare),
        "trials": trials,
    });
    Ok(merged(figures, best.or(failed)))
}

/// A peer may take in results as late as it likes, since our stand-in for its executor may be what slows that.
pub fn shortfall(outcome: &Outcome, is_peer: bool) -> Option<&'static str> {
    if outcome.counts.runs < outcome.counts.ticks {
        Some("not every tick ran once")
    } else if outcome.lateness_ms.is_none_or(|lateness| lateness.p99 >= LATENESS_MS) {
        Some("too late")
    } else if !is_peer && outcome.results_done_ms > DONE_MS {
        Some("results fell behind")
    } else if outcome.index_done_ms.is_some_and(|done| done > DONE_MS) {
        Some("the index fell behind")
    } else {
        None
    }
}

fn next_rate(best: Option<&Outcome>, failed: Option<&Outcome>) -> Option<u32> {
    let next = match (best, failed.map(|failed| f64::from(failed.rate))) {
        (None, failed) => failed? / 2.0,
        (Some(best), None) => f64::from(best.rate) * headroom(best).clamp(1.15, 5.0),
        (Some(best), Some(failed)) if failed < f64::from(best.rate + 1) * CLOSE_ENOUGH => return None,
        (Some(best), Some(failed)) => (f64::from(best.rate) * failed).sqrt(),
    };
    Some(next.round() as u32).filter(|next| (2..=MOST_JOBS).contains(&u64::from(*next)))
}

/// By how much the rate could grow before lateness or the processors set a limit.
fn headroom(held: &Outcome) -> f64 {
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
    let used: f64 = held.processes.values().map(|usage| usage.cores).sum();
    let p99 = held.lateness_ms.map_or(LATENESS_MS, |lateness| lateness.p99.max(1.0));
    0.9 * (LATENESS_MS / p99).min(cores / used)
}
