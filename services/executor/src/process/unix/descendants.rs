//! Finds and signals the processes below this one.

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

/// Sends each of `signals` once to every descendant. `group` is the supervised program's.
#[cfg(target_os = "linux")]
pub fn signal_all(group: Pid, signals: &[Signal]) {
    let processes = linux::descendants();
    for &signal in signals {
        // A group is signalled in one step, so a member that is forking cannot slip through.
        if processes.iter().any(|process| process.group == group) {
            let _ = killpg(group, signal);
        }
        for process in processes.iter().filter(|process| process.group != group) {
            let _ = kill(process.id, signal);
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub fn signal_all(group: Pid, signals: &[Signal]) {
    for &signal in signals {
        let _ = killpg(group, signal).or_else(|_| kill(group, signal));
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashMap;
    use std::fs;

    use nix::unistd::Pid;

    #[derive(Debug, PartialEq)]
    pub struct Process {
        pub id: Pid,
        parent: Pid,
        pub group: Pid,
    }

    /// Parents come before their children.
    pub fn descendants() -> Vec<Process> {
        let mut by_parent: HashMap<Pid, Vec<Process>> = HashMap::new();
        for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit)
                && let Ok(stat) = fs::read(entry.path().join("stat"))
                && let Some(process) = parse_stat(&String::from_utf8_lossy(&stat))
            {
                by_parent.entry(process.parent).or_default().push(process);
            }
        }
        let mut found = by_parent.remove(&Pid::this()).unwrap_or_default();
        let mut next = 0;
        while let Some(process) = found.get(next) {
            let children = by_parent.remove(&process.id);
            found.extend(children.into_iter().flatten());
            next += 1;
        }
        found
    }

    /// Reads `ID (NAME) STATE PARENT GROUP ...`, where the name may hold any character.
    fn parse_stat(stat: &str) -> Option<Process> {
        let pid = |text: &str| text.parse().ok().map(Pid::from_raw);
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(1);
        Some(Process { id: pid(stat.split_once(' ')?.0)?, parent: pid(fields.next()?)?, group: pid(fields.next()?)? })
    }

    #[test]
    fn a_name_cannot_pose_as_another_parent() {
        let [id, parent, group] = [70, 60, 50].map(Pid::from_raw);
        assert_eq!(parse_stat("70 (x) S 1 1 (y) S 60 50 40 0 -1"), Some(Process { id, parent, group }));
    }
}
