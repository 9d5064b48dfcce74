//! What `calendar`, `pool` and `blackout` have in common.

use jetjob_api::{Named, Page};
use jetjob_job::{Rule, RuleKind};
use jetjob_protocol::JobKey;
use reqwest::Method;

use super::print_done;
use crate::client::{Client, note_if_pending};
use crate::exit::Code;
use crate::output;

pub async fn all<T: Rule>(client: &Client) -> anyhow::Result<Vec<Named<T>>> {
    match client.fetch::<Page<_>>(client.request(Method::GET, &[T::KIND.plural()])).await {
        // An admin from before there were any.
        Err(error) if Code::of(&error) == Some(Code::NotFound) => Ok(Vec::new()),
        page => Ok(page?.items),
    }
}

pub async fn list<T: Rule, const N: usize>(
    (client, json): (&Client, bool),
    header: [&str; N],
    row: impl Fn(&Named<T>) -> [String; N],
) -> anyhow::Result<()> {
    let rules = all(client).await?;
    if json {
        return output::json(&rules);
    } else if rules.is_empty() {
        output::note(format_args!("no {}", T::KIND.plural()));
        return Ok(());
    }
    output::table(header, rules.iter().map(row))?;
    rules.iter().for_each(|rule| output::warnings(&rule.name, &rule.warnings));
    Ok(())
}

pub async fn get<T: Rule>(client: &Client, name: &str) -> anyhow::Result<Named<T>> {
    client.fetch(client.request(Method::GET, &[T::KIND.plural(), name])).await
}

pub async fn get_if_any<T: Rule>(client: &Client, name: &str) -> anyhow::Result<Option<Named<T>>> {
    match get(client, name).await {
        Err(error) if Code::of(&error) == Some(Code::NotFound) => Ok(None),
        found => found.map(Some),
    }
}

/// Unless it has changed since it was `old`.
pub async fn save<T: Rule>(client: &Client, name: &str, old: Option<&Named<T>>, rule: &T) -> anyhow::Result<Named<T>> {
    let request = client.request(Method::PUT, &[T::KIND.plural(), name]).json(rule);
    let reply = client.send(request.header("if-match", format!("\"{}\"", old.map_or(0, |old| old.revision)))).await?;
    note_if_pending(&reply);
    reply.document()
}

pub async fn delete(client: &Client, kind: RuleKind, name: &str, json: bool) -> anyhow::Result<()> {
    note_if_pending(&client.send(client.request(Method::DELETE, &[kind.plural(), name])).await?);
    print_done(name, "deleted", json)
}

pub fn names(jobs: &[JobKey]) -> String {
    Vec::from_iter(jobs.iter().map(JobKey::as_str)).join(", ")
}
