//! Shows what changed: a line to a field, and a line diff for scripts.

use std::time::Duration;

use jetjob_api::Difference;
use serde_json::Value;
use similar::TextDiff;

use crate::output;

/// After this, the diff of one text is correct but not the shortest.
const DIFF_WITHIN: Duration = Duration::from_secs(1);

pub fn print(differences: &[Difference], indent: &str) -> anyhow::Result<()> {
    differences.iter().flat_map(lines).try_for_each(|line| output::line(format_args!("{indent}{line}")))
}

fn lines(Difference { field, before, after }: &Difference) -> Vec<String> {
    let [old, new] = [before, after].map(|value| value.as_str().unwrap_or_default());
    if !old.contains('\n') && !new.contains('\n') {
        let shown = |value: &Value| if value.is_null() { "(none)".into() } else { value.to_string() };
        return vec![format!("{field}: {} -> {}", shown(before), shown(after))];
    }
    let endings_differ = !old.is_empty() && !new.is_empty() && old.ends_with('\n') != new.ends_with('\n');
    let [old, new] = [old, new].map(|text| match text.is_empty() || text.ends_with('\n') || endings_differ {
        true => text.to_string(),
        false => format!("{text}\n"),
    });
    let diff = TextDiff::configure().timeout(DIFF_WITHIN).diff_lines(&old, &new).unified_diff().to_string();
    [format!("{field}:")].into_iter().chain(diff.split_terminator('\n').map(|line| format!("  {line}"))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(before: Value, after: Value) -> Vec<String> {
        lines(&Difference { field: "f".into(), before, after })
    }

    #[test]
    fn a_change_that_is_hard_to_see_is_still_shown() {
        assert_eq!(shown(json!("7"), json!("7 ")), [r#"f: "7" -> "7 ""#]);
        assert_eq!(shown(json!(null), json!([])), ["f: (none) -> []"]);
        assert_eq!(shown(json!("a\nb"), json!("a\nc")), ["f:", "  @@ -1,2 +1,2 @@", "   a", "  -b", "  +c"]);
        assert!(shown(json!("a\n"), json!("a")).last().unwrap().contains("No newline"));
    }
}
