//! Turns groups into apps, and tells of what else the database holds.

use std::collections::BTreeMap;

use crate::names::app_name;
use crate::notes::{Notes, Topic};
use crate::tables::{GROUPS, Tables};

/// The app of each group.
pub fn convert(tables: &Tables, notes: &mut Notes) -> BTreeMap<i64, String> {
    let mut apps: BTreeMap<i64, String> = BTreeMap::new();
    for (&id, group) in &tables.groups {
        let appname = group.text("app_name").trim();
        let app = app_name(appname);
        let mut about = notes.about(&app);
        if app != appname {
            about.tell(Topic::AppName, format_args!("was \"{appname}\""));
        }
        if let Some((first, _)) = apps.iter().find(|(_, other)| **other == app) {
            about.tell(Topic::SharedApp, format_args!("groups {first} and {id}"));
        }
        about.list_if(!group.text("access_token").is_empty(), Topic::Tokens);
        let foreign = group.foreign_columns(GROUPS);
        if !foreign.is_empty() {
            about.tell(Topic::ForeignColumns, foreign.join(", "));
        }
        if !tables.jobs.values().any(|job| job.number("job_group") == id) {
            about.tell(Topic::EmptyGroup, format_args!("\"{}\" (group {id})", group.title()));
        } else if group.number("address_type") == 1 {
            let addresses = group.text("address_list").split(',').map(str::trim).filter(|address| !address.is_empty());
            about.list_if(!addresses.clone().is_sorted(), Topic::AddressOrder);
            // Not the app: a 3.5 executor refuses a call that does not name its own `appname`.
            addresses.for_each(|address| notes.add(Topic::FixedAddresses, format!("{appname}={address}")));
        }
        notes.add(Topic::Groups, format!("{id}={appname}"));
        apps.insert(id, app);
    }
    apps
}

pub fn note_the_rest(tables: &Tables, apps: &BTreeMap<i64, String>, notes: &mut Notes) {
    for user in tables.users.values() {
        let groups = user.text("permission").split(',').filter_map(|id| apps.get(&id.trim().parse().ok()?));
        let roles = match groups.map(|app| format!("{app}=editor")).collect::<Vec<_>>() {
            _ if user.number("role") == 1 => "admin".into(),
            roles if roles.is_empty() => "no role".into(),
            roles => roles.join(", "),
        };
        notes.about(user.text("username")).tell(Topic::Users, roles);
    }
    tables.names.iter().filter(|name| !tables.wants(name)).for_each(|name| notes.add(Topic::OtherTables, name.clone()));
}
