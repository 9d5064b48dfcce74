//! Everything that the report can say, and about whom it says it.

use std::collections::BTreeMap;

/// In the order of the report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    LeftOut,
    NoSchedule,
    Child,
    Cycle,
    Setting,
    Address,
    ForeignColumns,
    Tokens,
    Users,
    EmptyGroup,
    OtherTables,

    OddCron,
    FarYears,
    MonthEnd,
    DaylightSaving,
    FixedRate,
    Overlap,
    Discard,
    Broadcast,
    BroadcastChildren,
    Hash,
    AddressOrder,
    Retries,
    Timeout,
    NeedsBridge,
    Python,
    LineEnds,
    Background,
    AppName,
    SharedApp,

    FixedAddresses,
    Groups,
    ChildElsewhere,
    Slip,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    NotCarried,
    Different,
    BeforeCuttingOver,
}

impl Topic {
    pub fn part(self) -> Part {
        match self {
            _ if self < Self::OddCron => Part::NotCarried,
            _ if self < Self::FixedAddresses => Part::Different,
            _ => Part::BeforeCuttingOver,
        }
    }

    /// A heading and an explanation.
    pub fn text(self) -> (&'static str, &'static str) {
        match self {
            Self::LeftOut => ("Jobs left out", "These have no file."),
            Self::NoSchedule => ("Schedules left out", "These jobs run only by hand or as a child."),
            Self::Child => ("Children left out", "A child must exist, and runs once however often it is listed."),
            Self::Cycle => (
                "Cycles broken",
                "jetjob refuses a cycle of children, so one link of each is left out. To start over after each run, \
                 give the first job a `delay` schedule.",
            ),
            Self::Setting => ("Settings replaced", "jetjob has no such value."),
            Self::Address => ("Alarm addresses left out", "These are not plain email addresses."),
            Self::ForeignColumns => {
                ("Columns left out", "No release of XXL-JOB has these, so their meaning is unknown.")
            }
            Self::Tokens => (
                "Access tokens",
                "These groups each have their own. Give each to `jetjob xxl-bridge --app-token APPNAME=TOKEN`.",
            ),
            Self::Users => {
                ("Users", "Passwords cannot be carried. `jetjob user add NAME --role APP=ROLE` makes each user again.")
            }
            Self::EmptyGroup => ("Groups without jobs", "An app appears with its first job or executor."),
            Self::OtherTables => {
                ("Tables not read", "The history of runs and the earlier versions of scripts stay in XXL-JOB.")
            }
            Self::OddCron => (
                "Oddly written cron expressions",
                "XXL-JOB ignores part of these. They now say what it does, which may not be what was meant.",
            ),
            Self::FarYears => ("Years after 2100", "jetjob's years end there, and so do these schedules."),
            Self::MonthEnd => (
                "`L` and `W` in the day of the month",
                "XXL-JOB 3.1.0 to 3.3.2 passes over some months, and from 3.4.0 `W` can miss some times of the day. \
                 jetjob fires at all of them.",
            ),
            Self::DaylightSaving => (
                "Daylight saving",
                "These are due at a time of day at which the clocks change. XXL-JOB drops a time that is skipped, \
                 and fires a repeated one on its second pass. jetjob fires a fixed time right after the gap, and on \
                 the first pass. A schedule such as `0 0/5 * * * ?` fires on both passes.",
            ),
            Self::FixedRate => (
                "Fixed rates",
                "`every` keeps its phase through pauses and misfires. A running job with a period above a minute \
                 has XXL-JOB's phase, as its `start`. The others count from when they are applied.",
            ),
            Self::Overlap => (
                "Overlap is now cluster-wide",
                "XXL-JOB applies the block strategy on each executor, so runs of these jobs could overlap on \
                 different ones. Now they cannot. If they must, set `overlap: parallel`.",
            ),
            Self::Discard => (
                "A discarded or covered run is no failure",
                "It is on record as skipped or cancelled, and is not retried.",
            ),
            Self::Broadcast => (
                "A broadcast is one run",
                "It ends when its slowest shard does, and succeeds only if all do. A failed shard is retried alone, \
                 on any executor.",
            ),
            Self::BroadcastChildren => (
                "Children fire once for each broadcast",
                "XXL-JOB fires them after each shard that succeeds. jetjob fires them once, when all have.",
            ),
            Self::Hash => ("`consistent_hash` picks anew", "Each job stays with one executor, but maybe another one."),
            Self::AddressOrder => (
                "Fixed addresses lose their order",
                "`first`, `last`, `failover` and `busyover` take executors in alphabetical order, and not as they \
                 were typed. So the jobs of these apps may prefer another executor.",
            ),
            Self::Retries => (
                "Retries back off",
                "The first waits 10 s and each further one twice as long, with later runs held back or skipped \
                 meanwhile. XXL-JOB retries within 10 s, also after a kill. `retry_backoff` sets the wait.",
            ),
            Self::Timeout => (
                "A timeout waits for the handler",
                "Once ported to an SDK, a handler that ignores its timeout holds the next run back.",
            ),
            Self::NeedsBridge => {
                ("Scripts that need the bridge", "Groovy and Python 2 run only on XXL-JOB's Java executors.")
            }
            Self::Python => (
                "Python scripts",
                "Through the bridge they run as before. The stock executor uses Python 3, whereas XXL-JOB up to \
                 3.1.1 calls `python`, which may be Python 2.",
            ),
            Self::LineEnds => {
                ("Scripts saved on Windows", "Carriage returns at line ends and byte order marks are gone.")
            }
            Self::Background => (
                "Scripts that leave work behind",
                "These seem to start a process and not wait for it, as `nohup ... &` does. Through the bridge it goes \
                 on as before. The stock executor ends it when the script ends, so before you move such a script \
                 there, make it wait, or hand the work to a service.",
            ),
            Self::AppName => ("Apps renamed", "The bridge renames them alike, so executors keep their `appname`."),
            Self::SharedApp => (
                "Groups merged",
                "Groups with one `appname` are one app, whose jobs can run on the executors of all of them.",
            ),
            Self::FixedAddresses => (
                "Fixed addresses",
                "Give these to `jetjob xxl-bridge --fixed-address`. Executors that register under the app's name \
                 get its jobs as well, which in XXL-JOB they did not.",
            ),
            Self::Groups => (
                "Group IDs",
                "If programs call XXL-JOB's admin with these IDs, give them to `jetjob xxl-bridge --group`.",
            ),
            Self::ChildElsewhere => (
                "Children in another app",
                "A parent cannot start a child in the other system, so cut these apps over together.",
            ),
            Self::Slip => (
                "Cron expressions that are likely a slip",
                "They fire as often in XXL-JOB, and are carried over as they are.",
            ),
        }
    }
}

/// The lines under each topic, as plain text.
#[derive(Default)]
pub struct Notes(pub BTreeMap<Topic, Vec<String>>);

impl Notes {
    pub fn add(&mut self, topic: Topic, line: String) {
        self.0.entry(topic).or_default().push(line);
    }

    pub fn about(&mut self, subject: impl ToString) -> About<'_> {
        About { notes: self, subject: subject.to_string() }
    }

    pub fn append(&mut self, other: Notes) {
        other.0.into_iter().for_each(|(topic, lines)| self.0.entry(topic).or_default().extend(lines));
    }
}

/// Takes notes on one job or app.
pub struct About<'a> {
    notes: &'a mut Notes,
    subject: String,
}

impl About<'_> {
    pub fn tell(&mut self, topic: Topic, detail: impl std::fmt::Display) {
        self.notes.add(topic, format!("{}: {detail}", self.subject));
    }

    pub fn list_if(&mut self, applies: bool, topic: Topic) {
        if applies {
            self.notes.add(topic, self.subject.clone());
        }
    }
}
