//! YAML and JSON as a tree that remembers its lines.

use std::fmt;
use std::ops::Range;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::{NonFiniteFloatPolicy, Spanned};

const DEPTH: usize = 16;
/// Keys and values in a file.
const NODES: usize = 1_000_000;
const ALIASED_NODES: usize = 200_000;
/// The fields of a job, a step or a pool that are not text.
const NOT_TEXT: [&str; 13] = [
    "shards",
    "max_waiting",
    "retries",
    "paused",
    "shadow",
    "revision",
    "optional",
    "approval",
    "max_parallel",
    "priority",
    "percent",
    "business_day",
    "limit",
];

#[derive(Clone)]
pub struct Node {
    pub line: u64,
    pub kind: Kind,
    /// Where in the file its value is written.
    source: Range<usize>,
}

#[derive(Clone)]
pub enum Kind {
    Null,
    Text(String),
    /// What YAML takes for a number or for true or false.
    Typed(Value),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

/// The documents of a file, or the line and cause of what stopped the parser.
pub fn parse(text: &str) -> Result<Vec<Node>, (Option<u64>, String)> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: DEPTH,
            max_nodes: NODES,
            max_events: 2 * NODES,
            max_documents: NODES,
            max_merge_keys: NODES,
            max_aliases: NODES,
            // One block of defaults may well be merged into every job.
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: ALIASED_NODES },
        emit_comments: false,
        with_snippet: false,
        // Otherwise `params: !urgent` would be read as no params.
        reject_unsupported_tags: true,
        non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
    };
    serde_saphyr::from_str_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map(|location| location.line());
        let cause = match error.budget_breach() {
            Some(_) => {
                format!("too deep or too large: the limits are {DEPTH} levels and {NODES} values, aliases unfolded")
            }
            None => error.render_with_formatter(&serde_saphyr::UserMessageFormatter) + hint(text, line.unwrap_or(0)),
        };
        (line, cause)
    })
}

/// The parser stumbles over these later on, and blames something else.
fn hint(text: &str, line: u64) -> &'static str {
    let is_json = text.trim_start().starts_with(['{', '[', '/']);
    let near = text.lines().skip(line.saturating_sub(2) as usize).take(2);
    if near.clone().any(|line| line.contains('\u{a0}')) {
        "; this line or the one before has a no-break space, which does not count as a space"
    } else if is_json && text.lines().take(line as usize).any(|line| line.trim_start().starts_with("//")) {
        "; a comment starts with #, not //"
    } else if near.last().is_some_and(|line| line.contains("${")) {
        "; between { and } or [ and ], a value with ${NAME} needs quotes"
    } else {
        ""
    }
}

pub fn is_text_field(key: &str) -> bool {
    !NOT_TEXT.iter().any(|name| name.eq_ignore_ascii_case(key))
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    /// A job as JSON. A text field gets what was written, so `params: 007` stays `007`.
    pub fn to_value(&self, file: &str, is_text: bool) -> Value {
        match &self.kind {
            Kind::Null => Value::Null,
            Kind::Text(text) => text.as_str().into(),
            Kind::Typed(value) => file.get(self.source.clone()).filter(|_| is_text).map_or(value.clone(), Value::from),
            Kind::List(items) => items.iter().map(|item| item.to_value(file, true)).collect(),
            Kind::Map(fields) => {
                let value = |key: &str, node: &Self| match &node.kind {
                    // A label may have any name.
                    Kind::Map(labels) if key.eq_ignore_ascii_case("labels") => {
                        labels.iter().map(|(name, node)| (name.as_str(), node.to_value(file, true))).collect()
                    }
                    _ => node.to_value(file, is_text_field(key)),
                };
                fields.iter().map(|(key, node)| (key.as_str(), value(key, node))).collect()
            }
        }
    }

    /// The line of a field such as `schedule.cron` or `children[1]`, or else of the nearest thing around it.
    pub fn line_of(&self, field: &str) -> u64 {
        self.nearest(field).line
    }

    pub fn nearest(&self, field: &str) -> &Self {
        let field = field.trim_start_matches(['.', '[']);
        let (step, rest) = field.split_once(['.', '[', ']']).unwrap_or((field, ""));
        self.child(step).map_or(self, |child| child.nearest(rest))
    }

    /// In a text of several lines, the first line that holds `part`.
    pub fn line_with(&self, file: &str, part: &str) -> u64 {
        let written = file.get(self.source.clone()).filter(|written| written.contains('\n'));
        let offset = written.and_then(|written| written.find(part));
        offset.map_or(self.line, |offset| file[..self.source.start + offset].matches('\n').count() as u64 + 1)
    }

    /// By its index, or by its key in any letter case.
    pub fn child(&self, step: &str) -> Option<&Self> {
        match &self.kind {
            Kind::List(items) => step.parse().ok().and_then(|index: usize| items.get(index)),
            Kind::Map(fields) => {
                let exact = fields.iter().find(|(key, _)| key == step);
                exact.or_else(|| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(step))).map(|(_, node)| node)
            }
            _ => None,
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value: kind, referenced, defined } = Spanned::<Kind>::deserialize(deserializer)?;
        let [start, length] =
            [defined.span().byte_offset(), defined.span().byte_len()].map(|n| n.unwrap_or(0) as usize);
        Ok(Self { line: referenced.line(), kind, source: start..start + length })
    }
}

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(KindVisitor)
    }
}

struct KindVisitor;

macro_rules! visit_typed {
    ($($method:ident: $type:ty => $convert:expr),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Kind, E> {
            Ok(Kind::Typed($convert(value)))
        }
    )*};
}

impl<'de> Visitor<'de> for KindVisitor {
    type Value = Kind;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    visit_typed! {
        visit_bool: bool => Value::from,
        visit_i64: i64 => Value::from,
        visit_u64: u64 => Value::from,
        visit_i128: i128 => |number| Value::from(number as f64),
        visit_u128: u128 => |number| Value::from(number as f64),
        // JSON would make null of an infinity, and that would mean the default.
        visit_f64: f64 => |number: f64| if number.is_finite() { Value::from(number) } else { number.to_string().into() }
    }

    fn visit_unit<E>(self) -> Result<Kind, E> {
        Ok(Kind::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Kind, E> {
        Ok(Kind::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Kind, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Kind::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Kind, A::Error> {
        let mut fields = Vec::new();
        while let Some((key, node)) = map.next_entry::<Spanned<String>, Node>()? {
            fields.push((key.value, Node { line: key.referenced.line(), ..node }));
        }
        Ok(Kind::Map(fields))
    }
}
