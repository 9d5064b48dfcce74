//! Apps as XXL-JOB's groups.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use jetjob_api::{App, EVERY_APP, Executor, Me};
use jetjob_protocol::wire::ExecutorState;
use reqwest::Method;
use serde_json::{Value, json};

use super::request::Params;
use super::session::Session;
use crate::names::{app_name, hash};

/// The `appname` of each ID of `--group`.
pub type Named = BTreeMap<i64, String>;

pub fn parse(text: &str) -> Result<(i64, String), String> {
    let read = |(id, app): (&str, &str)| Some((id.trim().parse().ok()?, app.trim().to_owned()));
    let group = text.split_once('=').and_then(read).filter(|(id, app)| *id > 0 && !app.is_empty());
    group.ok_or_else(|| "each group is written as ID=APP, such as 3=billing".into())
}

pub fn id_of(named: &Named, app: &str) -> i64 {
    const FIRST: i64 = 1 << 30;
    let by_name = || FIRST + i64::from_str_radix(&hash(app)[..8], 16).unwrap_or(0) % FIRST;
    named.iter().find(|(_, appname)| app_name(appname) == app).map_or_else(by_name, |(id, _)| *id)
}

/// An app needs no creating, so one in which the caller has a role counts before it has a job or an executor.
async fn apps(session: &Session<'_>, named: &Named) -> Result<BTreeSet<String>> {
    let Me { mut roles, .. } = session.client.fetch(session.request(Method::GET, &["me"])).await?;
    let sees_all = roles.remove(EVERY_APP).is_some();
    let in_use = session.list::<App>("apps", &[]).await?.into_iter().map(|app| app.name);
    Ok(in_use.chain(roles.into_keys()).chain(named.values().filter(|_| sees_all).map(|it| app_name(it))).collect())
}

pub async fn app_of(session: &Session<'_>, named: &Named, id: i64) -> Result<String> {
    let is_it =
        |app: &String| named.get(&id).map_or_else(|| id_of(named, app) == id, |appname| app_name(appname) == *app);
    let unknown = || format!("you have no group {id}; if XXL-JOB had, start the bridge with --group {id}=APP");
    apps(session, named).await?.into_iter().find(is_it).with_context(unknown)
}

pub async fn list(session: &Session<'_>, named: &Named, params: &Params) -> Result<Vec<Value>> {
    let executors: Vec<Executor> = session.list("executors", &[]).await?;
    let (wanted, title) = (params.text("appname").trim(), params.text("title").trim());
    let row = |app: String| {
        let id = id_of(named, &app);
        let appname = named.get(&id).map_or(if app_name(wanted) == app { wanted } else { &app }, String::as_str);
        let online = executors.iter().filter(|it| it.app == app && it.state == ExecutorState::Online);
        let addresses = Vec::from_iter(online.map(|executor| format!("http://{}/", executor.name)));
        // An app has no title, so it has whichever a program looks for.
        let title = if title.is_empty() { appname } else { title };
        appname.contains(wanted).then(|| {
            json!({
                "id": id, "appname": appname, "title": title, "name": title, "addressType": 0,
                "addressList": addresses.join(","), "registryList": addresses,
            })
        })
    };
    Ok(apps(session, named).await?.into_iter().filter_map(row).collect())
}

/// There is nothing to store, so this only says whether the group can be used.
pub async fn add(session: &Session<'_>, named: &Named, params: &Params) -> Result<()> {
    ensure!(params.text("addressType") != "1", "give manual addresses to the bridge as --fixed-address");
    let app = app_name(params.text("appname"));
    let is_known = apps(session, named).await?.contains(&app);
    ensure!(is_known, "the group appears once an executor of {app} has registered, or this user has a role in {app}");
    Ok(())
}
