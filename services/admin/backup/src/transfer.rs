//! Moves a stream between JetStream and the file, with the server's snapshot and restore API.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use async_nats::HeaderMap;
use async_nats::jetstream::stream::{Config, Info};
use bytes::Bytes;
use futures_util::StreamExt;
use jetjob_jetstream::{RETRY_PAUSE, Store, StoreError};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::file::{Part, Reader, Writer};
use crate::outcome::Progress;
use crate::patience::{ANSWER_WITHIN, PATIENCE, patiently};
use crate::reframe::Reframer;

/// A replica whose request for a copy went unanswered asks again after 5 s.
const REPLICAS_ASK_WITHIN: Duration = Duration::from_secs(6);

pub async fn download(store: &Store, stream: &str, file: &mut Writer, progress: Progress<'_>) -> anyhow::Result<()> {
    let (connection, mut chunks, mut began) = patiently(|| async {
        let (connection, inbox) = (store.connection(), store.new_inbox());
        let chunks = store.subscribe(inbox.clone()).await?;
        let request = json!({"deliver_subject": inbox, "no_consumers": true});
        Ok((connection, chunks, store.api::<Value>(&format!("STREAM.SNAPSHOT.{stream}"), &request).await?))
    })
    .await?;
    file.part(&Part::Stream { config: serde_json::from_value(began["config"].take())?, state: began["state"].take() })?;
    let mut count = 0_u64;
    loop {
        progress(stream, file.bytes, None);
        let chunk = timeout(PATIENCE, chunks.next()).await.ok().flatten().ok_or(StoreError::NoAnswer)?;
        // Chunks are core messages, so any sent during a reconnect are gone.
        ensure!(store.connection() == connection, StoreError::Disconnected);
        if let Some(status) = chunk.status.filter(|status| !status.is_success()) {
            bail!("NATS broke off: {status} {}", chunk.description.unwrap_or_default());
        } else if chunk.payload.is_empty() {
            return Ok(());
        }
        count += 1;
        file.data(&chunk.payload)?;
        // Every chunk but a short last one has a reply subject, which ends in its number.
        if let Some(reply) = chunk.reply {
            ensure!(reply.ends_with(&format!(".{count}")), "a chunk was lost on its way from NATS");
            store.publish(reply.as_str(), "").await?;
        }
    }
}

pub async fn upload(
    store: &Store,
    (config, state): (&Config, &Value),
    file: &mut Reader,
    progress: Progress<'_>,
) -> anyhow::Result<()> {
    let (store, stream) = (store.with_patience(PATIENCE), &config.name);
    let request = json!({"config": config, "state": state});
    let began: Value = store.api(&format!("STREAM.RESTORE.{stream}"), &request).await?;
    let subject = began["deliver_subject"].as_str().context("NATS did not say where to send the stream")?;
    let send = async |chunk: Bytes| {
        let began = Instant::now();
        let reply = loop {
            match store.request(subject.into(), HeaderMap::new(), chunk.clone()).await {
                // Our server may not know yet that another listens. Nobody got the chunk, so a repeat is safe.
                Err(StoreError::NoResponders) if began.elapsed() < ANSWER_WITHIN => sleep(RETRY_PAUSE).await,
                reply => break reply?.payload,
            }
        };
        let text = String::from_utf8_lossy(&reply);
        let answer: Value = serde_json::from_str(&text).unwrap_or_default();
        match answer["error"]["description"].as_str() {
            Some(why) => bail!("JetStream refused: {why}"),
            None if text.starts_with("-ERR") => bail!("JetStream refused: {text}"),
            None => Ok(()),
        }
    };
    let mut reframer = Reframer::default();
    while let Some(chunk) = file.data()? {
        reframer.rest.extend(chunk);
        while let Some(pieces) = reframer.next()? {
            for piece in pieces {
                progress(stream, file.bytes, Some(file.size));
                send(piece.into()).await?;
            }
        }
    }
    ensure!(reframer.rest.is_empty(), "NATS's copy of it is cut short");
    send(Bytes::new()).await?;
    await_replicas(&store.with_patience(ANSWER_WITHIN), stream, state["last_seq"].as_u64().unwrap_or(0)).await
}

/// A stream is restored on one server, from which the others then copy it. They count as current
/// before they have begun, but cannot lead until they are done, so a majority is made to lead in turn.
async fn await_replicas(store: &Store, stream: &str, last: u64) -> anyhow::Result<()> {
    let (mut seen, mut changed_at) = (Vec::new(), Instant::now());
    let (mut have_led, mut leading) = (BTreeSet::new(), None::<(Option<String>, Instant)>);
    loop {
        let Info { state, cluster, .. } = patiently(|| store.info(stream)).await?;
        let is_led = cluster.as_ref().is_none_or(|cluster| cluster.leader.is_some());
        let (leader, followers) = cluster.map(|cluster| (cluster.leader, cluster.replicas)).unwrap_or_default();
        if is_led && state.last_sequence >= last && followers.iter().all(|follower| follower.current) {
            if leading.as_ref().is_none_or(|(known, _)| *known != leader) {
                // Only a leader serves copies. One that is elected again was deposed before the others had theirs.
                let turn = if have_led.insert(leader.clone()) { 3 * RETRY_PAUSE } else { REPLICAS_ASK_WITHIN };
                leading = Some((leader, Instant::now() + turn));
            }
            if 2 * have_led.len() > 1 + followers.len() {
                return Ok(());
            } else if leading.take_if(|(_, until)| *until <= Instant::now()).is_some() {
                // The next look shows whether it worked.
                let _ = store.api::<Value>(&format!("STREAM.LEADER.STEPDOWN.{stream}"), &json!({})).await;
                sleep(5 * RETRY_PAUSE).await;
            }
        }
        let lags: Vec<_> = followers.iter().map(|follower| follower.lag).collect();
        if lags != seen {
            (seen, changed_at) = (lags, Instant::now());
        }
        ensure!(changed_at.elapsed() < 10 * PATIENCE, "its replicas are not catching up: is every NATS server up?");
        sleep(RETRY_PAUSE).await;
    }
}
