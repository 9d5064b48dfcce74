//! What NATS's system user can ask of the servers.

use std::time::Duration;

use anyhow::bail;
use async_nats::Client;
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::time::timeout;

const FIRST_ANSWER_WITHIN: Duration = Duration::from_secs(10);
/// Nothing says how many servers there are, so their answers are gathered until none has come for this long.
const NEXT_ANSWER_WITHIN: Duration = Duration::from_secs(1);
const MOST_CONNECTIONS: u32 = 10_000;

pub struct Server {
    client: Client,
    id: String,
    pub name: String,
}

impl Server {
    /// Those of the NATS cluster that `client` is connected to. None, unless it is a system user's.
    pub async fn all(client: &Client) -> anyhow::Result<Vec<Self>> {
        let (inbox, own, mut servers) = (client.new_inbox(), client.server_info(), Vec::new());
        let mut answers = client.subscribe(inbox.clone()).await?;
        client.publish_with_reply("$SYS.REQ.SERVER.PING.VARZ", inbox, "".into()).await?;
        let mut patience = FIRST_ANSWER_WITHIN;
        while let Ok(Some(answer)) = timeout(patience, answers.next()).await {
            let server = &serde_json::from_slice::<Value>(&answer.payload).unwrap_or_default()["server"];
            if let (Some(id), Some(name)) = (server["id"].as_str(), server["name"].as_str())
                && (id == own.server_id
                    || own.cluster.is_some() && server["cluster"].as_str() == own.cluster.as_deref())
            {
                servers.push(Self { client: client.clone(), id: id.into(), name: name.into() });
            }
            patience = NEXT_ANSWER_WITHIN;
        }
        servers.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(servers)
    }

    async fn ask(&self, what: &str, request: Value) -> anyhow::Result<Value> {
        let subject = format!("$SYS.REQ.SERVER.{}.{what}", self.id);
        let answer = self.client.request(subject, request.to_string().into()).await?;
        let mut answer: Value = serde_json::from_slice(&answer.payload)?;
        match answer["error"]["description"].as_str() {
            Some(why) => bail!("{}", why.trim()),
            None => Ok(answer["data"].take()),
        }
    }

    pub async fn reload(&self) -> anyhow::Result<()> {
        self.ask("RELOAD", json!({})).await.map(drop)
    }

    pub async fn has_account(&self, name: &str) -> anyhow::Result<bool> {
        Ok(self.ask("ACCOUNTZ", json!({})).await?["accounts"].as_array().is_some_and(|all| all.contains(&name.into())))
    }

    /// Hangs up on the account's clients that listen under `prefix`. They connect and subscribe again.
    pub async fn renew_listeners(&self, account: &str, prefix: &str) -> anyhow::Result<()> {
        let found =
            self.ask("CONNZ", json!({"acc": account, "subscriptions": true, "limit": MOST_CONNECTIONS})).await?;
        for connection in found["connections"].as_array().into_iter().flatten() {
            let mut subjects =
                connection["subscriptions_list"].as_array().into_iter().flatten().flat_map(Value::as_str);
            if subjects.any(|subject| subject.starts_with(prefix)) {
                self.ask("KICK", json!({"cid": connection["cid"]})).await?;
            }
        }
        Ok(())
    }
}
