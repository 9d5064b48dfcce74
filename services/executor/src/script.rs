//! Runs the script that a job carries.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use jetjob_protocol::job::{Language, Script};
use jetjob_sdk::Context;

use crate::outcome::Outcome;
use crate::program::Launcher;

pub async fn run(launcher: &Launcher, context: &Context) -> Outcome {
    let Some(script) = context.script() else {
        return Outcome::GaveUp("the job has no script".into());
    };
    let (program, flags, file, after_file): (_, &[&str], _, _) = match script.language {
        Language::Shell => ("bash", &[], "job-script.sh", None),
        // Unbuffered, or the log could not be followed.
        Language::Python => ("python3", &["-u"], "job-script.py", None),
        Language::Node => ("node", &[], "job-script.js", None),
        Language::Php => ("php", &["-f"], "job-script.php", Some("--")),
        Language::Powershell => ("pwsh", &["-NoProfile", "-NonInteractive", "-File"], "job-script.ps1", None),
    };
    let written = async {
        // A directory of its own, since interpreters import from beside the script.
        let private = Permissions::from_mode(0o700);
        let directory = tempfile::Builder::new().prefix("jetjob-script-").permissions(private).tempdir()?;
        let path = directory.path().join(file);
        tokio::fs::write(&path, file_text(script)).await?;
        std::io::Result::Ok((directory, path))
    };
    let (_directory, path) = match written.await {
        Ok(written) => written,
        Err(cause) => return Outcome::Failed(format!("cannot write the script to a temporary file: {cause}")),
    };
    let mut command = launcher.command(context, program, Some(&path));
    if script.language == Language::Powershell {
        // It colours its errors even when they go to a pipe.
        command.env("NO_COLOR", "1");
    }
    command.args(flags).arg(&path).args(after_file);
    command.args([context.params(), &context.shard_index().to_string(), &context.shard_total().to_string()]);
    launcher.run(context, program, command).await
}

fn file_text(Script { language, source }: &Script) -> String {
    // Without the tag PHP would print the code and succeed.
    if *language == Language::Php && !source.contains("<?") { format!("<?php {source}") } else { source.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn php_gets_its_opening_tag_only_if_it_has_none() {
        for source in ["echo 1;", "<?php echo 1;"] {
            assert_eq!(file_text(&Script { language: Language::Php, source: source.into() }), "<?php echo 1;");
        }
    }
}
