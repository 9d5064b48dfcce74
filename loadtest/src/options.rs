//! The settings that all scenarios share.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use jetjob_sdk::NatsOptions;

use crate::peer::PeerOptions;

pub const MOST_JOBS: u64 = 20_000_000;

#[derive(clap::Args)]
pub struct Options {
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// Use sizes and windows that take under 45 s
    #[arg(long)]
    pub quick: bool,
    /// The length of each measured window [default: the scenario's]
    #[arg(long, value_parser = up_to(86_400))]
    pub seconds: Option<u32>,
    /// How many no-op executors to start [default: the scenario's]
    #[arg(long, value_name = "N", value_parser = up_to(100))]
    pub executors: Option<u32>,
    /// Slots of each executor [default: the scenario's]
    #[arg(long, value_name = "N", value_parser = up_to(10_000))]
    pub slots: Option<u32>,
    /// For throughput: run this shell command, an SDK's conformance program, as the executor
    #[arg(long, value_name = "COMMAND", conflicts_with = "peer")]
    pub program: Option<String>,

    #[command(flatten, next_help_heading = "A cluster of its own")]
    pub own: OwnOptions,
    #[command(flatten, next_help_heading = "A given cluster")]
    pub given: GivenOptions,
    #[command(flatten, next_help_heading = "A peer")]
    pub peer: PeerOptions,
}

#[derive(clap::Args, Default, PartialEq)]
pub struct OwnOptions {
    /// The jetjob binary [default: the one beside this program, or else built with cargo]
    #[arg(long, value_name = "PATH")]
    pub jetjob: Option<PathBuf>,
    /// NATS servers, each with a replica of every stream [default: 1]
    #[arg(long, value_parser = PossibleValuesParser::new(["1", "3"]).try_map(|count| count.parse::<u32>()))]
    pub nodes: Option<u32>,
    /// Run NATS with `sync_interval: always`
    #[arg(long)]
    pub sync: bool,
    /// How many admins to start [default: the scenario's]
    #[arg(long, value_name = "N", value_parser = up_to(16))]
    pub admins: Option<u32>,
    /// The admins share out the index in so many slices
    #[arg(long, value_name = "N", value_parser = up_to(16))]
    pub slices: Option<u32>,
    /// A variable for the admins, such as JETJOB_PARTITIONS=4; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    pub admin_env: Vec<(String, String)>,
}

#[derive(clap::Args)]
pub struct GivenOptions {
    /// An admin of the cluster to load. The jobs go in an app of their own, and are deleted afterwards
    // No variable: a shell that is set up for a real cluster must not send load to it unasked.
    #[arg(long)]
    pub url: Option<String>,
    /// The token for that admin
    #[arg(long, env = "JETJOB_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    #[command(flatten)]
    pub nats: NatsOptions,
}

/// What a scenario asks of the harness.
pub struct Needs {
    pub name: &'static str,
    pub runs_on: RunsOn,
    pub admins: u32,
    pub executors: u32,
    pub slots: u32,
    pub admin_env: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RunsOn {
    /// It kills or watches the admin's process.
    OwnCluster,
    AnyCluster,
    PeersToo,
}

impl Options {
    pub fn check(&self, needs: &Needs) -> Result<()> {
        let (name, given) = (needs.name, &self.given);
        let (is_given, is_peer) = (given.url.is_some(), self.peer.peer.is_some());
        ensure!(!(is_given && is_peer), "--url and --peer exclude each other");
        ensure!(is_peer == self.peer.peer_url.is_some(), "--peer and --peer-url go together");
        ensure!(is_peer || self.peer.peer_pid.is_empty(), "--peer-pid needs --peer");
        ensure!(is_given != given.nats.nats.is_empty(), "--url and --nats (or JETJOB_NATS) go together");
        ensure!(!is_given || given.token.is_some(), "--url needs --token or JETJOB_TOKEN");
        ensure!(!is_peer || needs.runs_on == RunsOn::PeersToo, "{name} cannot be run on a peer");
        ensure!(self.program.is_none() || name == "throughput", "--program applies only to throughput");
        ensure!(!is_given || needs.runs_on != RunsOn::OwnCluster, "{name} needs a cluster of its own");
        ensure!(
            !(is_given || is_peer) || self.own == OwnOptions::default(),
            "--jetjob, --nodes, --sync, --admins, --slices and --admin-env do not apply with --url or --peer"
        );
        ensure!(self.own.slices <= self.own.admins.or(Some(needs.admins)), "each of --slices needs one of --admins");
        ensure!(self.own.admins.is_none_or(|count| count >= needs.admins), "{name} needs {} admins", needs.admins);
        Ok(())
    }

    /// What was asked for, or else the usual or the quick size.
    pub fn size(&self, asked: Option<u32>, usual: u32, quick: u32) -> u32 {
        asked.unwrap_or(if self.quick { quick } else { usual })
    }

    pub fn seconds(&self, usual: u32, quick: u32) -> u32 {
        self.size(self.seconds, usual, quick)
    }
}

pub fn up_to(most: u64) -> RangedU64ValueParser<u32> {
    RangedU64ValueParser::new().range(1..=most)
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}
