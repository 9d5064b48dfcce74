//! A cron expression that YAML reads as something else, and then blames for something else.

pub const FIELD: &str = "schedule.cron";
/// What word processors and Markdown put in place of quotes.
const FALSE_QUOTES: [char; 5] = ['“', '”', '‘', '’', '`'];

/// The cause and the cure, if this line of the file has such an expression.
pub fn on_line(file: &str, number: u64) -> Option<String> {
    let line = file.lines().nth(usize::try_from(number).ok()?.checked_sub(1)?)?;
    let after = |key: &str| Some(line.to_ascii_lowercase().find(key)? + key.len());
    let is_below_key = || file.lines().take(number as usize - 1).last().is_some_and(|it| it.trim().ends_with("cron:"));
    let start = after("cron:").or_else(|| after("schedule:")).or(is_below_key().then_some(0))?;
    let (before, value) = line.split_at(start);
    let mut value = value.split(" #").next()?;
    let is_in_braces = before.contains('{');
    if is_in_braces {
        // The next key begins after the last comma before its colon.
        value = value.split('}').next()?;
        value = value.find(':').map_or(value, |colon| value[..colon].rsplit_once(',').map_or("", |(own, _)| own));
    }
    let value = value.trim().trim_end_matches(',');
    let is_alias = !value.contains(' ') && value.chars().nth(1).is_some_and(char::is_alphanumeric);
    let cause = match value.chars().next()? {
        '"' | '\'' | '{' => return None,
        '*' if is_alias => return None,
        first @ ('*' | '@' | '?') => format!("YAML takes a value that starts with {first} for something else"),
        first if FALSE_QUOTES.contains(&first) => format!("{first} is not a quote in YAML"),
        _ if is_in_braces && value.contains(',') => "between { and }, YAML ends a value at a comma".into(),
        _ => return None,
    };
    Some(format!("{cause}; put the expression in quotes: cron: \"{}\"", value.trim_matches(FALSE_QUOTES)))
}
