//! The inputs, item and output of a workflow's step, between JSON and a handler's types.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::finite;

/// Why a step's input or item cannot be read, or its output set. `?` makes it the attempt's failure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StepError {
    #[error("there are no inputs: this is not a step of a workflow")]
    NoInputs,
    #[error("there is no item: this is not a step with for_each")]
    NoItem,
    #[error("{name:?} is not an input of this step, which has {}", listed(known))]
    UnknownInput { name: String, known: Vec<String> },
    #[error("cannot read {what}: {cause}")]
    WrongType { what: String, cause: serde_json::Error },
    #[error("the output cannot be made JSON: {0}")]
    NotJson(serde_json::Error),
}

fn listed(names: &[String]) -> String {
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

pub(crate) fn read<'a, T: Deserialize<'a>>(what: &str, json: &'a str) -> Result<T, StepError> {
    serde_json::from_str(json).map_err(|cause| StepError::WrongType { what: what.into(), cause })
}

pub(crate) fn read_input<'a, T: Deserialize<'a>>(inputs: &'a str, name: &str) -> Result<T, StepError> {
    let all: BTreeMap<String, &RawValue> = read("the inputs", inputs)?;
    match all.get(name) {
        Some(input) => read(&format!("the input {name:?}"), input.get()),
        None => Err(StepError::UnknownInput { name: name.into(), known: all.into_keys().collect() }),
    }
}

pub(crate) fn to_json(value: &(impl Serialize + ?Sized)) -> Result<String, StepError> {
    finite::check(value).and_then(|()| serde_json::to_string(value)).map_err(StepError::NotJson)
}
