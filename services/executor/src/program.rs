//! Runs a script's interpreter or a named command for one attempt.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use jetjob_protocol::limits::{PARAMS_BYTES, cut};
use jetjob_protocol::wire::LogSource;
use jetjob_sdk::Context;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::bar::Bar;
use crate::checkpoint::CheckpointFile;
use crate::files::private_directory;
use crate::lines::{Line, Lines};
use crate::mask::Mask;
use crate::outcome::{Heard, Outcome, Said};
use crate::process::{Supervisor, Tree};
use crate::secrets::Secrets;
use crate::step::{StepFiles, set_output};

/// Time for SIGKILL to take effect within the time that a handler has to stop.
const KILL_MARGIN: Duration = Duration::from_millis(250);
/// The most that a pipe holds, unless an administrator has raised the system's limit.
const PIPE_BYTES: usize = 1024 * 1024;

/// What all programs of one executor have in common.
pub struct Launcher {
    pub supervisor: Supervisor,
    pub kill_grace: Duration,
    /// From the config file.
    pub variables: BTreeMap<String, String>,
    /// Variables of the executor that hold secrets.
    pub withheld: Vec<String>,
}

/// What a program finds in its attempt's directory.
struct Files<'a> {
    directory: &'a Path,
    checkpoint: CheckpointFile<'a>,
    step: Option<StepFiles<'a>>,
}

impl<'a> Files<'a> {
    async fn new(directory: &'a Path, context: &'a Context, mask: &'a Mask) -> io::Result<Self> {
        let step = match context.inputs_json() {
            Some(inputs) => Some(StepFiles::new(directory, inputs).await?),
            None => None,
        };
        Ok(Self { directory, checkpoint: CheckpointFile::new(directory, context, mask).await?, step })
    }

    /// In the order of the last of [`ATTEMPT_VARIABLES`].
    fn paths(&self) -> [PathBuf; 3] {
        let [inputs, output] = self.step.as_ref().map(|step| [step.inputs(), step.output()]).unwrap_or_default();
        [inputs, output, self.checkpoint.path.clone()]
    }
}

impl Launcher {
    /// Returns once the program and all that it started are gone. `script` is a file to remove then, and `prepare`
    /// gives the command its arguments.
    pub async fn run(
        &self,
        context: &Context,
        secrets: &Secrets,
        program: &str,
        script: Option<&Path>,
        prepare: impl FnOnce(&mut Command),
    ) -> Outcome {
        let needs_files = context.inputs_json().is_some() || context.checkpoint().is_some();
        let directory = match private_directory("jetjob-attempt-") {
            Ok(directory) => directory,
            Err(cause) if needs_files => return Outcome::Failed(format!("cannot make a temporary directory: {cause}")),
            // A command can run where nothing is writable.
            Err(cause) => {
                let note = format!("$JETJOB_CHECKPOINT is empty: cannot make a temporary directory: {cause}");
                context.log_from(LogSource::Executor, note);
                let mut command = self.command(context, secrets, program, script, None);
                prepare(&mut command);
                return self.follow(context, &secrets.mask, program, command).await;
            }
        };
        let mut files = match Files::new(directory.path(), context, &secrets.mask).await {
            Ok(files) => files,
            Err(cause) => return Outcome::Failed(format!("cannot write to a temporary file: {cause}")),
        };
        let mut command = self.command(context, secrets, program, script, Some(&files));
        prepare(&mut command);
        let mut outcome = tokio::select! {
            outcome = self.follow(context, &secrets.mask, program, command) => outcome,
            never = files.checkpoint.keep_saving() => match never {},
        };
        if let (Outcome::Succeeded(_), Some(step)) = (&outcome, &files.step) {
            match step.read_output().await {
                Ok(output) => output.into_iter().for_each(|output| set_output(context, &secrets.mask, output)),
                Err(cause) => outcome = Outcome::Failed(format!("cannot read the output in $JETJOB_OUTPUT: {cause}")),
            }
        }
        // A success has no next attempt, and in an outage must not wait to be put on disk.
        if !matches!(outcome, Outcome::Succeeded(_)) {
            files.checkpoint.save_last().await;
        }
        outcome
    }

    /// A command with the attempt's variables and secrets, and no other secret of the executor.
    fn command(
        &self,
        context: &Context,
        secrets: &Secrets,
        program: &str,
        script: Option<&Path>,
        files: Option<&Files>,
    ) -> Command {
        let directory = files.map(|files| files.directory);
        let mut command = self.supervisor.command_with_files(program, self.kill_grace, script, directory);
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_private(name, &self.withheld)) {
            command.env_remove(name);
        }
        command.envs(&self.variables).envs(secrets.iter()).envs(attempt_variables(context, files));
        command.envs(context.traceparent().map(|parent| ("TRACEPARENT", parent)));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    async fn follow(&self, context: &Context, mask: &Mask, program: &str, command: Command) -> Outcome {
        let mut tree = match Tree::spawn(command) {
            Ok(tree) => tree,
            Err(cause) => return Outcome::Failed(format!("cannot run `{program}`: {cause}")),
        };
        let (stdout, stderr) = tree.take_output().expect("both outputs are piped");
        let gone = CancellationToken::new();
        let watch = async {
            let _gone = gone.drop_guard_ref();
            tokio::select! {
                ending = tree.ended() => return ending,
                () = context.cancelled() => {}
            }
            tree.stop(self.kill_grace.min(context.stop_within().saturating_sub(KILL_MARGIN))).await;
            tree.ended().await
        };
        let (ending, stdout, stderr) = tokio::join!(
            watch,
            relay(context, mask, LogSource::Stdout, stdout, &gone),
            relay(context, mask, LogSource::Stderr, stderr, &gone)
        );
        if ending.left_processes {
            context.log_from(LogSource::Executor, "ended the processes that were left running in the background");
        }
        Outcome::of(program, &ending, &stdout, &stderr)
    }
}

fn is_private(name: &OsStr, withheld: &[String]) -> bool {
    let name = name.to_string_lossy();
    name.starts_with("JETJOB_") || name.starts_with("NATS_") || withheld.iter().any(|secret| *secret == name)
}

/// What the names of both shard variables start with.
pub const SHARD_VARIABLES: &str = "JETJOB_SHARD_";

/// The variables that describe an attempt. A flag must not be read from any of these.
pub const ATTEMPT_VARIABLES: [&str; 23] = [
    "JETJOB_RUN_ID",
    "JETJOB_JOB",
    "JETJOB_ATTEMPT",
    "JETJOB_SCHEDULED_AT",
    "JETJOB_SCHEDULED_LOCAL",
    "JETJOB_SCHEDULED_DATE",
    "JETJOB_TZ",
    "JETJOB_PARAMS",
    "JETJOB_SHARD_INDEX",
    "JETJOB_SHARD_TOTAL",
    "JETJOB_EXECUTOR",
    "JETJOB_IDEMPOTENCY_KEY",
    "JETJOB_FENCING_TOKEN",
    "JETJOB_PARENT_JOB",
    "JETJOB_PARENT_RUN_ID",
    "JETJOB_PARENT_RESULT",
    "JETJOB_STEP",
    "JETJOB_ITEM",
    "JETJOB_ITEM_INDEX",
    "JETJOB_TASK_KEY",
    "JETJOB_INPUTS",
    "JETJOB_OUTPUT",
    "JETJOB_CHECKPOINT",
];

/// The due time in UTC and in the schedule's zone, its date there, and that zone. Each is empty if it is not known.
pub fn due_time(context: &Context) -> [String; 4] {
    let (at, local) = (context.scheduled_at(), context.scheduled_local());
    let date = local.map(|local| local.date_naive().to_string());
    [at.map(|at| at.to_string()), local.map(|local| local.to_rfc3339()), date, context.tz().map(String::from)]
        .map(Option::unwrap_or_default)
}

/// What does not apply is empty rather than unset, for the sake of `set -u`.
fn attempt_variables(context: &Context, files: Option<&Files>) -> impl Iterator<Item = (&'static str, OsString)> {
    let (parent, (shard_index, shard_total)) = (context.parent(), context.peek_shard());
    // A variable holds no NUL, and on Linux at most 128 KiB.
    let mut parent_result = parent.map(|parent| parent.result.replace('\0', "\u{fffd}")).unwrap_or_default();
    cut(&mut parent_result, PARAMS_BYTES);
    let [at, local, date, tz] = due_time(context);
    let paths = files.map(Files::paths).unwrap_or_default();
    let texts: [String; ATTEMPT_VARIABLES.len() - 3] = [
        context.run_id().to_string(),
        context.job().to_string(),
        context.attempt().to_string(),
        at,
        local,
        date,
        tz,
        context.params().to_string(),
        shard_index.to_string(),
        shard_total.to_string(),
        context.executor_name().to_string(),
        context.idempotency_key().to_string(),
        context.fencing_token().to_string(),
        parent.map(|parent| parent.job.to_string()).unwrap_or_default(),
        parent.map(|parent| parent.run_id.to_string()).unwrap_or_default(),
        parent_result,
        context.step().unwrap_or_default().into(),
        context.item_json().unwrap_or_default().into(),
        context.item_index().map(|index| index.to_string()).unwrap_or_default(),
        context.task().unwrap_or_default().into(),
    ];
    ATTEMPT_VARIABLES.into_iter().zip(texts.map(OsString::from).into_iter().chain(paths.map(OsString::from)))
}

/// Copies a pipe to the log, no faster than the log is stored.
async fn relay(
    context: &Context,
    mask: &Mask,
    source: LogSource,
    mut pipe: impl AsyncRead + Unpin,
    gone: &CancellationToken,
) -> Said {
    let (mut said, mut lines, mut bar) = (Said::default(), Lines::default(), Bar::default());
    // Before the lines are made, since a secret may span several, or the pieces of a long one.
    let mut masking = mask.stream();
    let log = |text: Option<String>| text.into_iter().for_each(|text| context.log_from(source, text));
    let mut take = |line: Line, bar: &mut Bar| match said.hear(&line) {
        Heard::Log => log(bar.take(line, Instant::now())),
        Heard::Progress(percent, message) => context.progress(percent, message),
        Heard::Nothing => {}
    };
    // The pipe may have been handed to a process outside the tree, such as an ssh master, and then
    // it never ends. So once the tree is gone, read only what it can have left there.
    let mut drained = pin!(async {
        gone.cancelled().await;
        sleep(Duration::from_millis(100)).await;
    });
    let mut left_over = PIPE_BYTES;
    let mut has_settled = false;
    let mut buffer = vec![0; 8192];
    while left_over > 0 {
        // A bar's newest drawing is ended only by the next, which may be long in coming.
        let open = lines.open_drawing().filter(|text| !has_settled && !text.starts_with("::"));
        let count = tokio::select! {
            biased;
            read = pipe.read(&mut buffer) => read.unwrap_or(0),
            () = &mut drained => 0,
            () = sleep_until(bar.settles_at(Instant::now())), if open.is_some() => {
                log(bar.draw(open.unwrap_or_default(), Instant::now()));
                has_settled = true;
                continue;
            }
        };
        has_settled = false;
        if count == 0 {
            break;
        }
        if gone.is_cancelled() {
            left_over = left_over.saturating_sub(count);
        }
        for line in lines.push(&masking.push(&buffer[..count], false)) {
            tokio::select! {
                biased;
                () = context.log_ready() => {}
                () = context.cancelled() => {}
            }
            take(line, &mut bar);
        }
    }
    lines.push(&masking.push(&[], true)).into_iter().chain(lines.finish()).for_each(|line| take(line, &mut bar));
    log(bar.finish());
    said
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_executors_settings_and_secrets_are_private() {
        let private = |name: &str| is_private(name.as_ref(), &["BILLING_AUTH".into()]);
        assert!(["JETJOB_NATS", "JETJOB_ROOT_TOKEN", "NATS_CREDS", "BILLING_AUTH"].into_iter().all(private));
        assert!(!["PATH", "HOME", "BILLING_HOST"].into_iter().any(private));
    }
}
