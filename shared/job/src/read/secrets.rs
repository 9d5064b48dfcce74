//! Reads the names in a job's or a step's `secrets`.

use jetjob_protocol::check_secret_name;
use jetjob_protocol::limits::SECRETS;
use serde_json::Value;
use smol_str::SmolStr;

use super::values::Checked;

/// An error quotes nothing but a good name, since what is written here by mistake may be a value.
pub fn secrets(value: &Value) -> Checked<Vec<SmolStr>> {
    let list =
        value.as_array().ok_or("must be a list of names such as [DB_PASSWORD], whose values the executor has")?;
    if list.len() > SECRETS {
        return Err(format!("has at most {SECRETS} names, and this has {}", list.len()));
    }
    let mut names: Vec<SmolStr> = Vec::new();
    for (name, place) in list.iter().zip(1..) {
        let name = name.as_str().unwrap_or_default();
        check_secret_name(name).map_err(|cause| format!("entry {place} is wrong: {cause}"))?;
        if names.iter().any(|earlier| earlier == name) {
            return Err(format!("{name} is listed twice"));
        }
        names.push(name.into());
    }
    Ok(names)
}
