//! The forms of a document: a job, a list of jobs, or such a list under `jobs` with what they share.
//! The last may also have rules, or only those.

use std::collections::BTreeSet;

use jetjob_job::RuleKind;
use serde_json::Value;

use super::mistake::{Mistake, near_miss};
use super::schema::SCHEMA_KEY;
use super::tree::{Kind, Node};
use super::variables::check_name;

const KEYS: [&str; 6] = ["jobs", "defaults", "variables", "calendars", "pools", "blackouts"];

#[derive(Default)]
pub struct Document {
    pub jobs: Vec<Node>,
    pub rules: Vec<(RuleKind, String, Node)>,
    pub defaults: Option<Node>,
    /// `None` if it lists none, and `${` is text like any other.
    pub variables: Option<BTreeSet<String>>,
}

impl Document {
    pub fn new(file: &str, text: &str, mut root: Node) -> Result<Self, Vec<Mistake>> {
        let fields = match &mut root.kind {
            Kind::Map(fields) => fields,
            Kind::Null => return Ok(Self::default()),
            Kind::List(jobs) => return Ok(Self { jobs: std::mem::take(jobs), ..Self::default() }),
            _ => return Ok(Self { jobs: vec![root], ..Self::default() }),
        };
        fields.retain(|(key, _)| key != SCHEMA_KEY);
        // In a job, `pools` is a slip for `pool`.
        let is_job = fields.iter().any(|(key, _)| key.eq_ignore_ascii_case("name"));
        let [jobs, defaults, variables, kinds @ ..] = KEYS.map(|name| {
            let index = fields.iter().position(|(key, _)| key.eq_ignore_ascii_case(name))?;
            (!is_job || KEYS[..3].contains(&name)).then_some(())?;
            Some(fields.remove(index).1)
        });
        let [defaults, variables] = [defaults, variables].map(|node| node.filter(|node| !node.is_null()));
        let mut mistakes = Vec::new();
        let mut refuse = |line, field: &str, cause: &str| mistakes.push(Mistake::at(file, line, field, cause));
        let variables =
            variables.map(|list| names_in(&list, text, &mut |line, cause| refuse(line, "variables", cause)));
        match (&defaults, defaults.as_ref().and_then(|defaults| defaults.child("name"))) {
            (Some(Node { line, .. }), _) if jobs.is_none() => {
                refuse(*line, "defaults", "needs a list `jobs` beside it, and holds only for those");
            }
            (Some(Node { kind: Kind::Map(_), .. }) | None, None) => {}
            (_, Some(name)) => refuse(name.line, "name", "cannot have a default: each job needs its own"),
            (Some(other), _) => refuse(other.line, "defaults", "must be a mapping such as {app: billing, retries: 2}"),
        }
        let (has_rules, mut rules) = (kinds.iter().any(Option::is_some), Vec::new());
        for (kind, node) in RuleKind::ALL.into_iter().zip(kinds).filter_map(|(kind, node)| Some((kind, node?))) {
            match node.kind {
                Kind::Map(named) => rules.extend(named.into_iter().map(|(name, node)| (kind, name, node))),
                Kind::Null => {}
                _ => refuse(
                    node.line,
                    kind.plural(),
                    &format!("must be a mapping from each {kind}'s name to its settings"),
                ),
            }
        }
        for (key, node) in fields.iter().filter(|_| jobs.is_some() || has_rules) {
            let others = "`defaults`, `variables`, `calendars`, `pools` and `blackouts`";
            refuse(node.line, key, &format!("only {others} go beside `jobs`, once each{}", near_miss(key, KEYS)));
        }
        let jobs = match jobs {
            None if has_rules => Vec::new(),
            None => vec![root],
            Some(Node { kind: Kind::List(jobs), .. }) => jobs,
            Some(other) => {
                refuse(other.line, "jobs", "must be a list of jobs");
                Vec::new()
            }
        };
        if mistakes.is_empty() { Ok(Self { jobs, rules, defaults, variables }) } else { Err(mistakes) }
    }
}

fn names_in(list: &Node, text: &str, refuse: &mut impl FnMut(u64, &str)) -> BTreeSet<String> {
    const WANTED: &str = "must be a list of names such as [STAGE, REGION]; a default is written ${REGION:-east}";
    let Kind::List(items) = &list.kind else {
        refuse(list.line, WANTED);
        return BTreeSet::new();
    };
    let name = |item: &Node| match item.to_value(text, true) {
        Value::String(name) => check_name(&name).map(|()| name),
        _ => Err(WANTED.into()),
    };
    items.iter().filter_map(|item| name(item).map_err(|cause| refuse(item.line, &cause)).ok()).collect()
}
