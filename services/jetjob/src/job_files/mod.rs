//! Reads jobs from files, and finds every mistake in them with its place.

mod confine;
mod cron_slip;
mod defaults;
mod document;
mod mistake;
mod rules;
mod schema;
mod script;
#[cfg(test)]
mod sharing_tests;
mod substitute;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod variables;
mod write;

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jetjob_job::{FieldError, Job};
use jetjob_protocol::JobKey;
use jetjob_protocol::limits::REQUEST_BYTES;

use document::Document;
use rules::Rules;
use substitute::Substitution;
use tree::{Kind, Node};
use variables::{Given, Variables};

pub use mistake::Mistake;
pub use schema::schema;
pub use text::{decode, decode_as, read_at_most};
pub use variables::parse_assignment;
pub use write::{rules_to_yaml, to_yaml, without_defaults};

const TOO_LARGE: &str = "the files of one apply have at most 16 MiB: apply them in parts";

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
    pub rules: Rules,
    pub mistakes: Vec<Mistake>,
    pub warnings: Vec<Mistake>,
    variables: Variables,
    /// The variables that any document lists.
    listed: BTreeSet<String>,
    index_of: HashMap<JobKey, usize>,
    bytes: usize,
    /// Of the jobs and rules that the files have.
    count: usize,
}

/// A file that is being read.
#[derive(Clone, Copy)]
struct Source<'a> {
    /// Its scripts must be under this.
    folder: &'a Path,
    file: &'a str,
    text: &'a str,
}

impl Batch {
    /// Later values replace earlier ones, and those of files come first.
    pub fn with_variables(files: &[PathBuf], values: &[(String, String)]) -> Self {
        let mut batch = Self::default();
        for path in files {
            match variables::read_file(path) {
                Ok(variables) => batch.variables.extend(variables),
                Err(mistakes) => batch.mistakes.extend(mistakes),
            }
        }
        let given = |(name, value): (String, String)| (name, Given { value, place: None });
        batch.variables.extend(values.iter().cloned().map(given));
        batch
    }

    /// Once all files are added: a misspelt variable would silently leave its default in place.
    pub fn check_unlisted_variables(&mut self) {
        for (name, given) in self.variables.iter().filter(|(name, _)| !self.listed.contains(*name)) {
            let hint = mistake::near_miss(name, self.listed.iter().map(String::as_str));
            let message = format!("no job file lists {name} under `variables`{hint}");
            match &given.place {
                // Such a file also serves job files that were not named this time.
                Some((file, line)) => self.warnings.push(Mistake::in_file(file, Some(*line), message)),
                None => self.mistakes.push(Mistake::in_file("--var", None, message)),
            }
        }
    }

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
        let before = self.count + self.mistakes.len();
        for file in files {
            let opened = confine::check_link(&file, path).and_then(|()| fs::File::open(&file));
            self.add_file_under(path, &file.display().to_string(), opened);
        }
        match listed {
            Err(cause) => self.mistake(&name, None, format!("cannot be read: {cause}")),
            Ok(()) if self.count + self.mistakes.len() == before && self.bytes <= REQUEST_BYTES => {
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
                let before = self.count + self.mistakes.len();
                for root in documents {
                    match Document::new(name, &text, root) {
                        Ok(document) => self.add_document(Source { folder, file: name, text: &text }, document),
                        Err(mistakes) => self.mistakes.extend(mistakes),
                    }
                }
                if self.count + self.mistakes.len() == before {
                    self.mistake(name, None, "holds no job");
                }
            }
        }
    }

    fn add_document(&mut self, source: Source, Document { mut jobs, mut rules, mut defaults, variables }: Document) {
        let (Source { file, text, .. }, Some(room)) = (source, REQUEST_BYTES.checked_sub(self.bytes)) else { return };
        // A set, since a wrong default is wrong in every job.
        let mut mistakes = BTreeSet::new();
        if let Some(listed) = &variables {
            let mut substitution =
                Substitution { file, text, listed, given: &self.variables, room, mistakes: Vec::new() };
            defaults
                .iter_mut()
                .chain(&mut jobs)
                .chain(rules.iter_mut().map(|(.., node)| node))
                .for_each(|node| substitution.fill(node, ""));
            self.bytes += room - substitution.room;
            mistakes.extend(substitution.mistakes);
            self.listed.extend(listed.iter().cloned());
        }
        let unfilled: BTreeSet<_> = mistakes.iter().map(|it| (it.line, it.field.clone())).collect();
        let default_bytes = defaults.as_ref().map_or(0, |defaults| defaults.to_value(text, true).to_string().len());
        self.count += jobs.len() + rules.len();
        for (kind, name, node) in rules {
            mistakes.extend(self.rules.add((file, text), kind, name, node));
        }
        for mut node in jobs {
            defaults.iter().for_each(|defaults| defaults::apply(&mut node, defaults));
            self.bytes += default_bytes;
            let found = self.add_job(source, node, variables.as_ref());
            mistakes.extend(found.into_iter().filter(|it| !unfilled.contains(&(it.line, it.field.clone()))));
            if self.bytes > REQUEST_BYTES {
                break;
            }
        }
        self.mistakes.extend(mistakes);
    }

    /// Gives its mistakes.
    fn add_job(&mut self, source: Source, node: Node, listed: Option<&BTreeSet<String>>) -> Vec<Mistake> {
        let Source { folder, file, text } = source;
        let mut value = node.to_value(text, true);
        let mut errors = Vec::new();
        for (field, script) in script::all_in(&mut value) {
            let field = format!("{field}.file");
            match script::read_in(script, Path::new(file), folder) {
                Ok(bytes) => self.bytes += bytes,
                Err(message) => errors.push(FieldError { field: field.clone(), message }),
            }
            if self.bytes > REQUEST_BYTES {
                return vec![Mistake::in_file(file, Some(node.line_of(&field)), TOO_LARGE)];
            }
        }
        if self.bytes > REQUEST_BYTES {
            return vec![Mistake::in_file(file, Some(node.line), TOO_LARGE)];
        }
        let job = Job::from_value(&value).map_err(|found| errors.extend(found)).ok().filter(|_| errors.is_empty());
        if let Some((Ok(key), job)) = job.map(|job| (job.key(), job)) {
            let Some(first) = self.index_of.get(&key).map(|&index| &self.jobs[index]) else {
                let warnings = substitute::left_as_text(&job, listed, &self.variables);
                self.warnings.extend(warnings.into_iter().map(|warning| place(file, &node, warning)));
                self.index_of.insert(key.clone(), self.jobs.len());
                self.jobs.push(Entry { key, job, file: file.into(), node });
                return Vec::new();
            };
            let message =
                format!("{key} is defined twice; the first is at {}:{}", first.file, first.node.line_of("name"));
            errors.push(FieldError { field: "name".into(), message });
        }
        for error in errors.iter_mut().filter(|error| listed.is_none() && !substitute::is_source(&error.field)) {
            if matches!(&node.nearest(&error.field).kind, Kind::Text(text) if text.contains("${")) {
                error.message += "; to use a variable, list it under `variables`";
            }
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
        mistakes
    }

    /// Finds the file and line of an error that an admin gave as `jobs[2].schedule.cron`.
    pub fn locate(&self, error: FieldError) -> Mistake {
        let found = error.field.strip_prefix("jobs[").and_then(|rest| {
            let (index, field) = rest.split_once(']')?;
            Some((self.jobs.get(index.parse::<usize>().ok()?)?, field.trim_start_matches('.').to_string()))
        });
        match found {
            Some((entry, field)) => place(&entry.file, &entry.node, FieldError { field, ..error }),
            None if let Some(mistake) = self.rules.locate(&error) => mistake,
            None => Mistake { file: String::new(), line: None, field: error.field, message: error.message },
        }
    }

    fn mistake(&mut self, file: &str, line: Option<u64>, message: impl Into<String>) {
        self.mistakes.push(Mistake::in_file(file, line, message));
    }
}

fn explain_cron(file: &str, text: &str, line: u64) -> Option<Mistake> {
    let message = cron_slip::on_line(text, line)?;
    Some(Mistake::at(file, line, cron_slip::FIELD, message))
}

fn place(file: &str, job: &Node, error: FieldError) -> Mistake {
    let FieldError { field, message } = script::as_written(job, error);
    Mistake::at(file, job.line_of(&field), &field, message)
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
