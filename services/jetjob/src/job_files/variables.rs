//! The values of variables, from `--var` and `--var-file`. None comes from the environment.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::confine;
use super::mistake::Mistake;
use super::text::decode;

const FILE_BYTES: u64 = 1 << 20;

pub struct Given {
    pub value: String,
    /// The file and line, or `None` for `--var`.
    pub place: Option<(String, u64)>,
}

pub type Variables = BTreeMap<String, Given>;

/// The name with which the text begins.
pub fn leading_name(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
}

pub fn check_name(name: &str) -> Result<(), String> {
    let is_name = leading_name(name) == name && name.starts_with(|c: char| !c.is_ascii_digit());
    if is_name {
        Ok(())
    } else {
        Err("a variable's name is ASCII letters, digits and _, and starts with no digit".into())
    }
}

/// Reads `NAME=VALUE`, and leaves the value as it is.
pub fn parse_assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE; no value is taken from the environment")?;
    check_name(name.trim()).map(|()| (name.trim().into(), value.into()))
}

/// Reads a file in the form of `.env`. The libraries for that would fill in `$NAME` from the environment.
/// A mistake never quotes its line, which may hold a secret.
pub fn read_file(path: &Path) -> Result<Variables, Vec<Mistake>> {
    let (file, mut bytes) = (path.display().to_string(), Vec::new());
    let refuse = |line, cause: &str| vec![Mistake::in_file(&file, line, cause)];
    let allowed = if confine::is_stream(path) { Ok(()) } else { confine::check_link(path, confine::folder_of(path)) };
    let read = allowed.and_then(|()| File::open(path)?.take(FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| refuse(None, &format!("cannot be read: {cause}")))? as u64 > FILE_BYTES {
        return Err(refuse(None, "a file of variables has at most 1 MiB"));
    }
    let text = decode(&bytes).map_err(|(line, cause)| refuse(Some(line), cause))?.replace("\r\n", "\n");
    let (mut variables, mut mistakes) = (Variables::new(), Vec::new());
    for (line, number) in text.split(['\n', '\r']).map(str::trim).zip(1..) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let added = parse_assignment(line.strip_prefix("export ").unwrap_or(line)).and_then(|(name, value)| {
            let given = Given { value: unquote(&value)?, place: Some((file.clone(), number)) };
            match variables.insert(name.clone(), given).and_then(|first| first.place) {
                Some((_, first)) => Err(format!("{name} is also set on line {first}")),
                None => Ok(()),
            }
        });
        mistakes.extend(added.err().map(|cause| Mistake::in_file(&file, Some(number), cause)));
    }
    if mistakes.is_empty() { Ok(variables) } else { Err(mistakes) }
}

fn unquote(written: &str) -> Result<String, String> {
    let text = written.trim_start();
    let (value, rest) = match text.chars().next() {
        Some('\'') => {
            let (value, rest) = text[1..].split_once('\'').ok_or("the quote does not end on this line")?;
            (value.to_string(), rest)
        }
        Some('"') => {
            let mut strings = serde_json::Deserializer::from_str(text).into_iter();
            let value = strings.next().and_then(Result::ok).ok_or(
                "double quotes must end on their line, and \\ in them is an escape as in JSON; single quotes have none",
            )?;
            (value, &text[strings.byte_offset()..])
        }
        Some('“' | '‘') => return Err("curly quotes are not quotes here: use \" or '".into()),
        _ => {
            let comment = written.match_indices('#').find(|(at, _)| written[..*at].ends_with(char::is_whitespace));
            (written[..comment.map_or(written.len(), |(at, _)| at)].trim().into(), "")
        }
    };
    let is_whole = rest.is_empty() || rest.trim_start().starts_with('#');
    if is_whole { Ok(value) } else { Err("only a comment may follow the closing quote".into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<String>, Vec<Mistake>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Ok(read_file(file.path())?.into_values().map(|given| given.value).collect())
    }

    #[test]
    fn values_are_read_as_compose_reads_them_but_never_expanded() {
        let text = "# staging\n\nA=a=b#c # d\nexport B = ' $HOME \\n # ' # c\nC=\"账\\n\\\"\"\nD=\nE=${PATH}\nF= # c\n";
        for text in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")), text.replace('\n', "\r")] {
            assert_eq!(read(&text).unwrap(), ["a=b#c", " $HOME \\n # ", "账\n\"", "", "${PATH}", ""]);
        }
    }

    #[test]
    fn a_wrong_line_is_named_and_not_quoted() {
        for (line, cause) in [
            ("s3cret", "NAME=VALUE"),
            ("B: s3cret", "NAME=VALUE"),
            ("s3cret-b=1", "a variable's name"),
            ("=s3cret", "a variable's name"),
            ("A=s3cret", "also set on line 1"),
            ("B='s3cret", "does not end"),
            (r#"B="C:\s3cret""#, "single quotes"),
            ("B='a's3cret", "only a comment"),
            ("B=“s3cret”", "curly"),
        ] {
            let [only] = &read(&format!("A=1\n{line}\n")).unwrap_err()[..] else { panic!("{line}") };
            assert!(only.line == Some(2) && only.message.contains(cause) && !only.message.contains("s3cret"), "{only}");
        }
    }
}
