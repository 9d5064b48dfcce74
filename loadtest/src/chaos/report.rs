//! The outcome of a fault run, as Markdown or JSON.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::audit::Audit;
use super::impact::Impact;
use super::kind::Kind;

#[derive(Serialize)]
pub struct Report {
    pub seed: u64,
    pub seconds: f64,
    /// Why the run ended early, if it did.
    pub breakdown: Option<String>,
    #[serde(flatten)]
    pub audit: Audit,
    pub limits_missed: Vec<String>,
    kinds: Vec<Row>,
    faults: Vec<Impact>,
}

#[derive(Serialize)]
struct Row {
    kind: Kind,
    count: usize,
    median_recovery_ms: i64,
    worst_recovery_ms: i64,
    late_ms: i64,
    directed_late_ms: i64,
    failed_runs: u64,
    limits: Vec<&'static str>,
    within_limits: usize,
}

impl Row {
    fn of(kind: Kind, mut faults: Vec<&Impact>) -> Self {
        faults.sort_by_key(|fault| fault.recovery_ms);
        let worst = |of: fn(&Impact) -> i64| faults.iter().map(|fault| of(fault)).max().unwrap_or(0);
        Self {
            kind,
            count: faults.len(),
            median_recovery_ms: faults[faults.len() / 2].recovery_ms,
            worst_recovery_ms: worst(|fault| fault.recovery_ms),
            late_ms: worst(|fault| fault.late_ms),
            directed_late_ms: worst(|fault| fault.directed_late_ms),
            failed_runs: faults.iter().map(|fault| fault.failed_runs).sum(),
            limits: faults[0].limits().into_iter().map(|(limit, _)| limit).collect(),
            within_limits: faults.iter().filter(|fault| fault.limits().iter().all(|(_, kept)| *kept)).count(),
        }
    }
}

impl Report {
    pub fn new(seed: u64, seconds: f64, breakdown: Option<String>, audit: Audit, faults: Vec<Impact>) -> Self {
        let (mut by_kind, mut limits_missed) = (BTreeMap::<Kind, Vec<&Impact>>::new(), Vec::new());
        for (fault, number) in faults.iter().zip(1..) {
            let strike = &fault.strike;
            by_kind.entry(strike.kind).or_default().push(fault);
            limits_missed.extend(fault.limits().into_iter().filter(|(_, kept)| !kept).map(|(limit, _)| {
                format!("fault {number}, {} of {} at {}: {limit}", strike.kind, strike.target, strike.began)
            }));
        }
        let kinds = by_kind.into_iter().map(|(kind, faults)| Row::of(kind, faults)).collect();
        Self { seed, seconds, breakdown, audit, limits_missed, kinds, faults }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, seconds, audit, .. } = self;
        writeln!(f, "{} faults from seed {seed}, in {:.1} minutes.\n", self.faults.len(), seconds / 60.0)?;
        writeln!(
            f,
            "| Ticks due | Attempts started | Missed, on record | Doubled | Unexplained | Overlaps | Results lost |"
        )?;
        writeln!(f, "|--:|--:|--:|--:|--:|--:|--:|")?;
        let Audit { ticks_due, attempts_started, doubled, unexplained, overlaps, results_lost, .. } = audit;
        let missed: u64 = audit.ticks_missed.values().sum();
        writeln!(
            f,
            "| {ticks_due} | {attempts_started} | {missed} | {doubled} | {unexplained} | {overlaps} | {results_lost} |\n"
        )?;
        if missed > 0 {
            let reasons: Vec<_> = audit.ticks_missed.iter().map(|(code, count)| format!("{count} `{code}`")).collect();
            writeln!(f, "Missed ticks by reason: {}.", reasons.join(", "))?;
        }
        let tasks: Vec<_> = audit.tasks.iter().map(|(told, count)| format!("{count} `{told}`")).collect();
        writeln!(f, "Tasks, by what their caller was told: {}.", tasks.join(", "))?;
        writeln!(f, "Handlers killed between returning and reporting: {}.\n", audit.killed_before_reporting)?;

        writeln!(
            f,
            "| Fault | Count | Recovery, median | Recovery, worst | Latest tick, default route \
                     | Latest tick, other routes | Failed runs | Limit | Kept |"
        )?;
        writeln!(f, "|---|--:|--:|--:|--:|--:|--:|---|--:|")?;
        for row in &self.kinds {
            let Row { kind, count, failed_runs, .. } = row;
            let times = [row.median_recovery_ms, row.worst_recovery_ms, row.late_ms, row.directed_late_ms];
            let times = times.map(|milliseconds| format!("{:.2} s", milliseconds as f64 / 1000.0)).join(" | ");
            let kept = if row.limits.is_empty() { String::new() } else { format!("{} of {count}", row.within_limits) };
            let mark = if kind.stops_jetstream() { " †" } else { "" };
            writeln!(f, "| `{kind}`{mark} | {count} | {times} | {failed_runs} | {} | {kept} |", row.limits.join("; "))?;
        }
        writeln!(f, "\n† Recovery counts from the moment JetStream takes writes again.")?;
        for (title, lines) in [
            ("The run ended early", self.breakdown.as_slice()),
            ("Broken promises", &audit.examples),
            ("Limits missed", &self.limits_missed),
        ] {
            if !lines.is_empty() {
                writeln!(f, "\n{title}:\n\n- {}", lines.join("\n- "))?;
            }
        }
        Ok(())
    }
}
