//! The file in which a program finds the last checkpoint, and leaves its own.

use std::convert::Infallible;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jetjob_protocol::limits::CHECKPOINT_BYTES;
use jetjob_sdk::{Context, LogSource};
use tokio::time::sleep;

use crate::files::{as_text, read_start};
use crate::mask::Mask;

const SAVE_EVERY: Duration = Duration::from_secs(2);

pub struct CheckpointFile<'a> {
    pub path: PathBuf,
    context: &'a Context,
    mask: &'a Mask,
    /// Empty while it is not known what is stored.
    stored: String,
    /// So that the log has it once.
    complaint: String,
}

impl<'a> CheckpointFile<'a> {
    pub async fn new(directory: &Path, context: &'a Context, mask: &'a Mask) -> io::Result<Self> {
        let (path, stored) = (directory.join("checkpoint"), context.checkpoint().unwrap_or_default());
        tokio::fs::write(&path, stored).await?;
        Ok(Self { path, context, mask, stored: stored.into(), complaint: String::new() })
    }

    /// Safe to cancel.
    pub async fn keep_saving(&mut self) -> Infallible {
        loop {
            sleep(SAVE_EVERY).await;
            self.save().await;
        }
    }

    /// Gives up when the handler's time to stop is over, or its result would be dropped with it.
    pub async fn save_last(&mut self) {
        let context = self.context;
        let out_of_time = async {
            context.cancelled().await;
            sleep(context.stop_within()).await;
        };
        tokio::select! {
            biased;
            () = self.save() => {}
            () = out_of_time => self.complain("the attempt had to end before an admin confirmed it".into()),
        }
    }

    async fn save(&mut self) {
        if let Err(cause) = self.save_if_changed().await {
            self.complain(cause.to_string());
        }
    }

    async fn save_if_changed(&mut self) -> anyhow::Result<()> {
        let (bytes, _) = read_start(&self.path, CHECKPOINT_BYTES + 1).await?;
        anyhow::ensure!(bytes.len() <= CHECKPOINT_BYTES, "it is larger than {} KiB", CHECKPOINT_BYTES / 1024);
        // `>` empties a file before it writes, and that must not erase the last checkpoint.
        let text = self.mask.text(as_text(&bytes)?);
        if !text.is_empty() && text != self.stored {
            self.stored.clear();
            self.context.save_checkpoint(&text).await?;
            self.stored = text;
        }
        Ok(())
    }

    fn complain(&mut self, cause: String) {
        if cause != self.complaint {
            self.context.log_from(LogSource::Executor, format!("cannot save $JETJOB_CHECKPOINT: {cause}"));
            self.complaint = cause;
        }
    }
}

#[cfg(test)]
mod tests {
    use jetjob_sdk::TestAttempt;

    use super::*;

    #[tokio::test]
    async fn only_a_new_text_is_saved_and_a_bad_one_is_noted_once() {
        let (attempt, directory) = (TestAttempt::new("").checkpoint("row 4"), tempfile::tempdir().unwrap());
        let (context, largest) = (attempt.context(), "x".repeat(CHECKPOINT_BYTES));
        let mask = Mask::default();
        let mut file = CheckpointFile::new(directory.path(), &context, &mask).await.unwrap();
        assert_eq!(std::fs::read_to_string(&file.path).unwrap(), "row 4");
        let too_large = format!("{largest}x");
        for bytes in [b"row 4", &b""[..], b"row 5\n", b"\xff", too_large.as_bytes(), largest.as_bytes()] {
            std::fs::write(&file.path, bytes).unwrap();
            file.save().await;
            file.save_last().await;
        }
        assert_eq!(attempt.saved_checkpoints(), ["row 5\n", &largest]);
        let log = attempt.log();
        assert!(log.len() == 2 && log[0].contains("not UTF-8") && log[1].contains("larger than 16 KiB"), "{log:?}");
    }
}
