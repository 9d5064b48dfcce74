//! Reads a job's `shadow`.

use serde_json::Value;

use super::fields::{Fields, Shape};
use super::values::{boolean, timestamp};
use crate::Shadow;

const SHADOW: Shape = Shape {
    path: "shadow",
    fields: &["from", "until"],
    ignored: &[],
    synonyms: &[("to", "until"), ("start", "from"), ("end", "until")],
    nested: &[],
    example: "true or {until: 2027-01-05T10:00:00+08:00}",
};

pub fn shadow(job: &mut Fields) -> Option<Box<Shadow>> {
    let Some(value @ Value::Object(_)) = job.get("shadow") else {
        return job.optional("shadow", boolean).filter(|is_on| *is_on).map(|_| Box::new(Shadow::Always(true)));
    };
    let mut fields = Fields::new(value, &SHADOW, job.errors)?;
    let (from, until) = (fields.optional("from", timestamp), fields.optional("until", timestamp));
    if let Some((from, until)) = from.zip(until).filter(|(from, until)| until < from) {
        fields.refuse("until", format!("{until} is before the start, {from}"));
    }
    Some(Box::new(from.or(until).map_or(Shadow::Always(true), |_| Shadow::Between { from, until })))
}
