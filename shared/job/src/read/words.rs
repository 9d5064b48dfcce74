//! The words that a job file may use for each choice, in any letter case.

use jetjob_protocol::Language;

use crate::{ExitCodes, InBlackout, Misfire, OnDisconnect, OnHoliday, Overlap, Route, Weekday, When};

/// Each value with its spellings: jetjob's first, then XXL-JOB's and other usual ones.
pub type Words<T> = [(T, &'static [&'static str])];

pub const ROUTES: &Words<Route> = &[
    (Route::Queue, &["queue"]),
    (Route::First, &["first"]),
    (Route::Last, &["last"]),
    (Route::Round, &["round"]),
    (Route::Random, &["random"]),
    (Route::ConsistentHash, &["consistent_hash"]),
    (Route::LeastFrequentlyUsed, &["least_frequently_used"]),
    (Route::LeastRecentlyUsed, &["least_recently_used"]),
    (Route::Failover, &["failover"]),
    (Route::Busyover, &["busyover"]),
    (Route::ShardingBroadcast, &["sharding_broadcast"]),
];

pub const OVERLAPS: &Words<Overlap> = &[
    (Overlap::Serial, &["serial", "serial_execution"]),
    (Overlap::DiscardLater, &["discard_later"]),
    (Overlap::CoverEarly, &["cover_early"]),
    (Overlap::Parallel, &["parallel"]),
];

pub const MISFIRES: &Words<Misfire> = &[
    (Misfire::FireOnce, &["fire_once", "fire_once_now"]),
    (Misfire::Skip, &["skip", "do_nothing"]),
    (Misfire::FireAll, &["fire_all"]),
];

pub const ON_DISCONNECTS: &Words<OnDisconnect> =
    &[(OnDisconnect::Continue, &["continue"]), (OnDisconnect::Cancel, &["cancel"])];

pub const WHENS: &Words<When> = &[
    (When::Succeeded, &["succeeded", "success"]),
    (When::Failed, &["failed", "failure"]),
    (When::Always, &["always"]),
];

pub const ON_HOLIDAYS: &Words<OnHoliday> = &[
    (OnHoliday::Skip, &["skip"]),
    (OnHoliday::Next, &["next", "following"]),
    (OnHoliday::Previous, &["previous", "preceding"]),
    (OnHoliday::NextInMonth, &["next_in_month", "modified_following"]),
];

pub const IN_BLACKOUTS: &Words<InBlackout> = &[(InBlackout::Hold, &["hold"]), (InBlackout::Skip, &["skip"])];

pub const WEEKDAYS: &Words<Weekday> = &[
    (Weekday::Mon, &["mon", "monday"]),
    (Weekday::Tue, &["tue", "tuesday"]),
    (Weekday::Wed, &["wed", "wednesday"]),
    (Weekday::Thu, &["thu", "thursday"]),
    (Weekday::Fri, &["fri", "friday"]),
    (Weekday::Sat, &["sat", "saturday"]),
    (Weekday::Sun, &["sun", "sunday"]),
];

pub const EXIT_CODES: &Words<ExitCodes> = &[(ExitCodes::Special, &["special"]), (ExitCodes::Plain, &["plain"])];

pub const LANGUAGES: &Words<Language> = &[
    (Language::Shell, &["shell", "glue_shell", "bash", "sh"]),
    (Language::Python, &["python", "glue_python", "python3"]),
    (Language::Node, &["node", "glue_nodejs", "nodejs"]),
    (Language::Php, &["php", "glue_php"]),
    (Language::Powershell, &["powershell", "glue_powershell", "pwsh"]),
    (Language::Groovy, &["groovy", "glue_groovy"]),
    (Language::Python2, &["python2", "glue_python2"]),
];
