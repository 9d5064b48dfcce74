//! Checks the cron schedules against the next fire times that XXL-JOB has stored.

use std::collections::BTreeMap;

use jetjob_protocol::Timestamp;
use jetjob_schedule::{Cron, Tz};

use crate::job::Imported;
use crate::tables::Tables;

const QUARTER_HOUR: i64 = 900_000;

pub struct FireTimes {
    /// One sentence.
    pub verdict: String,
    /// A line for each job that would fire at another time.
    pub differences: Vec<String>,
}

pub fn compare(jobs: &BTreeMap<i64, Imported>, tables: &Tables, zone: Tz) -> FireTimes {
    // No source says reliably when it was read, but no running job was overdue then.
    let stored = tables.jobs.values().filter(|row| row.is_running()).map(|row| row.number("trigger_next_time"));
    let read_before = stored.filter(|next| *next > 0).min().unwrap_or(0);
    let local = |at: i64| zone.local(at).format("%a %Y-%m-%d %H:%M:%S").to_string();
    let (mut compared, mut differences) = (Vec::new(), Vec::new());
    for (id, Imported { key, job, was_running }) in jobs {
        let row = &tables.jobs[id];
        let theirs = row.number("trigger_next_time").clamp(0, Timestamp::MAX.0);
        let expression = job.schedule.as_ref().and_then(|schedule| schedule.cron.as_deref()).unwrap_or_default();
        let cron = Cron::parse(expression).ok();
        let Some(cron) = cron.filter(|_| *was_running && theirs > 0) else { continue };
        // Only with these does XXL-JOB pass over ticks. Any other gap is an outage, or rows of different ages.
        let may_pass_over = expression.split(' ').nth(3).is_some_and(|day| day.contains(['L', 'W']));
        let ours = cron.next_after(if may_pass_over { read_before.min(theirs) } else { theirs } - 1, zone);
        if ours != Some(theirs) {
            let ours = ours.map_or("never".into(), local);
            differences.push(format!("{key}: XXL-JOB fires at {}, and jetjob at {ours}", local(theirs)));
        }
        compared.push((cron, theirs));
    }

    let fits = |quarters: &i64| {
        let wall = |at: i64| at + quarters * QUARTER_HOUR;
        compared.iter().all(|(cron, at)| cron.next_after(wall(*at) - 1, Tz::UTC) == Some(wall(*at)))
    };
    // Two of these can fit the same daily jobs, since they span more than a day.
    let offsets: Vec<i64> = (-48..=56).filter(fits).collect();
    let (all, agreeing) = (compared.len(), compared.len() - differences.len());
    let mut verdict = format!("{agreeing} of {all} running cron jobs next fire when XXL-JOB would, in {zone}");
    if compared.is_empty() {
        verdict = "no cron job is running, so there are no fire times to compare".into();
    } else if offsets.len() > 2 && differences.is_empty() {
        verdict += "; they would in other zones too, so this does not confirm --tz";
    } else if (1..=2).contains(&offsets.len()) && !differences.is_empty() && !offsets.iter().any(is_of(zone, &compared))
    {
        let offsets: Vec<_> = offsets.iter().map(|quarters| offset_name(*quarters)).collect();
        verdict += &format!("; all would at {}, so --tz is probably wrong", offsets.join(" or "));
    }
    FireTimes { verdict, differences }
}

fn is_of(zone: Tz, compared: &[(Cron, i64)]) -> impl Fn(&i64) -> bool {
    let offset = i64::from(zone.local(compared[0].1).offset().local_minus_utc()) * 1000;
    move |quarters| quarters * QUARTER_HOUR == offset
}

fn offset_name(quarters: i64) -> String {
    format!("UTC{}{:02}:{:02}", if quarters < 0 { '-' } else { '+' }, quarters.abs() / 4, quarters.abs() % 4 * 15)
}
