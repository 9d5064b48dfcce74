//! `import xxl`.

use std::path::PathBuf;

use jetjob_schedule::Tz;
use jetjob_xxl_import::{Import, Saved, Tables, parse_jvm_zone};

use super::files::read_folder;
use super::source::Source;
use crate::exit::Code;
use crate::job_files::to_yaml;
use crate::output;

#[derive(clap::Args)]
pub struct Xxl {
    #[command(flatten)]
    source: Source,
    /// Required: the time zone of the JVM that runs XXL-JOB's admin, such as Asia/Shanghai or GMT+08:00
    #[arg(long, env = "JETJOB_IMPORT_TZ", value_name = "ZONE", value_parser = parse_jvm_zone)]
    tz: Option<Tz>,
    /// Where to write APP/NAME.yaml for each job, and report.md
    #[arg(long, env = "JETJOB_IMPORT_OUT", value_name = "DIR")]
    out: PathBuf,
    /// Replace files that differ from XXL-JOB's jobs, except those of resumed jobs
    #[arg(long, env = "JETJOB_IMPORT_OVERWRITE")]
    overwrite: bool,
    /// Let the jobs that are running in XXL-JOB tick in shadow: on record, with no run
    #[arg(long, env = "JETJOB_IMPORT_SHADOW")]
    shadow: bool,
}

impl Xxl {
    pub fn run(self) -> anyhow::Result<()> {
        let zone = self.tz.ok_or_else(|| {
            Code::BadInput
                .error("XXL-JOB does not store its time zone: give that of its admin's JVM, as in --tz Asia/Shanghai")
        })?;
        let folder = read_folder(self.out.exists().then_some(&self.out))?;
        let import = Import::new(self.source.fill(Tables::default())?, zone, &folder, self.shadow);
        let Saved { written, unchanged, resumed, conflicts, moves, report } =
            folder.save(&import, &self.out, self.overwrite, |job| to_yaml(job, None))?;
        for line in import.warnings().iter().chain(&moves).chain(&conflicts) {
            output::note(format_args!("warning: {line}"));
        }
        let files = format!("files: {written} written, {unchanged} unchanged, {resumed} resumed and left alone");
        let advice = format!("{} lists what was not carried over and what will differ", report.display());
        let printed = import.summary().into_iter().chain([files, advice]).try_for_each(output::line);
        match conflicts.len() {
            0 => printed,
            count => Err(Code::Refused.error(format!(
                "files that do not match XXL-JOB were kept: {count}; --overwrite replaces those that differ"
            ))),
        }
    }
}
