//! The text of one job's file.

use jetjob_protocol::job::Job;

use crate::convert::Imported;

/// The line of a file that says whether the job is paused, and in a comment what it was in XXL-JOB.
///
/// Files that people keep hold it, so its wording cannot change.
pub struct Mark {
    pub id: i64,
    pub was_running: bool,
}

impl Mark {
    pub fn read(line: &str) -> Option<Self> {
        let line = line.to_ascii_lowercase();
        let (_, comment) = line.strip_prefix("paused")?.split_once('#')?;
        match comment.split_whitespace().collect::<Vec<_>>()[..] {
            ["xxl-job", "job", id, "was", state @ ("running" | "stopped"), ..] => {
                Some(Self { id: id.parse().ok()?, was_running: state == "running" })
            }
            _ => None,
        }
    }

    pub fn line(&self, paused: bool) -> String {
        format!(
            "paused: {paused} # XXL-JOB job {} was {}",
            self.id,
            if self.was_running { "running" } else { "stopped" }
        )
    }
}

pub fn write(id: i64, Imported { job, was_running, .. }: &Imported) -> String {
    let text = |text: &str| (!text.is_empty()).then(|| quoted(text));
    let list = |items: Vec<String>| (!items.is_empty()).then(|| format!("[{}]", items.join(", ")));
    let fields = [
        ("app", text(&job.app)),
        ("name", text(&job.name)),
        ("description", text(&job.description)),
        ("owner", text(&job.owner)),
        ("schedule", schedule(job)),
        ("handler", job.handler.as_deref().map(quoted)),
        ("params", text(&job.params)),
        ("route", job.route.map(|route| route.to_string())),
        ("overlap", job.overlap.map(|overlap| overlap.to_string())),
        ("misfire", job.misfire.map(|misfire| misfire.to_string())),
        ("timeout", job.timeout.map(|timeout| timeout.to_string())),
        ("retries", job.retries.map(|retries| retries.to_string())),
        ("children", list(job.children.iter().map(ToString::to_string).collect())),
        ("alerts", list(job.alerts.iter().flatten().map(ToString::to_string).collect())),
    ];
    let mut lines: Vec<_> =
        fields.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?))).collect();
    lines.push(Mark { id, was_running: *was_running }.line(true));
    if let Some(script) = &job.script {
        lines.push(format!("script:\n  language: {}\n  source: {}", script.language, block(&script.source)));
    }
    lines.join("\n") + "\n"
}

fn schedule(job: &Job) -> Option<String> {
    let schedule = job.schedule.as_ref()?;
    let fields = [
        schedule.cron.as_ref().map(|cron| format!("cron: {}", quoted(cron))),
        schedule.tz.as_ref().map(|tz| format!("tz: {tz}")),
        schedule.every.map(|every| format!("every: {every}")),
        schedule.start.map(|start| format!("start: \"{start}\"")),
    ];
    Some(format!("{{{}}}", fields.into_iter().flatten().collect::<Vec<_>>().join(", ")))
}

/// What YAML forbids or takes for a line break, and what steers a terminal.
pub fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn quoted(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if is_word && !text.eq_ignore_ascii_case("null") {
        return text.into();
    }
    let escaped = |c: char| match c {
        '"' | '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        _ if is_invisible(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

/// A script, line by line as it was written if YAML can hold it so.
fn block(source: &str) -> String {
    let body = source.strip_suffix('\n').unwrap_or(source);
    let ends_in_blank_line = body.rsplit('\n').next().is_some_and(|line| line.trim().is_empty());
    if source.chars().any(|c| is_invisible(c) && !matches!(c, '\n' | '\t')) {
        return quoted(source);
    }
    let indentation = if body.starts_with(char::is_whitespace) { "2" } else { "" };
    let ending = match source.ends_with('\n') {
        true if ends_in_blank_line => "+",
        true => "",
        false => "-",
    };
    let indented = |line: &str| if line.is_empty() { "\n".into() } else { format!("\n    {line}") };
    format!("|{indentation}{ending}{}", body.split('\n').map(indented).collect::<String>())
}
