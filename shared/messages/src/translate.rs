//! Puts a finished refusal into Chinese.
//!
//! Refusals are worded in crates that know no language, some of them below this one and some not ours. So their English
//! is matched against [`REFUSALS`], and no reader has to carry a language along.

use crate::refusals::REFUSALS;

/// How far refusals nest, as in a field's name, a cron field, a cause and its advice.
const DEEPEST: usize = 5;

/// `None` if the table lacks the text, or a part of it that is itself a sentence.
pub fn in_chinese(english: &str) -> Option<String> {
    translate(english, DEEPEST)
}

fn translate(english: &str, depth: usize) -> Option<String> {
    let depth = depth.checked_sub(1)?;
    REFUSALS.iter().find_map(|(pattern, chinese)| fill(chinese, &holes(pattern, english)?, depth))
}

/// What `text` has in place of each `{}`.
fn holes<'a>(pattern: &str, text: &'a str) -> Option<Vec<&'a str>> {
    let Some((start, pattern)) = pattern.split_once("{}") else { return (pattern == text).then(Vec::new) };
    let (middle, end) = pattern.rsplit_once("{}").map_or((None, pattern), |(middle, end)| (Some(middle), end));
    let (mut rest, mut found) = (text.strip_prefix(start)?.strip_suffix(end)?, Vec::new());
    for piece in middle.into_iter().flat_map(|middle| middle.split("{}")) {
        let (hole, after) = rest.split_once(piece)?;
        found.push(hole);
        rest = after;
    }
    found.push(rest);
    Some(found)
}

fn fill(chinese: &str, holes: &[&str], depth: usize) -> Option<String> {
    let mut pieces = chinese.split('{');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let (hole, after) = piece.split_once('}')?;
        let english = holes.get(hole.trim_end_matches('~').parse::<usize>().ok()?)?;
        text += &if hole.ends_with('~') { translate(english, depth)? } else { english.to_string() };
        text += after;
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use jetjob_job::Job;
    use serde_json::json;

    use super::*;

    /// The string literals of a source file, without its tests.
    fn literals(source: &str) -> Vec<String> {
        let code = source.split("#[cfg(test)]").next().unwrap().lines().map(str::trim_start);
        // Raw strings are examples of YAML.
        let code = Vec::from_iter(code.filter(|line| !line.starts_with("//") && !line.contains("r#\"")));
        let code = code.join("\n").replace("\\\n", "");
        code.split('"').skip(1).step_by(2).map(String::from).collect()
    }

    #[test]
    fn every_sentence_in_the_job_reader_is_in_the_table() {
        let shared = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let reader = std::fs::read_dir(shared.join("job/src/read")).unwrap().map(|entry| entry.unwrap().path());
        let others = ["job/src/schedule.rs", "protocol/src/time.rs"].map(|file| shared.join(file));
        let cron = ["mod", "field", "dialect", "dates"].map(|it| shared.join(format!("schedule/src/cron/{it}.rs")));
        let (mut checked, mut lacking) = (0, Vec::new());
        for file in reader.chain(others).chain(cron) {
            for literal in literals(&std::fs::read_to_string(file).unwrap()) {
                let pieces = literal.split(['{', '}']).step_by(2).map(|it| it.trim_matches([' ', ',', ';']));
                for piece in pieces.filter(|it| it.contains(' ') && it.contains(|c: char| c.is_ascii_lowercase())) {
                    checked += 1;
                    if !REFUSALS.iter().any(|(pattern, _)| pattern.contains(piece)) {
                        lacking.push(piece.to_owned());
                    }
                }
            }
        }
        assert!(checked > 100 && lacking.is_empty(), "of {checked}, refusals.rs lacks {lacking:#?}");
    }

    #[test]
    fn whatever_a_field_is_refused_with_comes_out_whole() {
        let crons = [
            "x",
            "@often",
            "0 25 * * *",
            "0 0 * 13 *",
            "0 0 * * 9",
            "0 0 0 ? * 9",
            "*/0 * * * *",
            "0 5-1 * * *",
            "0 5-1/2 * * *",
            "*/90 * * * *",
            "*/x * * * *",
            "1, * * * *",
            "0 0 ? * *",
            "? 0 0 * * ?",
            "1,99 * * * *",
            "0 0 0 ? * ?",
            "0 0 0 1 * MON",
            "0 0 0 L-40 * ?",
            "0 0 0 ? * MON#9",
            "0 0 0 * * 1",
            "0 0 0 30 2 ?",
        ];
        let texts = ["", " ", "a\n", "\0", "a.b", "10", "10M", "1ms", "0s", "rondom", "script:x", "Asia/Shangai"];
        let mut values = Vec::from_iter(crons.iter().chain(&texts).map(|text| json!(text)));
        values.extend([json!(-1), json!(true), json!({"x": 1}), json!([1]), json!(["a", "a"]), json!(["a b"])]);
        values.extend([json!("x".repeat(70_000)), json!(vec!["a"; 101])]);
        let top = "app name renamed_from description tags schedule handler script params route shards timeout \
                   lost_after children needs steps alerts expect paused pause retires cron colour";
        for value in values {
            let mut job = serde_json::Value::from_iter(top.split(' ').map(|field| (field, value.clone())));
            let flat = Job::from_value(&job).unwrap_err();
            job["schedule"] = json!({"cron": value, "tz": value, "every": value, "at": value});
            for error in flat.into_iter().chain(Job::from_value(&job).unwrap_err()) {
                let chinese = in_chinese(&error.to_string()).unwrap_or_else(|| panic!("no Chinese for {error}"));
                let english = [" is ", " must ", " and ", " or ", " the ", "did you"];
                assert!(!english.iter().any(|word| chinese.contains(word)), "{error} became {chinese}");
            }
        }
    }

    #[test]
    fn every_entry_has_the_holes_that_it_fills() {
        for (pattern, chinese) in REFUSALS {
            let holes = vec!["is missing"; pattern.matches("{}").count()];
            assert!(fill(chinese, &holes, 1).is_some(), "{pattern}");
            assert!(in_chinese(&pattern.replace("{}", "is missing")).is_some(), "{pattern}");
        }
        assert_eq!(in_chinese("name: is missing is listed twice").unwrap(), "name：is missing 重复列出");
        assert_eq!(in_chinese("something new"), None);
    }
}
