//! Gives a job the fields of `defaults` that it lacks. Each keeps its own line.

use super::tree::{Kind, Node};

/// The fields of which a mapping has exactly one. A job's own choice replaces that of the defaults.
const CHOICES: [(&str, &[&str]); 3] =
    [("", &["handler", "script"]), ("schedule", &["cron", "every", "delay", "at"]), ("script", &["source", "file"])];

/// These are refused beside any other choice.
const BESIDE_CRON: [&str; 4] = ["tz", "calendar", "on_holiday", "business_day"];

pub fn apply(job: &mut Node, defaults: &Node) {
    merge(job, defaults, "");
}

fn merge(own: &mut Node, defaults: &Node, path: &str) {
    let (choices, chosen) = (choices(path), choice(own, path));
    let has_cron = chosen.or(choice(defaults, path)) == Some("cron");
    let has_business_day = own.child("business_day").is_some_and(|day| !day.is_null());
    let (Kind::Map(fields), Kind::Map(defaults)) = (&mut own.kind, &defaults.kind) else { return };
    let own_count = fields.len();
    for (key, default) in defaults {
        let name = key.to_ascii_lowercase();
        let is_replaced = chosen.is_some() && choices.contains(&name.as_str());
        match fields[..own_count].iter_mut().find(|(other, _)| other.eq_ignore_ascii_case(key)) {
            // A job's own steps replace the default ones whole.
            Some(_) if name == "steps" => {}
            Some((_, field)) => merge(field, default, &name),
            None if is_replaced || is_partial(default, &name) => {}
            None if path == "schedule" && BESIDE_CRON.contains(&name.as_str()) && !has_cron => {}
            None if path == "schedule" && name == "on_holiday" && has_business_day => {}
            None => fields.push((key.clone(), default.clone())),
        }
    }
}

fn choices(path: &str) -> &'static [&'static str] {
    CHOICES.iter().find(|(name, _)| *name == path).map_or(&[], |(_, choices)| choices)
}

fn choice(node: &Node, path: &str) -> Option<&'static str> {
    choices(path).iter().copied().find(|name| node.child(name).is_some_and(|child| !child.is_null()))
}

/// Such as `schedule: {tz: UTC}`, which is only for the jobs that have a schedule.
fn is_partial(default: &Node, name: &str) -> bool {
    matches!(default.kind, Kind::Map(_)) && !choices(name).is_empty() && choice(default, name).is_none()
}
