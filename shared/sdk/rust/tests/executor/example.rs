use jetjob_protocol::wire::{Grant, Outcome};
use jetjob_testkit::Nats;

use crate::owner::{Host, Owner, grant, run};

#[path = "../../examples/safe_to_repeat/billing.rs"]
mod billing;

#[tokio::test]
async fn the_example_charges_once_for_a_key_and_fences_off_an_older_start() {
    let (nats, host) = (Nats::start().await, Host::new());
    let (owner, database) = (Owner::start(&nats).await, host.path().join("billing.db"));
    let executor = run(billing::register(host.executor(&nats.url()), &database).unwrap());

    let charge = |run, key: &str| Grant { idempotency_key: key.into(), ..grant(run, "charge", "250") };
    owner.offer(vec![charge(0, "january"), charge(1, "january"), charge(2, "february")]).await;
    assert!(owner.reports(3).await.iter().all(|report| report.outcome == Outcome::Succeeded));
    for (run, rate, fencing_token) in [(3, "1.1", 10), (4, "1.3", 30), (5, "1.2", 20)] {
        owner.offer(vec![Grant { fencing_token, ..grant(run, "set-rate", rate) }]).await;
        owner.reports(run as usize + 1).await;
    }
    assert_eq!(owner.reports(6).await[5].outcome, Outcome::GaveUp);
    executor.stop().await;

    let query = "SELECT (SELECT sum(cents) FROM charges), rate FROM rates";
    let stored =
        rusqlite::Connection::open(database).unwrap().query_row(query, [], |row| Ok((row.get(0)?, row.get(1)?)));
    assert_eq!(stored, Ok((500, String::from("1.3"))));
}
