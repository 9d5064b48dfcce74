//! Which labels each executor has, and whether it is reserved. XXL-JOB executors cannot say so themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{anyhow, ensure};
use jetjob_protocol::Labels;
use jetjob_protocol::limits::LABELS;

use crate::names;

#[derive(Clone, clap::Args)]
pub struct Placement {
    /// A label of every executor, such as region=east, or of an app's or an address's, such as gpu=a100@10.0.0.7:9999
    #[arg(long = "label", env = "JETJOB_LABELS", value_name = "NAME=VALUE[@APP|@HOST:PORT]", value_delimiter = ',')]
    #[arg(value_parser = parse_label)]
    labels: Vec<(Target, Labels)>,
    /// Every executor takes only work that names all of its labels
    #[arg(long, env = "JETJOB_RESERVED")]
    reserved: bool,
    /// As --reserved, for an app's executors or for one address
    #[arg(long, env = "JETJOB_RESERVED_FOR", value_name = "APP|HOST:PORT", value_delimiter = ',')]
    #[arg(value_parser = parse_target)]
    reserved_for: Vec<Target>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    All,
    App(String),
    /// As in an executor's name, so without a scheme.
    Address(String),
}

impl Placement {
    /// The labels of an executor, and whether it is reserved.
    pub fn of(&self, app: &str, name: &str) -> (Labels, bool) {
        let (app, address) = (Target::App(app.into()), Target::Address(name.into()));
        let is_reserved = self.reserved || self.reserved_for.iter().any(|target| [&app, &address].contains(&target));
        (self.labels_of(&[&Target::All, &app, &address]), is_reserved)
    }

    /// Refuses now whatever could be wrong for an executor that registers later.
    pub fn check(&self) -> anyhow::Result<()> {
        let targets = BTreeSet::from_iter(self.labels.iter().map(|(target, _)| target));
        for target in &targets {
            let pairs = self.given(target).flat_map(|labels| labels.iter());
            Labels::new(pairs.map(|(name, value)| (name.as_str(), value.as_str())))
                .map_err(|cause| anyhow!("--label, for {target}: {cause}"))?;
        }
        for app in targets.iter().filter(|target| matches!(target, Target::App(_))).chain([&&Target::All]) {
            for other in targets.iter().filter(|target| !matches!(target, Target::App(_))).chain([app]) {
                let count = self.labels_of(&[&Target::All, app, other]).len();
                ensure!(
                    count <= LABELS,
                    "--label: those for {app} and for {other} make {count}, and the most is {LABELS}"
                );
            }
        }
        for target in self.reserved_for.iter().chain(self.reserved.then_some(&Target::All)) {
            let has_label = !self.labels_of(&[&Target::All, target]).is_empty();
            ensure!(has_label, "a reserved executor needs at least one label: give a --label for {target}");
        }
        Ok(())
    }

    fn given(&self, target: &Target) -> impl Iterator<Item = &Labels> {
        self.labels.iter().filter(move |(other, _)| other == target).map(|(_, labels)| labels)
    }

    /// For one name, the value of a later target counts.
    fn labels_of(&self, targets: &[&Target]) -> Labels {
        let mut merged = BTreeMap::new();
        for labels in targets.iter().flat_map(|target| self.given(target)) {
            merged.extend(labels.iter());
        }
        merged.into_iter().collect()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all executors"),
            Self::App(name) | Self::Address(name) => f.write_str(name),
        }
    }
}

/// The mark is `@` because a label may have `:` and `/`, as an address does.
fn parse_label(text: &str) -> Result<(Target, Labels), String> {
    match text.split_once('@') {
        Some((label, _)) if label.trim().is_empty() => Err("a label is written as NAME=VALUE before the @".into()),
        Some((label, target)) => Ok((parse_target(target)?, label.parse()?)),
        None => Ok((Target::All, text.parse()?)),
    }
}

fn parse_target(text: &str) -> Result<Target, String> {
    if text.contains(':') {
        Ok(Target::Address(names::executor_name(&names::address(text)?).into()))
    } else if text.trim().is_empty() || text.trim().parse::<std::net::Ipv4Addr>().is_ok() {
        Err("name an app, or an address with its port, such as 10.0.0.7:9999".into())
    } else {
        Ok(Target::App(names::app_name(text)))
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;

    fn read(line: &str) -> anyhow::Result<Placement> {
        let command = Placement::augment_args(Command::new("bridge").no_binary_name(true));
        let placement = Placement::from_arg_matches(&command.try_get_matches_from(line.split(' '))?)?;
        placement.check().map(|()| placement)
    }

    #[test]
    fn an_address_comes_before_an_app_and_that_before_all() {
        let line = "--label zone=c@http://Host:1/,zone=b@order.service --label zone=a,os=linux --reserved-for host:1";
        let (placement, orders) = (read(line).unwrap(), names::app_name("order.service"));
        for (app, name, labels, reserved) in [
            ("billing", "host:2", "os=linux,zone=a", false),
            (&orders, "host:2", "os=linux,zone=b", false),
            (&orders, "host:1", "os=linux,zone=c", true),
        ] {
            assert_eq!(placement.of(app, name), (labels.parse().unwrap(), reserved));
        }
        assert!(read("--label a=b --reserved").unwrap().of("billing", "host:2").1);
    }

    #[test]
    fn a_bad_flag_is_named() {
        let many = |target: &str| String::from_iter((0..11).map(|n| format!("{target}{n}=x@{target},")));
        for (line, cause) in [
            ("--label gpu", "`gpu`"),
            ("--label @billing", "NAME=VALUE"),
            ("--label a=b@10.0.0.7", "with its port"),
            ("--label a=b@billing --label a=c@billing", "for billing: the label a has two values"),
            (&format!("--label {}{}", many("billing"), many("host:1")), "make 22"),
            ("--label a=b@billing --reserved", "--label for all executors"),
            ("--label a=b@billing --reserved-for host:1", "--label for host:1"),
        ] {
            let message = read(line).err().expect(line).to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
