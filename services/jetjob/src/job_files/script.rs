//! Scripts in files of their own: `script: {language: shell, file: ./report.sh}`.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use jetjob_job::FieldError;
use jetjob_protocol::limits::SCRIPT_BYTES;
use serde_json::{Map, Value};

use super::confine;
use super::text::decode;
use super::tree::Node;

/// A script at the limit, if it were all line ends, saved as UTF-16 with CRLF and a byte order mark.
const FILE_BYTES: u64 = 4 * SCRIPT_BYTES as u64 + 2;

/// The scripts of a job and its steps, each with its field.
pub fn all_in(job: &mut Value) -> Vec<(String, &mut Map<String, Value>)> {
    let mut scripts = Vec::new();
    for (key, value) in job.as_object_mut().into_iter().flatten() {
        match value.as_object_mut() {
            Some(script) if key.eq_ignore_ascii_case("script") => scripts.push(("script".into(), script)),
            Some(steps) if key.eq_ignore_ascii_case("steps") => {
                for (name, step) in steps {
                    scripts.extend(
                        all_in(step).into_iter().map(|(field, script)| (format!("steps.{name}.{field}"), script)),
                    );
                }
            }
            _ => {}
        }
    }
    scripts
}

/// Replaces a script's `file` with a `source`, and gives the bytes that were read.
pub fn read_in(script: &mut Map<String, Value>, job_file: &Path, folder: &Path) -> Result<usize, String> {
    let Some(path) = take(script, "file") else { return Ok(0) };
    let source = match (take(script, "source"), path.as_str().map(str::trim)) {
        (Some(_), _) => Err("a script has either `source` or `file`, and this one has both".into()),
        (None, None | Some("")) => Err("must be a path such as ./report.sh".into()),
        (None, Some(path)) => read(&job_file.parent().unwrap_or(job_file).join(path.trim_start_matches("./")), folder),
    };
    // A stand-in keeps a missing source from being named as a second mistake.
    script.insert("source".into(), source.as_deref().unwrap_or("unread").into());
    source.map(|source| source.len())
}

/// Null counts as absent.
fn take(fields: &mut Map<String, Value>, name: &str) -> Option<Value> {
    let key = fields.keys().find(|key| key.eq_ignore_ascii_case(name))?.clone();
    fields.remove(&key).filter(|value| !value.is_null())
}

fn read(path: &Path, folder: &Path) -> Result<String, String> {
    let name = path.display().to_string();
    let unreadable = |cause| {
        let advice = if name.contains('\\') { "; write paths with /" } else { "" };
        format!("{name} cannot be read: {cause}{advice}")
    };
    let path = &confine::resolve(path, folder).map_err(unreadable)?;
    // Opening a pipe would wait for a writer.
    if !fs::metadata(path).map_err(unreadable)?.is_file() {
        return Err(format!("{name} is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(FILE_BYTES + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > FILE_BYTES {
        return Err(format!("must be at most {SCRIPT_BYTES} bytes, and {name} has more"));
    }
    let text = decode(&bytes).map_err(|(line, cause)| format!("{name}:{line}: {cause}"))?;
    // With CR alone for line ends, a script that starts with a comment would do nothing, and succeed.
    Ok(if text.contains('\n') { text.into() } else { text.replace('\r', "\n") })
}

/// The reader of jobs knows only `source`. This words its errors for someone who may write `file`.
pub fn as_written(job: &Node, mut error: FieldError) -> FieldError {
    let Some((script, field)) =
        error.field.rsplit_once('.').filter(|(path, _)| path.rsplit('.').next() == Some("script"))
    else {
        return error;
    };
    match (field, job.nearest(script).child("file").filter(|file| !file.is_null())) {
        ("source", Some(_)) => error.field = format!("{script}.file"),
        ("source", None) if error.message == "is missing" => {
            error.message += ": a script needs either `source` or `file`"
        }
        _ if error.message.ends_with("language, source") => error.message += ", file",
        _ => {}
    }
    error
}

#[cfg(test)]
mod tests {
    use super::super::Batch;
    use super::*;

    const SCRIPT: &str = "echo 账\n\necho two\n";

    /// The source, or the mistakes, of a job in `jobs/` whose script has these fields.
    fn source(fields: &str, script: impl AsRef<[u8]>) -> Result<String, String> {
        let directory = tempfile::tempdir().unwrap();
        let jobs = directory.path().join("jobs");
        fs::create_dir(&jobs).unwrap();
        fs::write(jobs.join("x.sh"), script).unwrap();
        fs::write(jobs.join("a.yaml"), format!("app: x\nname: a\nscript:\n  language: shell\n  {fields}\n")).unwrap();
        let mut batch = Batch::default();
        batch.add_path(&jobs);
        let mistakes: Vec<_> = batch.mistakes.iter().map(ToString::to_string).collect();
        let mistakes = mistakes.join("\n").replace(&format!("{}/", jobs.display()), "");
        batch.jobs.pop().map(|entry| entry.job.script.unwrap().source).ok_or(mistakes)
    }

    fn utf16(text: &str) -> Vec<u8> {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn a_script_means_the_same_however_it_was_saved_or_named() {
        let windows = format!("\u{feff}{}", SCRIPT.replace('\n', "\r\n"));
        for bytes in [SCRIPT.into(), windows.into(), SCRIPT.replace('\n', "\r").into(), utf16(SCRIPT)] {
            assert_eq!(source("file: ./x.sh", bytes).unwrap(), SCRIPT);
        }
        for fields in ["FILE: x.sh", "file: ../jobs/x.sh", "file: x.sh\n  source:"] {
            assert_eq!(source(fields, SCRIPT).unwrap(), SCRIPT);
        }
        assert_eq!(source("file:\n  source: date", SCRIPT).unwrap(), "date");
        let largest = format!("x{}", "\n".repeat(SCRIPT_BYTES - 1));
        assert_eq!(source("file: x.sh", utf16(&largest)).unwrap(), largest);
    }

    #[test]
    fn a_script_that_cannot_be_used_is_one_mistake_on_the_line_that_names_it() {
        let cases: [(_, Vec<u8>, _); 9] = [
            ("file: y.sh", SCRIPT.into(), "y.sh cannot be read"),
            (r"file: .\x.sh", SCRIPT.into(), "write paths with /"),
            ("file: ../jobs", SCRIPT.into(), "not a regular file"),
            ("file: [x.sh]", SCRIPT.into(), "must be a path"),
            ("file: x.sh\n  source: date", SCRIPT.into(), "has both"),
            ("file: x.sh", b"echo\necho \xd6\xd0".into(), "x.sh:2: this is not UTF-8"),
            ("file: x.sh", "\r\n".into(), "must not be empty"),
            ("file: x.sh", vec![b'x'; SCRIPT_BYTES + 1], "at most 262144 bytes"),
            ("file: x.sh", vec![b'x'; 5 * SCRIPT_BYTES], "at most 262144 bytes"),
        ];
        for (fields, script, cause) in cases {
            let found = source(fields, script).unwrap_err();
            let is_one = found.starts_with("a.yaml:5: script.file: ") && !found.contains('\n');
            assert!(is_one && found.contains(cause), "{cause}: {found}");
        }
        let found = source("path: x.sh", SCRIPT).unwrap_err();
        assert!(found.contains("either `source` or `file`") && found.contains("language, source, file"), "{found}");
    }

    #[test]
    fn scripts_count_towards_the_size_of_one_apply() {
        let many: String =
            (0..99).map(|n| format!("\n---\n{{app: x, name: j{n}, script: {{language: sh, file: x.sh}}}}")).collect();
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("x.sh"), vec![b'x'; SCRIPT_BYTES]).unwrap();
        fs::write(directory.path().join("a.yaml"), many).unwrap();
        let mut batch = Batch::default();
        batch.add_path(directory.path());
        assert!(matches!(&batch.mistakes[..], [only] if only.message.contains("16 MiB")), "{:?}", batch.mistakes);
    }
}
