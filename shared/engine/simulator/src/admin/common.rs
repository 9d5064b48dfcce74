//! What the parts of one admin process share.

use std::rc::Rc;
use std::sync::Arc;

use jetjob_engine::presence::Roster;
use jetjob_engine::{Clock, Now};
use jetjob_protocol::SmolStr;

use crate::address::Address;
use crate::env::Env;
use crate::event::{AdminInput, Call, Event};

pub struct Common {
    pub address: Address,
    pub name: SmolStr,
    pub clock: Clock,
    pub mono_origin: i64,
    pub roster: Option<Arc<Roster>>,
    pub is_leaving: bool,
}

impl Common {
    pub fn local(&self, env: &Env) -> Now {
        local_time(self.address, self.mono_origin, env)
    }

    pub fn now(&mut self, env: &Env) -> Now {
        self.clock.now(self.local(env))
    }

    pub fn is_skewed(&self) -> bool {
        self.clock.is_skewed() == Some(true)
    }

    pub fn wake_in(&self, ms: i64, partition: u16, env: &mut Env) {
        env.schedule(env.now + ms, Event::Admin(self.address, AdminInput::Wake(partition)));
    }
}

pub fn local_time(process: Address, mono_origin: i64, env: &Env) -> Now {
    Now { wall: env.plan.origin + env.now + env.machines[process.machine].clock_ahead, mono: env.now + mono_origin }
}

/// Sends calls about one partition. Their answers come back with its ID.
#[derive(Clone, Copy)]
pub struct Line {
    pub admin: Address,
    pub partition: u16,
    pub id: u32,
}

impl Line {
    pub fn call(self, call: impl Into<Rc<Call>>, env: &mut Env) {
        env.call(self.admin, self.partition, self.id, call.into());
    }
}
