//! Machines, and what happens to messages between them and the server.

use std::rc::Rc;

use crate::address::Address;
use crate::env::Env;
use crate::event::{Action, AdminInput, Call, Caller, Event, Reply, Request};

const LATEST_MS: i64 = 12_000;

impl Env {
    pub fn address(&self, machine: usize) -> Address {
        Address { machine, life: self.machines[machine].life }
    }

    pub fn is_alive(&self, process: Address) -> bool {
        let machine = &self.machines[process.machine];
        machine.is_up && machine.life == process.life
    }

    /// Ends the machine's process, and starts another after a while.
    pub fn halt(&mut self, machine: usize, down_ms: i64) {
        let process = self.address(machine);
        if self.is_alive(process) {
            (self.machines[machine].is_up, self.machines[machine].serves) = (false, 0);
            self.checker.process_ended(process);
            self.schedule((self.now + down_ms).min(self.plan.calm_at), Event::Action(Action::Boot(machine)));
        }
    }

    pub fn crash(&mut self, machine: usize, how: &'static str) {
        if self.machines[machine].is_up {
            self.note("fault", how, machine);
            let down_ms = self.dice.scale(50, 15_000);
            self.halt(machine, down_ms);
        }
    }

    pub fn pause(&mut self, machine: usize, how: &'static str) {
        let until = self.some_time_on(100, 25_000);
        self.note("fault", how, (machine, until));
        self.machines[machine].paused_until = until.max(self.machines[machine].paused_until);
        self.checker.process_paused(self.address(machine));
    }

    /// When a fault that begins now ends.
    pub fn some_time_on(&mut self, least: i64, most: i64) -> i64 {
        (self.now + self.dice.scale(least, most)).min(self.plan.calm_at)
    }

    /// Comes before each thing that a process does to the outside. It may crash or freeze just then.
    pub fn survives_step(&mut self, process: Address) -> bool {
        if self.is_stormy() && self.is_alive(process) && self.dice.chance(self.plan.weather.stumble) {
            if self.dice.chance(0.5) {
                self.crash(process.machine, "crash between two steps");
            } else {
                self.pause(process.machine, "pause between two steps");
            }
        }
        self.is_alive(process)
    }

    /// When the machine can next reach the server.
    fn link_back_at(&self, machine: usize) -> i64 {
        self.machines[machine].cut_until.max(self.store.down_until).max(self.now)
    }

    pub fn is_linked(&self, machine: usize) -> bool {
        self.link_back_at(machine) == self.now
    }

    /// When a message between the machine and the server arrives, if it cannot be lost.
    pub fn arrival(&mut self, machine: usize) -> i64 {
        let leaves = self.link_back_at(machine).max(self.machines[machine].paused_until);
        if !self.is_stormy() {
            leaves + 1
        } else if self.dice.chance(self.plan.weather.late) {
            self.checker.tally.add("fault", "message late");
            leaves + self.dice.scale(20, LATEST_MS)
        } else {
            leaves + self.dice.between(0, self.plan.weather.latency_ms)
        }
    }

    /// When a message arrives, and when a second copy does.
    fn arrivals(&mut self, machine: usize) -> (Option<i64>, Option<i64>) {
        if !self.is_stormy() {
            return (Some(self.arrival(machine)), None);
        }
        // A client keeps some of what it could not send, and sends it on reconnecting.
        if self.dice.chance(if self.is_linked(machine) { self.plan.weather.loss } else { 0.9 }) {
            self.checker.tally.add("fault", "message lost");
            return (None, None);
        }
        let at = self.arrival(machine);
        let again = self.dice.maybe(self.plan.weather.doubling, |dice| at + dice.scale(1, LATEST_MS));
        if again.is_some() {
            self.checker.tally.add("fault", "message doubled");
        }
        (Some(at), again)
    }

    /// Carries a message over the machine's link, in either direction.
    pub fn carry<T: Clone>(&mut self, machine: usize, message: T, event: impl Fn(T) -> Event) {
        let (at, again) = self.arrivals(machine);
        if let Some(again) = again {
            self.schedule(again, event(message.clone()));
        }
        if let Some(at) = at {
            self.schedule(at, event(message));
        }
    }

    pub fn publish(&mut self, from: Address, request: Request) {
        if self.survives_step(from) {
            self.carry(from.machine, request, Event::Server);
        }
    }

    /// The caller hears once: an answer, or that none came in time. The call may take effect even then.
    pub fn call(&mut self, from: Address, partition: u16, id: u32, call: Rc<Call>) {
        if !self.survives_step(from) {
            return;
        }
        let (sent_at, deadline) = (self.now, self.now + self.plan.timeout_ms);
        let caller = Caller { from, id, deadline };
        let (at, again) = self.arrivals(from.machine);
        let is_in_time = at.is_some_and(|at| at < deadline);
        for (at, caller) in [(at, is_in_time.then_some(caller)), (again, None)] {
            if let Some(at) = at {
                self.schedule(at, Event::Server(Request::Call { partition, call: call.clone(), caller, sent_at }));
            }
        }
        if !is_in_time {
            self.answer(caller, partition, call, None);
        }
    }

    pub fn answer(&mut self, caller: Caller, partition: u16, call: Rc<Call>, reply: Option<Reply>) {
        let Caller { from, id, deadline } = caller;
        let at = reply.as_ref().and_then(|_| self.arrivals(from.machine).0).filter(|at| *at < deadline);
        let input = AdminInput::Answer { partition, id, call, reply: at.and(reply) };
        self.schedule(at.unwrap_or(deadline), Event::Admin(from, input));
    }
}
