//! The names of processes.

use jetjob_protocol::SmolStr;

/// One process: a machine, between one start and the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub machine: usize,
    pub life: u32,
}

pub fn instance_of(process: Address) -> SmolStr {
    format!("e{}-{}", process.machine, process.life).into()
}

pub fn process_of(instance: &str) -> Address {
    let parse = || {
        let (machine, life) = instance.strip_prefix('e')?.split_once('-')?;
        Some(Address { machine: machine.parse().ok()?, life: life.parse().ok()? })
    };
    parse().expect("every instance is named by instance_of")
}
