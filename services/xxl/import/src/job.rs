//! Converts one job, but for its children and alarms.

use jetjob_job::{Job, Misfire, Overlap, Route};
use jetjob_protocol::{JobKey, Language, Period, Script, Timestamp, limits};
use jetjob_schedule::Tz;
use serde_json::{Value, json};

use crate::names::{description, job_name};
use crate::notes::{About, Notes, Topic};
use crate::row::Row;
use crate::schedule::{self, Clock};
use crate::tables::JOBS;

pub struct Imported {
    pub key: JobKey,
    pub job: Job,
    pub was_running: bool,
}

/// Fails with the reason why there can be no such job.
pub fn convert(key: &JobKey, row: &Row, clock: &Clock, notes: &mut About) -> Result<Job, String> {
    let mut fields = json!({
        "app": key.app(),
        "name": key.name(),
        "description": description(row.number("id"), row.title()),
        "params": row.text("executor_param"),
        "owner": row.text("author").trim(),
        "paused": true,
    });
    let source = row.text("glue_source");
    match row.word("glue_type").as_str() {
        "BEAN" => fields["handler"] = row.text("executor_handler").trim().into(),
        language => {
            fields["script"] = json!({"language": language, "source": source});
            // Its author knew of no special meaning of 65 and 75.
            fields["exit_codes"] = "plain".into();
        }
    }
    let mut job = read(&fields)?;

    // The reader of job files knows XXL-JOB's words.
    let mut choice = |field: &str, column: &str, otherwise: &str| {
        let word = row.word(column);
        read(&json!({"app": "a", "name": "a", "handler": "a", field: word})).unwrap_or_else(|_| {
            if row.has(column) {
                notes.tell(Topic::Setting, format_args!("{column} \"{word}\" is now {field}: {otherwise}"));
            }
            Job::default()
        })
    };
    job.route = choice("route", "executor_route_strategy", "queue").route;
    job.overlap = choice("overlap", "executor_block_strategy", "serial").overlap;
    let misfire = choice("misfire", "misfire_strategy", "skip").misfire.unwrap_or(Misfire::Skip);
    job.misfire = Some(misfire);
    job.schedule = schedule::convert(row, clock, notes);

    let timeout = row.number("executor_timeout").min(i32::MAX.into());
    job.timeout = (timeout > 0).then(|| Period::seconds(timeout));
    let retries = row.number("executor_fail_retry_count");
    job.retries = (retries > 0).then(|| retries.min(limits::RETRIES.into()) as u16);
    if retries > limits::RETRIES.into() {
        notes.tell(Topic::Setting, format_args!("{retries} retries are now {}", limits::RETRIES));
    }
    let foreign = row.foreign_columns(JOBS);
    if !foreign.is_empty() {
        notes.tell(Topic::ForeignColumns, foreign.join(", "));
    }
    note_differences(&job, source, notes);
    Ok(job)
}

/// For a job that a program sends. It is refused where an import would leave something out.
pub fn convert_whole(app: &str, row: &Row, zone: Tz) -> Result<Job, String> {
    let key = JobKey::new(app, &job_name(row.number("id"), row)).map_err(|cause| cause.to_string())?;
    let mut notes = Notes::default();
    let job = convert(&key, row, &Clock::new(zone, Timestamp::now(), false), &mut notes.about("not accepted"))?;
    [Topic::NoSchedule, Topic::Setting]
        .iter()
        .find_map(|topic| notes.0.remove(topic))
        .map_or(Ok(job), |it| Err(it.concat()))
}

fn read(fields: &Value) -> Result<Job, String> {
    Job::from_value(fields).map_err(|errors| errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
}

fn note_differences(job: &Job, source: &str, notes: &mut About) {
    let stays_put = matches!(job.route(), Route::First | Route::Last | Route::Failover | Route::ConsistentHash);
    notes.list_if(!stays_put, Topic::Overlap);
    notes.list_if(job.overlap() != Overlap::Serial, Topic::Discard);
    notes.list_if(job.route() == Route::ShardingBroadcast, Topic::Broadcast);
    notes.list_if(job.route() == Route::ConsistentHash, Topic::Hash);
    notes.list_if(job.retries.is_some(), Topic::Retries);
    notes.list_if(job.timeout.is_some(), Topic::Timeout);
    if let Some(script) = &job.script {
        notes.list_if(!Language::ALL.contains(&script.language), Topic::NeedsBridge);
        notes.list_if(script.language == Language::Python, Topic::Python);
        notes.list_if(script.source != source, Topic::LineEnds);
        notes.list_if(leaves_work_behind(script), Topic::Background);
    }
}

/// Goes by the usual words for it, so it can be wrong either way.
fn leaves_work_behind(Script { language, source }: &Script) -> bool {
    const WORDS: [&str; 10] = [
        "nohup ",
        "setsid ",
        "disown",
        "screen -d",
        "tmux new",
        "Popen(",
        "detached",
        "Start-Process",
        "Start-Job",
        " &\"",
    ];
    let mut lines = source.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let is_in_background = |line: &str| {
        let mut words = line.split([' ', '\t', ')', ';']).take_while(|word| !word.starts_with('#'));
        words.any(|word| word.ends_with('&') && !word.ends_with("&&") && !word.ends_with("|&"))
    };
    let waits = source.lines().any(|line| line.split_whitespace().next() == Some("wait"));
    lines.any(|line| {
        WORDS.iter().any(|word| line.contains(word)) || *language == Language::Shell && !waits && is_in_background(line)
    })
}
