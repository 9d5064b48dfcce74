//! Reads a job's `alerts` and `expect`.

use jetjob_protocol::limits::ALERT_CHANNELS;
use jetjob_protocol::{Period, check_name, is_default};
use serde_json::Value;
use smol_str::SmolStr;

use super::fields::{Fields, Shape};
use super::values::{Checked, period, shown, text, wrong_kind};
use crate::{Expect, FieldError};

pub const EXPECT: Shape = Shape {
    path: "expect",
    fields: &["start_within", "finish_within", "success_every"],
    ignored: &[],
    synonyms: &[("deadline", "success_every")],
    nested: &[],
    example: "{finish_within: 30m, success_every: 26h}",
};

pub fn alerts(value: &Value) -> Checked<Vec<SmolStr>> {
    let list = value.as_array().ok_or_else(|| wrong_kind("a list of channels such as [on-call]", value))?;
    if list.len() > ALERT_CHANNELS {
        return Err(format!("names at most {ALERT_CHANNELS} channels, and this has {}", list.len()));
    }
    let mut channels: Vec<SmolStr> = Vec::new();
    for name in list {
        let name = text(name)?;
        check_name(name).map_err(|cause| format!("`{}` is not the name of a channel: {cause}", shown(name)))?;
        if channels.iter().any(|earlier| earlier == name) {
            return Err(format!("{name} is listed twice"));
        }
        channels.push(name.into());
    }
    Ok(channels)
}

pub fn expect(value: &Value, errors: &mut Vec<FieldError>) -> Option<Box<Expect>> {
    let mut fields = Fields::new(value, &EXPECT, errors)?;
    let mut limit = |name| fields.optional(name, |value| period(value, Period::seconds(1)));
    let expect = Expect {
        start_within: limit("start_within"),
        finish_within: limit("finish_within"),
        success_every: limit("success_every"),
    };
    (!is_default(&expect)).then(|| Box::new(expect))
}
