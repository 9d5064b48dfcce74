//! `jetjob calendar`.

use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use jetjob_api::Named;
use jetjob_holidays::{Options, Order, Source};
use jetjob_job::{Calendar, Date, RuleKind, Weekday};
use jetjob_protocol::Timestamp;
use jetjob_protocol::limits::REQUEST_BYTES;
use jetjob_schedule::Tz;

use super::values::one_of;
use super::{parse_name, rules};
use crate::client::{Api, Client};
use crate::exit::Code;
use crate::{job_files, output};

const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

#[derive(clap::Args)]
pub struct Command {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    api: Api,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Create a calendar from holiday files, or replace the years that they cover
    Import(Import),
    /// List calendars
    List,
    /// Show a calendar's days
    Show {
        #[arg(value_parser = parse_name)]
        name: String,
    },
    /// Delete a calendar that no job names
    Delete {
        #[arg(value_parser = parse_name)]
        name: String,
    },
}

#[derive(clap::Args)]
struct Import {
    #[arg(value_parser = parse_name)]
    name: String,
    /// holiday-cn JSON, iCalendar, CSV, or one date a line; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The first day that it covers [default: the start of the files' first year]
    #[arg(long, env = "JETJOB_CALENDAR_FROM", value_name = "DATE")]
    from: Option<Date>,
    /// The last day that it covers [default: the end of the files' last year]
    #[arg(long, env = "JETJOB_CALENDAR_THROUGH", value_name = "DATE")]
    through: Option<Date>,
    /// The days that are worked [default: as they are, or Monday to Friday]
    #[arg(long, env = "JETJOB_CALENDAR_WEEKDAYS", value_name = "DAY,...", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = one_of::<Weekday>(&WEEKDAYS))]
    weekdays: Vec<Weekday>,
    /// How to read a date such as 03/04/2027
    #[arg(long, env = "JETJOB_CALENDAR_DATES", value_name = "dmy|mdy")]
    dates: Option<Order>,
    /// Of the files, such as gbk
    #[arg(long, env = "JETJOB_CALENDAR_ENCODING", default_value = "utf-8", value_parser = parse_encoding)]
    encoding: &'static Encoding,
    /// Only show the calendar that the files make, which needs no admin
    #[arg(long, env = "JETJOB_CALENDAR_CHECK")]
    check: bool,
}

fn parse_encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes()).ok_or("must be an encoding such as utf-8, gbk or windows-1252")
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let json = self.api.json;
        match self.action {
            Action::Import(import) if import.check => {
                let calendar = import.read(None)?;
                if json { output::json(&calendar) } else { print(&calendar) }
            }
            Action::Import(import) => import.run(&self.api.client()?, json).await,
            Action::List => {
                let row = |Named::<Calendar> { name, rule, used_by, .. }: &_| {
                    let (off, on, jobs) = (rule.off.len(), rule.on.len(), output::short(&rules::names(used_by)));
                    [
                        name.clone(),
                        rule.from.to_string(),
                        rule.through.to_string(),
                        off.to_string(),
                        on.to_string(),
                        jobs,
                    ]
                };
                rules::list((&self.api.client()?, json), ["CALENDAR", "FROM", "THROUGH", "OFF", "ON", "USED BY"], row)
                    .await
            }
            Action::Show { name } => {
                let calendar = rules::get::<Calendar>(&self.api.client()?, &name).await?;
                if json {
                    return output::json(&calendar);
                }
                output::facts([("calendar", name.clone()), ("used by", rules::names(&calendar.used_by))])?;
                output::warnings(&name, &calendar.warnings);
                print(&calendar.rule)
            }
            Action::Delete { name } => rules::delete(&self.api.client()?, RuleKind::Calendar, &name, json).await,
        }
    }
}

impl Import {
    async fn run(&self, client: &Client, json: bool) -> anyhow::Result<()> {
        let old = rules::get_if_any::<Calendar>(client, &self.name).await?;
        let calendar = self.read(old.as_ref().map(|old| old.rule.clone()))?;
        let saved = rules::save(client, &self.name, old.as_ref(), &calendar).await?;
        if json {
            return output::json(&saved);
        }
        let (Calendar { from, through, .. }, days) = (&calendar, business_days(&calendar));
        output::line(format_args!("{} covers {from} to {through}, with {days} business days", self.name))?;
        for old in old.iter().map(|old| &old.rule) {
            let both = (old.from.max(*from).day()..=old.through.min(*through).day()).map(Date::of_day);
            for date in both.filter(|date| old.works(*date) != calendar.works(*date)) {
                output::line(format_args!(
                    "    {date} is now {}",
                    if calendar.works(date) { "worked" } else { "off" }
                ))?;
            }
        }
        output::warnings(&self.name, &saved.warnings);
        Ok(())
    }

    fn read(&self, old: Option<Calendar>) -> anyhow::Result<Calendar> {
        let today = Date::of(Timestamp::now(), Tz::UTC);
        let options = Options { from: self.from, through: self.through, order: self.dates, today };
        let read =
            |path: &PathBuf| self.read_file(path, &options).map_err(|cause| format!("{}: {cause}", path.display()));
        let sources = self.files.iter().map(read).collect::<Result<_, _>>();
        let calendar = sources.and_then(|sources| jetjob_holidays::merge(old, sources, &options));
        let calendar = calendar.map_err(|cause| Code::BadInput.error(format!("nothing was imported: {cause}")))?;
        Ok(if self.weekdays.is_empty() {
            calendar
        } else {
            Calendar { weekdays: self.weekdays.iter().copied().collect(), ..calendar }
        })
    }

    fn read_file(&self, path: &Path, options: &Options) -> Result<Source, String> {
        let bytes = job_files::read_at_most(path, REQUEST_BYTES)?;
        let text = job_files::decode_as(self.encoding, &bytes).map_err(|line| {
            format!(
                "line {line}: this is not {} text; save it as CSV in UTF-8, or give --encoding, such as gbk",
                self.encoding.name()
            )
        })?;
        let source = jetjob_holidays::read(&text, options)?;
        output::warnings(path.display(), &source.notes);
        Ok(source)
    }
}

fn business_days(calendar: &Calendar) -> usize {
    calendar.workdays().is_worked.into_iter().filter(|is_worked| *is_worked).count()
}

fn print(calendar: &Calendar) -> anyhow::Result<()> {
    output::facts([
        ("description", calendar.description.clone()),
        ("covers", format!("{} to {}", calendar.from, calendar.through)),
        ("weekdays", Vec::from_iter(calendar.weekdays.iter().map(|day| WEEKDAYS[*day as usize])).join(", ")),
        ("business days", business_days(calendar).to_string()),
    ])?;
    let row = |date: &Date| {
        let (kind, name) = (if calendar.works(*date) { "on" } else { "off" }, calendar.names.get(date));
        [date.0.format("%Y-%m-%d %a").to_string(), kind.into(), output::or_empty(name)]
    };
    output::table(["DAY", "KIND", "NAME"], calendar.off.union(&calendar.on).map(row))
}
