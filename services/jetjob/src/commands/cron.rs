use std::env;

use jetjob_protocol::Timestamp;
use jetjob_schedule::{Cron, Slip, Tz, parse_zone};

use super::moment::Moment;
use crate::exit::Code;
use crate::output;

#[derive(clap::Args)]
pub struct Command {
    /// The time zone in which the expression is read [default: UTC]
    #[arg(long, env = "JETJOB_CRON_TZ", value_name = "ZONE", value_parser = parse_zone)]
    tz: Option<Tz>,
    /// Show the times after this one, such as '2027-03-01 03:00' [default: now]
    #[arg(long, env = "JETJOB_AFTER", value_name = "TIME")]
    after: Option<Moment>,
    /// How many times to show
    #[arg(long, env = "JETJOB_COUNT", value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: u32,
    /// Print an array of UTC instants
    #[arg(long, env = "JETJOB_JSON")]
    json: bool,
    /// In quotes: five fields as in Unix, or six or seven as in Quartz
    #[arg(value_name = "EXPR")]
    expression: String,
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        let cron = Cron::parse(&self.expression).map_err(|cause| Code::BadInput.error(cause))?;
        if let Some(slip) = Slip::find(&self.expression) {
            output::note(format_args!("warning: {slip}"));
        }
        let tz = self.tz.map_or_else(default_zone, Ok)?;
        let next = |after: &Timestamp| cron.next_after(after.0, tz).map(Timestamp);
        let after = self.after.map_or(Ok(Timestamp::now()), |after| after.resolve_in(tz))?;
        let times: Vec<_> = std::iter::successors(next(&after), next).take(self.count as usize).collect();
        if self.json {
            return output::json_line(&times);
        }
        if !times.is_empty() {
            let row = |at: &Timestamp| [output::in_zone(*at, tz), at.to_string()];
            output::table([tz.name(), "RFC 3339"], times.iter().map(row))?;
        }
        if times.len() < self.count as usize {
            output::note(format_args!("it never fires after {}", times.last().unwrap_or(&after)));
        }
        Ok(())
    }
}

/// `JETJOB_TZ` also stands for `--tz`, except in a job's script, where the executor has set it.
fn default_zone() -> anyhow::Result<Tz> {
    let name = env::var("JETJOB_TZ").ok().filter(|_| env::var_os("JETJOB_RUN_ID").is_none());
    parse_zone(name.as_deref().unwrap_or("UTC")).map_err(|cause| Code::BadInput.error(format!("JETJOB_TZ: {cause}")))
}
