//! Reads jobs from files, and finds every mistake in them with its place.

mod confine;
mod cron_slip;
mod schema;
mod script;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod write;

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use jetjob_job::{FieldError, Job};
use jetjob_protocol::JobKey;
use jetjob_protocol::limits::REQUEST_BYTES;
use serde::Serialize;

use tree::{Kind, Node};

pub use schema::schema;
pub use text::decode;
pub use write::{to_yaml, without_defaults};

const TOO_LARGE: &str = "the files of one apply have at most 16 MiB: apply them in parts";

#[derive(Debug, Serialize)]
pub struct Mistake {
    file: String,
    line: Option<u64>,
    field: String,
    message: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.line.map_or(self.file.clone(), |line| format!("{}:{line}", self.file));
        let parts = [&place, &self.field, &self.message].into_iter().filter(|part| !part.is_empty());
        f.write_str(&parts.map(String::as_str).collect::<Vec<_>>().join(": "))
    }
}

pub struct Entry {
    pub key: JobKey,
    pub job: Job,
    file: String,
    node: Node,
}

/// The jobs of several files.
#[derive(Default)]
pub struct Batch {
    pub jobs: Vec<Entry>,
    pub mistakes: Vec<Mistake>,
    index_of: HashMap<JobKey, usize>,
    bytes: usize,
}

impl Batch {
    /// Adds a file, the job files in and below a directory, or standard input for `-`.
    pub fn add_path(&mut self, path: &Path) {
        if path == Path::new("-") {
            return self.add_file("standard input", Ok(io::stdin()));
        }
        let name = path.display().to_string();
        if confine::is_stream(path) {
            return self.add_file(&name, fs::File::open(path));
        }
        let around = confine::folder_of(path);
        if let Err(cause) = confine::check_link(path, around) {
            return self.mistake(&name, None, format!("cannot be read: {cause}; if you trust it, give its real path"));
        }
        if !path.is_dir() {
            return self.add_file_under(around, &name, fs::File::open(path));
        }
        let mut files = Vec::new();
        let listed = list_job_files(path, &mut files);
        let before = self.jobs.len() + self.mistakes.len();
        for file in files {
            let opened = confine::check_link(&file, path).and_then(|()| fs::File::open(&file));
            self.add_file_under(path, &file.display().to_string(), opened);
        }
        match listed {
            Err(cause) => self.mistake(&name, None, format!("cannot be read: {cause}")),
            Ok(()) if self.jobs.len() + self.mistakes.len() == before && self.bytes <= REQUEST_BYTES => {
                self.mistake(&name, None, "holds no .yaml, .yml or .json file");
            }
            Ok(()) => {}
        }
    }

    /// Adds a file that has no folder of its own, so its scripts must be under the working directory.
    pub fn add_file(&mut self, name: &str, file: io::Result<impl Read>) {
        self.add_file_under(Path::new("."), name, file);
    }

    /// `name` is also the path from which the file's scripts are found, and they must be under `folder`.
    fn add_file_under(&mut self, folder: &Path, name: &str, file: io::Result<impl Read>) {
        let Some(room) = REQUEST_BYTES.checked_sub(self.bytes) else { return };
        let mut bytes = Vec::new();
        if let Err(cause) = file.and_then(|file| file.take(room as u64 + 1).read_to_end(&mut bytes)) {
            return self.mistake(name, None, format!("cannot be read: {cause}"));
        }
        self.bytes += bytes.len();
        if self.bytes > REQUEST_BYTES {
            return self.mistake(name, None, TOO_LARGE);
        }
        let text = match decode(&bytes) {
            Ok(text) => text,
            Err((line, cause)) => return self.mistake(name, Some(line), cause),
        };
        match tree::parse(&text) {
            Err((line, cause)) => match line.and_then(|line| explain_cron(name, &text, line)) {
                Some(slip) => self.mistakes.push(slip),
                None => self.mistake(name, line, cause),
            },
            Ok(documents) => {
                let nodes: Vec<Node> = documents.into_iter().flat_map(jobs_in).collect();
                if nodes.is_empty() {
                    self.mistake(name, None, "holds no job");
                }
                nodes.into_iter().for_each(|node| self.add_job(folder, name, &text, node));
            }
        }
    }

    fn add_job(&mut self, folder: &Path, file: &str, text: &str, node: Node) {
        if self.bytes > REQUEST_BYTES {
            return;
        }
        let mut value = node.to_value(text, true);
        let mut errors = Vec::new();
        match script::read_in(&mut value, Path::new(file), folder) {
            Ok(bytes) => self.bytes += bytes,
            Err(message) => errors.push(FieldError { field: script::FIELD.into(), message }),
        }
        if self.bytes > REQUEST_BYTES {
            return self.mistake(file, Some(node.line_of(script::FIELD)), TOO_LARGE);
        }
        let job = Job::from_value(&value).map_err(|found| errors.extend(found)).ok().filter(|_| errors.is_empty());
        if let Some((Ok(key), job)) = job.map(|job| (job.key(), job)) {
            let Some(first) = self.index_of.get(&key).map(|&index| &self.jobs[index]) else {
                self.index_of.insert(key.clone(), self.jobs.len());
                return self.jobs.push(Entry { key, job, file: file.into(), node });
            };
            let message =
                format!("{key} is defined twice; the first is at {}:{}", first.file, first.node.line_of("name"));
            errors.push(FieldError { field: "name".into(), message });
        }
        let mut mistakes: Vec<_> = errors.into_iter().map(|error| place(file, &node, error)).collect();
        let is_of_schedule = |mistake: &Mistake| mistake.field.starts_with("schedule");
        let line = node.line_of(cron_slip::FIELD);
        if mistakes.iter().any(is_of_schedule)
            && let Some(slip) = explain_cron(file, text, line)
        {
            mistakes.retain(|mistake| !is_of_schedule(mistake) || mistake.line != slip.line);
            mistakes.push(slip);
        }
        mistakes.sort_by_key(|mistake| mistake.line);
        self.mistakes.extend(mistakes);
    }

    /// Finds the file and line of an error that an admin gave as `jobs[2].schedule.cron`.
    pub fn locate(&self, error: FieldError) -> Mistake {
        let found = error.field.strip_prefix("jobs[").and_then(|rest| {
            let (index, field) = rest.split_once(']')?;
            Some((self.jobs.get(index.parse::<usize>().ok()?)?, field.trim_start_matches('.').to_string()))
        });
        match found {
            Some((entry, field)) => place(&entry.file, &entry.node, FieldError { field, ..error }),
            None => Mistake { file: String::new(), line: None, field: error.field, message: error.message },
        }
    }

    fn mistake(&mut self, file: &str, line: Option<u64>, message: impl Into<String>) {
        self.mistakes.push(Mistake { file: file.into(), line, field: String::new(), message: message.into() });
    }
}

fn explain_cron(file: &str, text: &str, line: u64) -> Option<Mistake> {
    let message = cron_slip::on_line(text, line)?;
    Some(Mistake { file: file.into(), line: Some(line), field: cron_slip::FIELD.into(), message })
}

fn place(file: &str, job: &Node, error: FieldError) -> Mistake {
    let FieldError { field, message } = script::as_written(job, error);
    Mistake { file: file.into(), line: Some(job.line_of(&field)), field, message }
}

/// A document is a job, a list of jobs, or such a list under the one key `jobs`.
fn jobs_in(mut document: Node) -> Vec<Node> {
    if let Kind::Map(fields) = &mut document.kind {
        fields.retain(|(key, _)| key != schema::SCHEMA_KEY);
    }
    match &mut document.kind {
        Kind::Null => Vec::new(),
        Kind::List(jobs) => std::mem::take(jobs),
        Kind::Map(fields) => match &mut fields[..] {
            [(key, Node { kind: Kind::List(jobs), .. })] if key.eq_ignore_ascii_case("jobs") => std::mem::take(jobs),
            _ => vec![document],
        },
        _ => vec![document],
    }
}

/// Leaves out hidden entries, which editors and Kubernetes volumes fill with copies, and links to directories.
fn list_job_files(directory: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    let mut entries = fs::read_dir(directory)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let path = entry.path();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if entry.file_type()?.is_dir() {
            list_job_files(&path, files)?;
        } else if matches!(extension.to_str(), Some("yaml" | "yml" | "json")) {
            files.push(path);
        }
    }
    Ok(())
}
