//! Schedules that end, and jobs that change while they are due.

use futures_util::future::join_all;
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Status, json};

use crate::ledger::{Tickers, dues_of, entries, noting, sdk_executor};
use crate::support::*;

#[tokio::test]
async fn a_cron_for_one_instant_runs_once_and_one_that_never_fires_is_refused() {
    let (cluster, api) = small_cluster().await;
    let (tickers, due) = (Tickers::scripts(&cluster, 1).await, soon());
    let once = with(noting("once"), cron_at(due, "%S %M %H %d %m ? %Y"));
    assert_eq!(api.put_job(once.clone()).await.body["state"]["next_at"], json!(due));

    let never = api.put(&path("never"), with(noting("never"), json!({"schedule": {"cron": "0 0 0 30 2 ?"}}))).await;
    assert_eq!((never.status, &never.body["errors"][0]["field"]), (422, &json!("schedule.cron")));
    assert_has(&never.text, &["never fire"]);
    assert_eq!(api.get(&path("never")).await.status, 404);

    api.wait_for_runs(&key("once"), |runs| runs.iter().any(|run| run.status == Status::Succeeded)).await;
    assert_eq!(next_at(&api, "once").await, None);
    assert_has(&cluster.cli(&["job", "show", &key("once")]).await.success().stdout, &["# next: none"]);
    // The file that it came from can still be applied.
    api.put_job(once).await;
    tickers.wait_through(next_second() + 1000).await;
    assert_eq!(dues_of(&cluster, "once"), [due]);
    tickers.assert_history(&api).await;
}

#[tokio::test]
async fn paused_and_deleted_jobs_get_no_later_tick_and_stay_as_they_were_left() {
    let cluster = empty_cluster().await;
    let admins = cluster.start_admins(2).await;
    let _executor = sdk_executor(&cluster);
    let mut tickers = Tickers::handlers(&cluster, 101).await;
    tickers.keep_ticking().await;

    let (changed, start) = (tickers.names.split_off(1), next_second());
    let confirmed = join_all(changed.iter().zip(0..).map(async |(name, number): (_, i64)| {
        // Scattered over three seconds, the ticks themselves included.
        sleep_until(start + number * 7 % 100 * 30).await;
        let api = admins[number as usize / 2 % 2].api();
        let answer = match number % 2 {
            0 => api.post(&format!("{}/pause", path(name)), json!({})).await.success(),
            _ => api.delete(&path(name)).await.success(),
        };
        // On a starved machine a change may be only stored, and not confirmed.
        (answer.status != 202).then(Timestamp::now)
    }))
    .await;
    assert!(confirmed.iter().any(Option::is_some));

    // A takeover rebuilds half of them from the journal.
    admins[0].kill();
    wait_for_even_shares(&admins[1..]).await;
    tickers.wait_through(next_second() + 2000).await;
    let (api, entries) = (admins[1].api(), entries(&cluster));
    for (number, (name, confirmed)) in changed.iter().zip(confirmed).enumerate() {
        let ran = entries.iter().filter(|entry| entry.job == *name).map(|entry| entry.due);
        let recorded = api.runs(&key(name)).await.into_iter().map(|run| run.scheduled_at);
        let last = ran.chain(recorded).flatten().max().unwrap();
        assert!(confirmed.is_none_or(|at| last <= at), "{name} was changed by {confirmed:?}, and has a run for {last}");
        let job = api.get(&path(name)).await;
        match number % 2 {
            0 => assert_eq!(job.body["paused"], true, "{name}"),
            _ => assert_eq!(job.status, 404, "{name}"),
        }
    }
}

#[tokio::test]
async fn a_new_description_just_before_a_tick_moves_no_tick() {
    let (cluster, api) = small_cluster().await;
    let schedules = [("every", json!({"every": "3s"})), ("cron", json!({"cron": "*/3 * * * * ?"}))];
    join_all(schedules.map(async |(name, schedule)| {
        let job = with(noting(name), json!({"schedule": schedule}));
        api.put_job(job.clone()).await;
        let first = next_at(&api, name).await.unwrap();
        sleep_until(first + 2000).await;
        api.put_job(with(job, json!({"description": "edited"}))).await;

        let is_past = |run: &jetjob_testkit::Run| run.scheduled_at >= Some(first + 6000) && run.status.has_ended();
        api.wait_for_runs(&key(name), |runs| runs.iter().any(is_past)).await;
        let dues = dues_of(&cluster, name);
        assert!(dues.contains(&first) && dues.windows(2).all(|pair| pair[1] - pair[0] == 3000), "{name}: {dues:?}");
        assert_eq!(api.get(&path(name)).await.body["description"], "edited");
    }))
    .await;
}
