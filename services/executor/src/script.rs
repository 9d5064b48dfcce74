//! Runs the script that a job carries.

use jetjob_protocol::{Language, Script};
use jetjob_sdk::Context;
use tokio::process::Command;

use crate::files::private_directory;
use crate::outcome::Outcome;
use crate::program::{Launcher, SHARD_VARIABLES};
use crate::secrets::Secrets;

pub async fn run(launcher: &Launcher, context: &Context, secrets: &Secrets) -> Outcome {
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
        other @ (Language::Groovy | Language::Python2) => {
            return Outcome::GaveUp(format!("only an XXL-JOB executor runs {other}"));
        }
    };
    let written = async {
        // A directory of its own, since interpreters import from beside the script.
        let directory = private_directory("jetjob-script-")?;
        let path = directory.path().join(file);
        tokio::fs::write(&path, file_text(script)).await?;
        std::io::Result::Ok((directory, path))
    };
    let (_directory, path) = match written.await {
        Ok(written) => written,
        Err(cause) => return Outcome::Failed(format!("cannot write the script to a temporary file: {cause}")),
    };
    let (shard_index, shard_total) = context.peek_shard();
    if shard_total > 1 && mentions_shard(script) {
        context.mark_shard_read();
    }
    let prepare = |command: &mut Command| {
        if script.language == Language::Powershell {
            // It colours its errors even when they go to a pipe.
            command.env("NO_COLOR", "1");
        }
        command.args(flags).arg(&path).args(after_file);
        command.args([context.params(), &shard_index.to_string(), &shard_total.to_string()]);
    };
    launcher.run(context, secrets, program, Some(&path), prepare).await
}

/// What a process reads cannot be seen, so its source stands in. Any use of the arguments counts,
/// except one that plainly takes only the params.
fn mentions_shard(Script { language, source }: &Script) -> bool {
    let (params, arguments): (_, &[&str]) = match language {
        Language::Shell => ("$1", &["$2", "${2", "$3", "${3", "$@", "${@", "$*", "${*", "shift"]),
        Language::Python | Language::Python2 => ("argv[1]", &["argv", "argparse"]),
        Language::Node => ("argv[2]", &["argv", "parseargs"]),
        Language::Php => ("argv[1]", &["argv"]),
        Language::Powershell => ("$args[0]", &["$args", "@args", "param(", "param ("]),
        Language::Groovy => return false,
    };
    let source = source.to_ascii_lowercase().replace(params, " ");
    source.contains(&SHARD_VARIABLES.to_ascii_lowercase()) || arguments.iter().any(|way| source.contains(way))
}

fn file_text(Script { language, source }: &Script) -> String {
    // Without the tag PHP would print the code and succeed.
    if *language == Language::Php && !source.contains("<?") { format!("<?php {source}") } else { source.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_the_params_is_not_reading_the_shard() {
        for (language, params_only, with_shard) in [
            (Language::Shell, "work \"$1\"", "work \"$1\" \"${2}\""),
            (Language::Shell, "echo shard done", "work $JETJOB_SHARD_INDEX"),
            (Language::Python, "work(sys.argv[1])", "work(*sys.argv[1:])"),
            (Language::Node, "work(process.argv[2])", "work(process.argv[3])"),
            (Language::Php, "work($argv[1]);", "work($argv[1], $argv[2]);"),
            (Language::Powershell, "Work $args[0]", "Param($Text, $Index)"),
        ] {
            let mentions = |source: &str| mentions_shard(&Script { language, source: source.into() });
            assert!(!mentions(params_only), "{params_only}");
            assert!(mentions(with_shard), "{with_shard}");
        }
    }

    #[test]
    fn php_gets_its_opening_tag_only_if_it_has_none() {
        for source in ["echo 1;", "<?php echo 1;"] {
            assert_eq!(file_text(&Script { language: Language::Php, source: source.into() }), "<?php echo 1;");
        }
    }
}
