//! Writes the report, in Markdown. It holds no time of its own, so importing again gives the same one.

use std::collections::BTreeMap;

use jetjob_protocol::is_invisible;

use crate::convert::Import;
use crate::notes::Part;

/// An import replaces only a file that begins with this.
pub const TITLE: &str = "# Import from XXL-JOB";

const FOR_EVERY_JOB: &str = "### Every job

- A tick is a misfire when it is 60 s late, and not 5 s (`misfire_after`). A skipped tick is on record.
- With no executor online, or all busy under `busyover`, a run waits instead of failing.
- At most 10 runs wait, and further ticks are skipped (`max_waiting`). XXL-JOB's queue has no limit.
- `first` and `last` pass over executors that are offline.
- A kill ends one run, and not all of the job's runs on that executor.
- A run by hand that is given no params gets the job's, and not empty ones.
- Alerts tell of a job's trouble, and not of each attempt that fails.";

const CHANNELS: &str = "### Alert channels

The jobs name these in `alerts`. Set `JETJOB_CHANNEL_URL` (such as `smtps://USER@HOST`), `JETJOB_CHANNEL_SECRET` and
`JETJOB_CHANNEL_FROM` from XXL-JOB's `spring.mail` settings, and run:";

pub fn write(import: &Import) -> String {
    let [jobs, fire_times] = import.summary();
    let arrival =
        if import.is_shadow { "Those arrive in shadow, and the others paused" } else { "Each arrives paused" };
    let mut blocks = vec![TITLE.into(), format!("{jobs}. {arrival}."), apps(import)];
    blocks.extend(import.tables.doubts.iter().map(|doubt| format!("Warning: {doubt}.")));
    blocks.extend([
        "## Fire times".into(),
        format!("Against the times that XXL-JOB has stored: {fire_times}."),
        list(&import.fire_times.differences),
    ]);
    for (part, heading) in [
        (Part::NotCarried, "Not carried over"),
        (Part::Different, "What will behave differently"),
        (Part::BeforeCuttingOver, "Before cutting over"),
    ] {
        let mut sections = Vec::new();
        for (topic, lines) in import.notes.0.iter().filter(|(topic, _)| topic.part() == part) {
            let (heading, explanation) = topic.text();
            sections.extend([format!("### {heading}"), explanation.into(), list(lines)]);
        }
        match part {
            Part::Different => sections.push(FOR_EVERY_JOB.into()),
            Part::BeforeCuttingOver if !import.channels.0.is_empty() => sections.push(channels(import)),
            _ => {}
        }
        blocks.extend((!sections.is_empty()).then(|| format!("## {heading}")));
        blocks.extend(sections);
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn apps(import: &Import) -> String {
    let mut apps = BTreeMap::new();
    for (id, imported) in &import.jobs {
        let group = &import.tables.groups[&import.tables.jobs[id].number("job_group")];
        let (_, jobs, running) = apps.entry(imported.key.app()).or_insert((group.title(), 0, 0));
        *jobs += 1;
        *running += usize::from(imported.was_running);
    }
    let row = |(app, (title, jobs, running))| format!("\n| {} | {} | {jobs} | {running} |", text(app), text(title));
    apps.into_iter()
        .map(row)
        .fold("| App | Title | Jobs | Running |\n|---|---|---|---|".into(), |rows, row| rows + &row)
}

fn channels(import: &Import) -> String {
    let command = |(name, to)| format!("jetjob channel set {name} --kind email --to={to}\n");
    format!("{CHANNELS}\n\n```sh\n{}```", import.channels.0.iter().map(command).collect::<String>())
}

/// In a code block, where people's text and cron's stars stay as they are.
fn list(lines: &[String]) -> String {
    let visible = |c: char| if is_invisible(c) { c.escape_default().to_string() } else { c.into() };
    let indented = |line: &String| format!("    {}", line.chars().map(visible).collect::<String>());
    lines.iter().map(indented).collect::<Vec<_>>().join("\n")
}

fn text(text: &str) -> String {
    let escaped = |c: char| match c {
        '\\' | '|' | '`' | '*' | '_' | '~' | '[' | '<' | '&' => format!("\\{c}"),
        _ if is_invisible(c) => " ".into(),
        _ => c.into(),
    };
    text.chars().map(escaped).collect()
}
