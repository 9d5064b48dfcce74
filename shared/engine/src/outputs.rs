//! What an output must be like.

use jetjob_messages::StepWhy;
use jetjob_protocol::SmolStr;
use jetjob_protocol::limits::{ITEMS, OUTPUT_BYTES, OUTPUT_DEPTH};
use serde_json::Value;
use serde_json::value::RawValue;

/// `list_for` is a step whose `for_each` goes over this output.
pub fn check_output(output: Option<&str>, list_for: Option<&SmolStr>) -> Result<(), StepWhy> {
    let text = output.unwrap_or("null");
    if text.len() > OUTPUT_BYTES {
        return Err(StepWhy::OutputTooLarge { bytes: text.len() as u64 });
    }
    let value = serde_json::from_str(text).map_err(|cause| StepWhy::OutputNotJson { problem: cause.to_string() })?;
    if depth(&value) > OUTPUT_DEPTH {
        return Err(StepWhy::OutputNotJson { problem: format!("it is nested more than {OUTPUT_DEPTH} levels deep") });
    }
    list_for.map_or(Ok(()), |step| items_of(text, step).map(drop))
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The elements that `step` goes over. They stay text, so that no number loses a digit.
pub(crate) fn items_of<'a>(list: &'a str, step: &SmolStr) -> Result<Vec<&'a str>, StepWhy> {
    match serde_json::from_str::<Vec<&RawValue>>(list) {
        Ok(items) if items.len() <= ITEMS.into() => Ok(items.into_iter().map(RawValue::get).collect()),
        Ok(items) => Err(StepWhy::TooManyItems { step: step.clone(), items: items.len() }),
        Err(_) => Err(StepWhy::OutputNotAList { step: step.clone() }),
    }
}
