//! Labels, reserved executors and ranks, as seen on the wire.

use std::collections::BTreeMap;

use async_nats::{Message, Subscriber};
use futures_util::StreamExt;
use jetjob_protocol::subjects;
use jetjob_protocol::wire::{Heartbeat, StartRequest};
use jetjob_testkit::{PATIENCE, json};
use tokio::time::timeout;

use crate::fake::Dialect::Java24;
use crate::site::Site;

async fn next(messages: &mut Subscriber) -> Message {
    timeout(PATIENCE, messages.next()).await.unwrap().unwrap()
}

#[tokio::test]
async fn a_reserved_executor_has_its_labels_takes_the_best_offers_and_never_pulls() {
    let site = Site::start().await;
    let client = site.cluster.nats().client().await;
    let mut pulls = client.subscribe(subjects::pull("*")).await.unwrap();
    let mut beats = client.subscribe(subjects::heartbeat("gpus", "*")).await.unwrap();
    let mut starts = client.subscribe(subjects::start("gpus", 0)).await.unwrap();
    client.flush().await.unwrap();
    let bridge = site.bridge(&["--label", "zone=east,gpu=a100@gpus", "--reserved-for", "gpus"]).await;
    let fake = site.fake(Java24, "gpus", &[&bridge]).await;
    let beat: Heartbeat = serde_json::from_slice(&next(&mut beats).await.payload).unwrap();
    assert_eq!((beat.labels.to_string(), beat.reserved), ("gpu=a100,zone=east".into(), true));

    // Made up, so the admin refuses them. The later an offer is in the list, the better.
    let offers = (1..=3).map(|run| json!({"attempt": format!("0-{run}-0-1"), "handler": "hold", "rank": -run}));
    let (start, callback) = (subjects::start("gpus", 0), subjects::callback("gpus", 0));
    let trigger = json!({"trigger": {"start": start, "callback": callback, "offers": Vec::from_iter(offers)}});
    let instance = site.wait_for_executor(&fake, |_| true).await.instance;
    client.publish(subjects::executor("gpus", &instance), trigger.to_string().into()).await.unwrap();
    let mut asked = BTreeMap::new();
    while asked.len() < 3 {
        let request: StartRequest = serde_json::from_slice(&next(&mut starts).await.payload).unwrap();
        asked.insert(request.nonce, request.start[0].run);
    }
    assert_eq!(Vec::from_iter(asked.into_values()), [3, 2, 1]);

    site.fake(Java24, "billing", &[&bridge]).await;
    assert_eq!(next(&mut pulls).await.subject.as_str(), subjects::pull("billing"));
}
