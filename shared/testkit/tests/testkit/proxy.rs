use std::time::{Duration, Instant};

use async_nats::connection::State;
use async_nats::{Client, HeaderMap, Subscriber};
use futures_util::StreamExt;
use jetjob_testkit::{Direction, Messages, Nats, PATIENCE, Proxy, eventually};
use tokio::time::timeout;

/// A client that hears every subject under `to.NAME.`.
struct Peer {
    client: Client,
    heard: Subscriber,
}

impl Peer {
    async fn new(url: &str, name: &str) -> Self {
        let client = async_nats::connect(url).await.unwrap();
        let heard = client.subscribe(format!("to.{name}.>")).await.unwrap();
        let peer = Self { client, heard };
        peer.round_trip().await;
        peer
    }

    /// The server has then seen all that was sent before.
    async fn round_trip(&self) {
        let error = self.client.request("nobody", "".into()).await.unwrap_err();
        assert_eq!(error.kind(), async_nats::RequestErrorKind::NoResponders);
    }

    async fn send(&self, subject: &str, payloads: &[&str]) {
        for payload in payloads {
            self.client.publish(subject.to_owned(), payload.to_string().into()).await.unwrap();
        }
    }

    async fn next(&mut self) -> async_nats::Message {
        timeout(PATIENCE, self.heard.next()).await.expect("a message arrives").unwrap()
    }

    async fn expect(&mut self, payloads: &[&str]) {
        for payload in payloads {
            assert_eq!(self.next().await.payload, payload);
        }
    }
}

/// The first peer is behind the proxy.
async fn set_up() -> (Nats, Proxy, Peer, Peer) {
    let nats = Nats::start().await;
    let proxy = Proxy::start(&nats).await;
    let (inside, outside) = (Peer::new(&proxy.url(), "inside").await, Peer::new(&nats.url(), "outside").await);
    (nats, proxy, inside, outside)
}

#[tokio::test]
async fn messages_of_every_form_pass_unchanged() {
    let (_nats, proxy, mut inside, _) = set_up().await;
    let counted = [Messages::to_server, Messages::to_client].map(|going| proxy.count_messages(going("to.inside.")));
    let headers = HeaderMap::from_iter([("Key".parse().unwrap(), 1.into())]);
    let (client, subject) = (inside.client.clone(), "to.inside.x");

    for payload in [vec![], b"\r\nPUB to.inside.x 1\r\n\xff\r\n".repeat(20_000)] {
        let body = || payload.clone().into();
        client.publish(subject, body()).await.unwrap();
        client.publish_with_reply(subject, "back", body()).await.unwrap();
        client.publish_with_headers(subject, headers.clone(), body()).await.unwrap();
        client.publish_with_reply_and_headers(subject, "back", headers.clone(), body()).await.unwrap();
        for form in [(false, false), (false, true), (true, false), (true, true)] {
            let message = inside.next().await;
            assert_eq!((message.headers == Some(headers.clone()), message.reply.is_some()), form);
            assert!(message.payload == payload);
        }
    }
    assert_eq!(counted.map(|count| count.hits()), [8, 8]);
}

#[tokio::test]
async fn drops_strike_only_the_chosen_subjects_and_direction() {
    let (_nats, proxy, mut inside, mut outside) = set_up().await;
    let outgoing = proxy.drop_messages(Messages::to_server("to.outside.a").every(2).first(2));
    let incoming = proxy.drop_messages(Messages::to_client("to.").containing("bad"));

    inside.send("to.outside.b", &["bad"]).await;
    inside.send("to.outside.a", &["1", "2", "3", "4", "5"]).await;
    outside.expect(&["bad", "2", "4", "5"]).await;
    outside.send("to.inside.a", &["bad", "good"]).await;
    inside.expect(&["good"]).await;
    assert_eq!((outgoing.hits(), incoming.hits()), (2, 1));

    incoming.lift();
    outside.send("to.inside.a", &["bad"]).await;
    inside.expect(&["bad"]).await;
}

#[tokio::test]
async fn a_reply_can_be_lost_while_its_request_arrives() {
    let (_nats, proxy, mut inside, mut outside) = set_up().await;
    let lost = proxy.drop_messages(Messages::replies_to("to.outside.a"));
    for name in ["a", "b"] {
        let (subject, reply) = (format!("to.outside.{name}"), format!("to.inside.{name}"));
        inside.client.publish_with_reply(subject, reply, "".into()).await.unwrap();
        let request = outside.next().await;
        outside.send(&request.reply.unwrap(), &[name]).await;
    }
    inside.expect(&["b"]).await;
    assert_eq!(lost.hits(), 1);
}

#[tokio::test]
async fn messages_are_doubled_until_healed() {
    let (_nats, proxy, inside, mut outside) = set_up().await;
    let doubled = proxy.double_messages(Messages::to_server("to."));
    inside.send("to.outside.a", &["1"]).await;
    doubled.wait_for_hits(1).await;
    proxy.heal();
    inside.send("to.outside.a", &["2", "3"]).await;
    outside.expect(&["1", "1", "2", "3"]).await;
}

#[tokio::test]
async fn a_delayed_message_is_overtaken_and_a_slow_link_keeps_order() {
    let (_nats, proxy, inside, mut outside) = set_up().await;
    proxy.delay_messages(Messages::to_server("to.").first(1), Duration::from_secs(1));
    inside.send("to.outside.a", &["1", "2"]).await;
    outside.expect(&["2", "1"]).await;

    let (latency, started) = (Duration::from_millis(300), Instant::now());
    proxy.slow(latency);
    inside.send("to.outside.a", &["3", "4"]).await;
    outside.expect(&["3", "4"]).await;
    inside.round_trip().await;
    assert!(started.elapsed() >= 3 * latency);
    assert!(proxy.slowed() >= 4);
}

#[tokio::test]
async fn a_one_way_black_hole_holds_messages_until_healed() {
    let (_nats, proxy, mut inside, mut outside) = set_up().await;
    proxy.black_hole_one_way(Direction::ToServer);
    let sent = proxy.count_messages(Messages::to_server("to."));
    inside.send("to.outside.a", &["held"]).await;
    sent.wait_for_hits(1).await;
    outside.send("to.inside.a", &["passes"]).await;
    inside.expect(&["passes"]).await;
    outside.send("to.outside.a", &["direct"]).await;
    outside.expect(&["direct"]).await;

    proxy.heal();
    outside.expect(&["held"]).await;
    assert!(proxy.held() >= 1);
    assert_eq!(proxy.connections(), 1);
}

#[tokio::test]
async fn a_cut_loses_what_is_in_transit_and_refuses_connections() {
    let (_nats, proxy, inside, mut outside) = set_up().await;
    proxy.black_hole();
    let sent = proxy.count_messages(Messages::to_server("to."));
    inside.send("to.outside.a", &["lost"]).await;
    sent.wait_for_hits(1).await;
    proxy.cut();
    eventually("a refusal", async || (proxy.refused() > 0).then_some(())).await;
    assert_eq!(inside.client.connection_state(), State::Disconnected);

    proxy.heal();
    inside.send("to.outside.a", &["after"]).await;
    outside.expect(&["after"]).await;
    assert_eq!((proxy.severed(), proxy.connections()), (1, 2));
}

#[tokio::test]
async fn clients_follow_a_redirection_and_see_their_server_die() {
    let (_first, proxy, inside, _) = set_up().await;
    let second = Nats::start().await;
    proxy.redirect(&second);
    eventually("the other server", async || (inside.client.server_info().port == second.port()).then_some(())).await;

    second.kill();
    eventually("the close", async || (inside.client.connection_state() == State::Disconnected).then_some(())).await;
}

#[tokio::test]
async fn a_rewritten_message_keeps_its_headers_and_is_recorded_like_a_dropped_one() {
    let (_nats, proxy, inside, mut outside) = set_up().await;
    proxy.record();
    proxy.drop_messages(Messages::to_server("to.outside.lost"));
    proxy.rewrite_messages(Messages::to_server("to.outside.x"), |payload| payload.repeat(50));
    inside.send("to.outside.lost", &["gone"]).await;
    let headers = HeaderMap::from_iter([("Key".parse().unwrap(), 1.into())]);
    inside.client.publish_with_headers("to.outside.x", headers.clone(), "ab".into()).await.unwrap();

    let heard = outside.next().await;
    assert_eq!((heard.headers, heard.payload), (Some(headers), "ab".repeat(50).into()));
    let recorded = proxy.take_recorded();
    let seen: Vec<_> =
        recorded.iter().map(|it| (it.payload.len(), it.headers.contains("Key: 1"), it.dropped)).collect();
    assert_eq!(seen, [(4, false, true), (100, true, false)]);
    assert!(proxy.take_recorded().is_empty());
}
