//! Replaces `${NAME}` and `${NAME:-default}` in a parsed job, so that a value cannot change the YAML around it.

use std::collections::BTreeSet;

use jetjob_job::{FieldError, Job};
use serde_json::Value;

use super::mistake::{Mistake, near_miss};
use super::tree::{Kind, Node, is_text_field};
use super::variables::{Variables, check_name, leading_name};

/// Here `${` belongs to the script's own language.
pub fn is_source(field: &str) -> bool {
    field == "script.source" || field.starts_with("steps.") && field.ends_with(".script.source")
}

pub struct Substitution<'a> {
    pub file: &'a str,
    pub text: &'a str,
    pub listed: &'a BTreeSet<String>,
    pub given: &'a Variables,
    /// The bytes that values may still add.
    pub room: usize,
    pub mistakes: Vec<Mistake>,
}

impl Substitution<'_> {
    /// `field` is empty for a job, or for defaults.
    pub fn fill(&mut self, node: &mut Node, field: &str) {
        match &mut node.kind {
            Kind::Map(fields) => {
                for (key, child) in fields {
                    self.fill(child, format!("{field}.{}", key.to_ascii_lowercase()).trim_start_matches('.'));
                }
            }
            Kind::List(items) => {
                items.iter_mut().enumerate().for_each(|(index, item)| self.fill(item, &format!("{field}[{index}]")));
            }
            Kind::Text(written) if written.contains("${") && !is_source(field) => {
                let written = written.clone();
                if let Some(filled) = self.replace(&written, node, field) {
                    let typed = (!is_text_field(field.rsplit('.').next().unwrap_or(field)))
                        .then(|| number_or_switch(&filled))
                        .flatten();
                    node.kind = typed.map_or(Kind::Text(filled), Kind::Typed);
                }
            }
            _ => {}
        }
    }

    fn replace(&mut self, mut rest: &str, node: &Node, field: &str) -> Option<String> {
        let (mut filled, known_mistakes) = (String::new(), self.mistakes.len());
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                filled.extend([before, "${"]);
                rest = after;
                continue;
            }
            filled += before;
            let (inside, after_it) = after.split_once('}').unzip();
            match inside
                .ok_or_else(|| "`${` has no `}`; write `$${` to keep it as text".into())
                .and_then(|it| self.value(it))
            {
                Ok(value) => filled += &value,
                Err(cause) => {
                    let line = node.line_with(self.text, &format!("${{{}", leading_name(after)));
                    self.mistakes.push(Mistake::at(self.file, line, field, cause));
                }
            }
            rest = after_it.unwrap_or_default();
        }
        (self.mistakes.len() == known_mistakes).then(|| filled + rest)
    }

    fn value(&mut self, inside: &str) -> Result<String, String> {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        if check_name(name).is_err() || inside.contains("${") {
            return Err("a variable is written ${NAME} or ${NAME:-default}, and not nested; `$${` stays text".into());
        }
        if !self.listed.contains(name) {
            let hint = near_miss(name, self.listed.iter().map(String::as_str));
            return Err(format!(
                "{name} is not listed under `variables`: list it, or write $${{{name}}} for text{hint}"
            ));
        }
        let given = self.given.get(name).map(|given| given.value.as_str());
        let value = given.filter(|value| !value.is_empty()).or(default).or(given);
        let value =
            value.ok_or_else(|| format!("{name} has no value: give it with --var {name}=VALUE or --var-file"))?;
        self.room = self.room.checked_sub(value.len()).ok_or("with their variables the jobs exceed 16 MiB")?;
        Ok(value.into())
    }
}

fn number_or_switch(text: &str) -> Option<Value> {
    let text = text.trim().to_ascii_lowercase();
    text.parse::<i64>().map(Value::from).ok().or_else(|| text.parse::<bool>().map(Value::from).ok())
}

/// Warns of `${NAME}` that looks like one of the variables, and stays as it is.
pub fn left_as_text(job: &Job, listed: Option<&BTreeSet<String>>, given: &Variables) -> Vec<FieldError> {
    let (mut scripts, mut others) = (Vec::new(), vec![("owner".to_string(), job.owner.as_str())]);
    let own = (String::new(), (&job.script, &job.description, &job.handler, Some(&job.params)));
    let steps = job
        .steps
        .iter()
        .map(|(name, it)| (format!("steps.{name}."), (&it.script, &it.description, &it.handler, it.params.as_ref())));
    for (path, (script, description, handler, params)) in [own].into_iter().chain(steps) {
        scripts.extend(script.as_ref().map(|script| (format!("{path}script"), script.source.as_str())));
        let texts = [
            ("description", Some(&description[..])),
            ("handler", handler.as_deref()),
            ("params", params.map(|it| &it[..])),
        ];
        others.extend(texts.into_iter().filter_map(|(field, text)| Some((format!("{path}{field}"), text?))));
    }
    let texts = if listed.is_some() { scripts } else { others };
    let is_variable = |name: &&str| listed.map_or(given.contains_key(*name), |listed| listed.contains(*name));
    let why = match listed {
        Some(_) => "a script is never changed: hand it the value in `params`",
        None => "this document has no list `variables`",
    };
    let warn = |(field, text): (String, &str)| {
        let name = text.split("${").skip(1).map(leading_name).find(is_variable)?;
        Some(FieldError { field, message: format!("${{{name}}} stays as written, since {why}") })
    };
    texts.into_iter().filter_map(warn).collect()
}
