//! How an imported job's file is known.

/// The line of a file that says whether the job is paused, and in a comment what it was in XXL-JOB.
///
/// Files that people keep hold it, so its wording cannot change.
pub struct Mark {
    pub id: i64,
    pub was_running: bool,
}

impl Mark {
    pub fn read(line: &str) -> Option<Self> {
        let line = line.to_ascii_lowercase();
        let (_, comment) = line.strip_prefix("paused")?.split_once('#')?;
        match comment.split_whitespace().collect::<Vec<_>>()[..] {
            ["xxl-job", "job", id, "was", state @ ("running" | "stopped"), ..] => {
                Some(Self { id: id.parse().ok()?, was_running: state == "running" })
            }
            _ => None,
        }
    }

    pub fn line(&self, paused: bool) -> String {
        format!(
            "paused: {paused} # XXL-JOB job {} was {}",
            self.id,
            if self.was_running { "running" } else { "stopped" }
        )
    }
}
