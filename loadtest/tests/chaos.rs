//! A short fault run, which checks the promises and no time limit.
#![cfg(target_os = "linux")]

use std::process::{Command, Output};

use serde_json::Value;

fn chaos(args: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jetjob-loadtest"));
    command.arg("chaos").args(args.split(' ')).output().unwrap()
}

#[test]
fn nothing_is_doubled_or_lost_through_faults_of_each_part() {
    let kinds = "admin-freeze,executor-kill,leader-kill,link-one-way,delete-consumer";
    let output = chaos(&format!("--quick --no-limits --json --seed 1 --faults 5 --only {kinds}"));
    let (report, progress) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{progress}\n{report}");
    let report: Value = serde_json::from_str(&report).unwrap();
    for count in ["doubled", "unexplained", "overlaps", "results_lost"] {
        assert_eq!(report[count], 0, "{report:#}");
    }
    assert_eq!(report["kinds"].as_array().unwrap().len(), 5);
    assert!(report["ticks_due"].as_u64() > Some(50) && report["attempts_started"].as_u64() > Some(50), "{report:#}");
}

#[test]
fn a_wrong_setting_is_refused_by_name() {
    for (args, expected) in [
        ("--only admin-kil", "admin-kill"),
        ("--faults 0", "--faults"),
        ("--admins 2", "do not apply to chaos"),
        ("--jetjob /no/such/file", "there is no file"),
    ] {
        let output = chaos(args);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains(expected), "{args}: {said}");
    }
}
