//! Calendars, pools and blackouts in job files.

use std::collections::BTreeMap;

use jetjob_job::{FieldError, RuleKind};
use jetjob_protocol::check_name;
use serde_json::Value;

use super::mistake::Mistake;
use super::tree::Node;

struct Written {
    /// In its regular form.
    rule: Value,
    file: String,
    node: Node,
}

#[derive(Default)]
pub struct Rules(BTreeMap<(RuleKind, String), Written>);

fn place(
    file: &str,
    node: &Node,
    (kind, name): (RuleKind, &str),
    FieldError { field, message }: FieldError,
) -> Mistake {
    Mistake::at(file, node.line_of(&field), format!("{}.{name}.{field}", kind.plural()).trim_end_matches('.'), message)
}

impl Rules {
    /// Gives its mistakes. Several files may repeat a rule, as long as they agree.
    pub(super) fn add(&mut self, (file, text): (&str, &str), kind: RuleKind, name: String, node: Node) -> Vec<Mistake> {
        let whole = |message: String| vec![FieldError { field: String::new(), message }];
        let read = check_name(&name).map_err(|cause| whole(cause.to_string()));
        let read = read.and_then(|()| kind.read(&node.to_value(text, true))).and_then(|rule| {
            match self.0.get(&(kind, name.clone())) {
                Some(first) if first.rule != rule => {
                    Err(whole(format!("is defined otherwise at {}:{}", first.file, first.node.line)))
                }
                _ => Ok(rule),
            }
        });
        match read {
            Ok(rule) => drop(self.0.insert((kind, name), Written { rule, file: file.into(), node })),
            Err(errors) => return errors.into_iter().map(|error| place(file, &node, (kind, &name), error)).collect(),
        }
        Vec::new()
    }

    pub fn of(&self, kind: RuleKind) -> BTreeMap<String, Value> {
        self.0
            .iter()
            .filter(|((own, _), _)| *own == kind)
            .map(|((_, name), it)| (name.clone(), it.rule.clone()))
            .collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &(RuleKind, String)> {
        self.0.keys()
    }

    /// Finds the file and line of an error that an admin gave as `pools.bank.rate`.
    pub(super) fn locate(&self, error: &FieldError) -> Option<Mistake> {
        let mut parts = error.field.splitn(3, '.');
        let (plural, name, field) = (parts.next()?, parts.next()?, parts.next().unwrap_or_default().into());
        let kind = RuleKind::ALL.into_iter().find(|kind| kind.plural() == plural)?;
        let Written { file, node, .. } = self.0.get(&(kind, name.into()))?;
        Some(place(file, node, (kind, name), FieldError { field, message: error.message.clone() }))
    }
}
