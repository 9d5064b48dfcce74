//! The files through which a program gets the inputs of its step, and gives its output.

use std::fs::Permissions;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use jetjob_protocol::limits::OUTPUT_BYTES;
use jetjob_sdk::core::StepOutput;
use nix::libc::{O_NOCTTY, O_NONBLOCK};
use tempfile::TempDir;
use tokio::fs::File;
use tokio::io::AsyncReadExt;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// Dropping this removes the files.
pub struct StepFiles(TempDir);

impl StepFiles {
    pub async fn new(inputs: &str) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let files = Self(tempfile::Builder::new().prefix("jetjob-step-").permissions(private).tempdir()?);
        tokio::fs::write(files.inputs(), inputs).await?;
        Ok(files)
    }

    pub fn directory(&self) -> &Path {
        self.0.path()
    }

    pub fn inputs(&self) -> PathBuf {
        self.directory().join("inputs.json")
    }

    pub fn output(&self) -> PathBuf {
        self.directory().join("output.json")
    }

    pub async fn read_output(&self) -> io::Result<Option<StepOutput>> {
        // Opening a FIFO would otherwise wait for a writer.
        let file = match File::options().read(true).custom_flags(O_NONBLOCK | O_NOCTTY).open(self.output()).await {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let metadata = file.metadata().await?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        file.take((BOM.len() + OUTPUT_BYTES + 1) as u64).read_to_end(&mut bytes).await?;
        let body = bytes.strip_prefix(BOM).unwrap_or(&bytes);
        if body.len() > OUTPUT_BYTES {
            return Ok(Some(StepOutput::TooLarge(metadata.len().max(body.len() as u64))));
        }
        let text = str::from_utf8(body).map_err(|cause| io::Error::other(format!("it is not UTF-8 ({cause})")))?;
        Ok((!text.trim().is_empty()).then(|| StepOutput::Text(text.into())))
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    async fn output_of(script: &str) -> Result<Option<StepOutput>, String> {
        let files = StepFiles::new("{}").await.unwrap();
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
