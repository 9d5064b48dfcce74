//! Wall clocks that jump, by libfaketime.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::PathBuf;

use jetjob_protocol::Timestamp;
use jetjob_testkit::{Admin, Cluster, eventually};

use crate::site::{FEW_PARTITIONS, JETJOB, Site};

fn libfaketime() -> PathBuf {
    let by_architecture = fs::read_dir("/usr/lib").into_iter().flatten().flatten().map(|entry| entry.path());
    let places = by_architecture.chain(["/usr/lib", "/usr/lib64", "/usr/local/lib"].map(PathBuf::from));
    let found = places.map(|place| place.join("faketime/libfaketimeMT.so.1")).find(|path| path.exists());
    found.expect("libfaketime is missing: `make tools` installs it")
}

fn set_clock(site: &Site, offset: &str) {
    fs::write(site.path("offset.new"), offset).unwrap();
    fs::rename(site.path("offset.new"), site.path("offset")).unwrap();
}

/// A ticking site whose only admin has its clock moved by [`set_clock`].
async fn site_with_a_clock(offset: &str) -> (Site, Admin) {
    let site = Site(Cluster::new(JETJOB).await);
    set_clock(&site, offset);
    let admin = site.admin().args(&FEW_PARTITIONS).env("LD_PRELOAD", libfaketime());
    let admin = admin.env("FAKETIME_TIMESTAMP_FILE", site.path("offset")).env("FAKETIME_CACHE_DURATION", "1");
    let admin = admin.env("FAKETIME_DONT_FAKE_MONOTONIC", "1").env("FAKETIME_DISABLE_SHM", "1").start().await;
    site.executor("site", "one").start();
    site.start_ticking().await;
    (site, admin)
}

async fn wait_for_report(admin: &Admin, parts: [&str; 2]) {
    let is_it = |line: &str| parts.iter().all(|part| line.contains(part));
    eventually(&format!("the admin to say {parts:?}"), async || admin.output().lines().any(is_it).then_some(())).await;
}

#[tokio::test]
async fn a_jump_of_a_month_is_reported_and_jobs_go_on_through_it_and_its_correction() {
    let (site, admin) = site_with_a_clock("+0").await;
    set_clock(&site, "+30d");
    wait_for_report(&admin, ["the clock jumped 30d", "ahead"]).await;
    let found = eventually("doctor to find the clock", async || {
        Some(admin.api().get("/api/v1/doctor").await.text).filter(|found| found.contains("30d ahead of NATS's"))
    });
    assert!(!found.await.contains("partitions_unowned"));
    site.wait_for_tick(Timestamp::now() + 2000).await;
    set_clock(&site, "+0");
    admin.wait_for_output("the clock agrees with NATS's again").await;
    site.assert_every_tick_counts_once().await;
    assert!(site.ticks().iter().all(|due| *due <= Timestamp::now()), "a tick of next month ran");
}

#[tokio::test]
async fn a_step_back_is_reported_and_no_tick_runs_twice() {
    let (site, admin) = site_with_a_clock("+0").await;
    site.wait_for_lines("ticks", 3).await;
    set_clock(&site, "-30");
    wait_for_report(&admin, ["the clock jumped", "back"]).await;
    site.wait_for_tick(Timestamp::now() + 2000).await;
    site.assert_every_tick_counts_once().await;
}

#[tokio::test]
async fn an_admin_that_starts_a_month_ahead_does_not_silence_jobs_once_corrected() {
    let (site, admin) = site_with_a_clock("+0").await;
    admin.stop().await;
    set_clock(&site, "+30d");
    admin.restart().await;
    wait_for_report(&admin, ["the clock is", "ahead of"]).await;
    site.wait_for_tick(Timestamp::now() + 29 * 86_400_000 + 86_000_000).await;
    set_clock(&site, "+0");
    wait_for_report(&admin, ["the clock jumped", "back"]).await;
    site.wait_for_tick(Timestamp::now()).await;
    let ticks = site.ticks();
    assert!(ticks.windows(2).all(|pair| pair[0] != pair[1]), "a tick ran twice: {ticks:?}");
}
