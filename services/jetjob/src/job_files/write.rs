//! Writes a job as a job file.

use std::collections::BTreeMap;
use std::mem::take;

use jetjob_job::{Job, in_order};
use serde_json::{Value, json};

use crate::output;

/// The opposite of `Job::explicit`.
pub fn without_defaults(mut job: Job) -> Job {
    let defaults = Job::default().explicit();
    macro_rules! leave_out {
        ($($field:ident),*) => {$(job.$field = job.$field.filter(|value| Some(*value) != defaults.$field);)*};
    }
    leave_out!(route, overlap, max_waiting, misfire, misfire_after, retries, retry_backoff, lost_after, on_disconnect);
    job
}

/// YAML that reads back as the same job, and holds nothing that a terminal would act on.
/// `script_file` names a file beside it, which holds the script.
pub fn to_yaml(job: &Job, script_file: Option<&str>) -> anyhow::Result<String> {
    // Only double quotes can spell out such characters, and the library may choose a style without them.
    let needs_escapes = |text: &str| text.chars().any(|c| c != '\n' && output::is_unsafe(c));
    let (mut job, mut last) = (job.clone(), Vec::new());
    for (field, text) in [("description", &mut job.description), ("params", &mut job.params), ("owner", &mut job.owner)]
    {
        last.extend(needs_escapes(text).then(|| format!("{field}: {}", json!(take(text)))));
    }
    last.extend(job.handler.take_if(|name| needs_escapes(name)).map(|name| format!("handler: {}", json!(name))));
    last.extend(job.pool_key.take_if(|key| needs_escapes(key)).map(|key| format!("pool_key: {}", json!(key))));
    let script = job.script.take_if(|script| script_file.is_some() || needs_escapes(&script.source));
    last.extend(script.map(|script| match script_file {
        Some(file) => format!("script: {{language: {}, file: ./{file}}}", script.language),
        None => format!("script: {}", json!({"language": script.language, "source": script.source})),
    }));
    let steps = take(&mut job.steps);
    let unfolded = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    let yaml = serde_saphyr::to_string_with_options(&job, unfolded.clone())?;
    let mut yaml = last.iter().fold(yaml, |yaml, line| yaml + &output::neutral(line) + "\n");
    yaml.extend((!steps.is_empty()).then_some("steps:\n"));
    for (name, step) in in_order(&steps) {
        let source = step.script.as_ref().map(|script| script.source.as_str());
        let texts = [
            Some(&step.description[..]),
            step.handler.as_deref(),
            step.params.as_deref(),
            step.pool_key.as_deref(),
            source,
        ];
        match texts.into_iter().flatten().any(needs_escapes) {
            true => yaml += &format!("  {}: {}\n", json!(name), output::neutral(json!(step))),
            false => {
                let own = serde_saphyr::to_string_with_options(&BTreeMap::from([(name, step)]), unfolded.clone())?;
                yaml.extend(own.split_inclusive('\n').flat_map(|line| [if line == "\n" { "" } else { "  " }, line]));
            }
        }
    }
    Ok(yaml)
}

/// `rules` has each kind's by name. A field takes one line, as JSON, so a list of days stays short.
pub fn rules_to_yaml(rules: &BTreeMap<&str, BTreeMap<String, Value>>) -> String {
    let mut lines = Vec::new();
    for (kind, named) in rules {
        lines.push(format!("{kind}:"));
        for (name, rule) in named {
            let fields = Vec::from_iter(rule.as_object().into_iter().flatten());
            lines.push(format!("  {}:{}", json!(name), if fields.is_empty() { " {}" } else { "" }));
            lines.extend(fields.iter().map(|(field, value)| format!("    {field}: {}", output::neutral(value))));
        }
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::super::Batch;
    use super::*;

    #[test]
    fn no_default_is_written_and_nothing_else_is_lost() {
        assert_eq!(without_defaults(Job::default().explicit()), Job::default());
        let job = Job { retries: Some(2), shards: Some(1), alerts: Some(Vec::new()), ..Job::default() };
        assert_eq!(without_defaults(job.explicit()), job);
    }

    #[test]
    fn a_language_that_is_stored_as_shell_is_written_by_its_own_name() {
        for source in ["println 1\nprintln 2\n", "println '\x1b'"] {
            let job = json!({"app": "a", "name": "b", "script": {"language": "groovy", "source": source}});
            let yaml = to_yaml(&Job::from_value(&job).unwrap(), None).unwrap();
            assert_eq!(serde_saphyr::from_str::<serde_json::Value>(&yaml).unwrap(), job);
        }
    }

    #[test]
    fn any_text_reads_back_the_same() {
        let words = "a 账 😀 007 1e3 null ~ no --- ... # : - ? | > & * ! % @ ` ' \" \\ { [ , << =".split(' ');
        let blanks = [" ", " ", "  ", "\n", "\n", "\n", "\t", "\r", "\u{a0}", "\u{3000}", "\u{2028}", "\u{feff}"];
        let long = "word ".repeat(30);
        let pieces: Vec<_> = words.chain(blanks).chain(["\x1b", "\u{85}", "\u{202e}", "\u{ffff}", &long]).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let mut text = || (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
            let mut job =
                json!({"app": "null", "name": "007", "description": text(), "params": text(), "owner": text()});
            job["handler"] = text().into();
            let script = json!({"language": "shell", "source": text() + "x" + &text()});
            job["steps"] = json!({"007": {"params": text(), "script": script}, "null": {"after": ["007"], "description": text()}, "y": {}});
            let job = Job::from_value(&job).or_else(|_| {
                job["script"] = json!({"language": "shell", "source": text() + "x" + &text()});
                job["handler"].take();
                Job::from_value(&job)
            });
            let job = job.unwrap();
            let yaml = to_yaml(&job, None).unwrap();
            assert!(yaml.split('\n').all(|line| output::neutral(line) == line), "{yaml:?}");
            let mut batch = Batch::default();
            batch.add_file("f", Ok(format!("{yaml}---\n").as_bytes()));
            assert_eq!(batch.jobs.first().map(|entry| &entry.job), Some(&job), "{yaml:?} {:?}", batch.mistakes);
        }
    }
}
