//! The files through which a program gets the inputs of its step, and gives its output.

use std::io;
use std::path::{Path, PathBuf};

use jetjob_protocol::limits::OUTPUT_BYTES;
use jetjob_sdk::core::StepOutput;
use jetjob_sdk::{Context, LogSource};

use crate::files::{as_text, read_start};
use crate::mask::Mask;

const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct StepFiles<'a>(&'a Path);

impl<'a> StepFiles<'a> {
    pub async fn new(directory: &'a Path, inputs: &str) -> io::Result<Self> {
        let files = Self(directory);
        tokio::fs::write(files.inputs(), inputs).await?;
        Ok(files)
    }

    pub fn inputs(&self) -> PathBuf {
        self.0.join("inputs.json")
    }

    pub fn output(&self) -> PathBuf {
        self.0.join("output.json")
    }

    pub async fn read_output(&self) -> io::Result<Option<StepOutput>> {
        let (bytes, size) = read_start(&self.output(), BOM.len() + OUTPUT_BYTES + 1).await?;
        let body = bytes.strip_prefix(BOM).unwrap_or(&bytes);
        if body.len() > OUTPUT_BYTES {
            return Ok(Some(StepOutput::TooLarge(size.max(body.len() as u64))));
        }
        let text = as_text(body)?;
        Ok((!text.trim().is_empty()).then(|| StepOutput::Text(text.into())))
    }
}

pub fn set_output(context: &Context, mask: &Mask, mut output: StepOutput) {
    if let StepOutput::Text(text) = &mut output {
        let masked = mask.json(text);
        if masked != *text {
            context.log_from(LogSource::Executor, "the output had a secret, which later steps get as ***");
            *text = masked;
        }
    }
    context.set_unchecked_output(output);
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    async fn output_of(script: &str) -> Result<Option<StepOutput>, String> {
        let directory = tempfile::tempdir().unwrap();
        let files = StepFiles::new(directory.path(), "{}").await.unwrap();
        assert!(Command::new("bash").args(["-c", script]).env("OUT", files.output()).status().unwrap().success());
        files.read_output().await.map_err(|cause| cause.to_string())
    }

    #[tokio::test]
    async fn an_output_is_passed_on_unchecked_and_never_cut() {
        let text = |text: &str| Some(StepOutput::Text(text.into()));
        for (script, output) in [
            ("true", None),
            (r#": >"$OUT""#, None),
            (r#"printf '\xef\xbb\xbf \r\n' >"$OUT""#, None),
            (r#"printf '\xef\xbb\xbf["东"]' >"$OUT""#, text(r#"["东"]"#)),
            (r#"printf 'not json' >"$OUT""#, text("not json")),
            (r#"printf '\xef\xbb\xbf%065536d' 0 >"$OUT""#, text(&"0".repeat(OUTPUT_BYTES))),
            (r#"printf '%065537d' 0 >"$OUT""#, Some(StepOutput::TooLarge(65_537))),
            (
                r#"dd of="$OUT" bs=1048576 seek=4096 count=0 2>/dev/null </dev/null"#,
                Some(StepOutput::TooLarge(4 << 30)),
            ),
        ] {
            assert_eq!(output_of(script).await, Ok(output), "{script}");
        }
    }

    #[tokio::test]
    async fn what_is_no_text_file_is_refused_at_once() {
        for (script, cause) in [
            (r#"printf '\xff\xfe[\0]\0' >"$OUT""#, "it is not UTF-8"),
            (r#"mkfifo "$OUT""#, "it is not a regular file"),
            (r#"mkdir "$OUT""#, "it is not a regular file"),
        ] {
            assert!(output_of(script).await.unwrap_err().starts_with(cause), "{script}");
        }
    }
}
