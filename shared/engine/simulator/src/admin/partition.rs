//! Runs the ownership machine of one partition in one admin.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use jetjob_engine::{Claim, Engine, Now, ownership};
use jetjob_protocol::SmolStr;

use super::common::{Common, Line};
use super::driver::{Model, Output};
use super::serving::Serving;
use crate::env::Env;
use crate::event::{Call, Reply, Request};

pub struct Partition {
    number: u16,
    model: Rc<Model>,
    /// `None` once it has stopped.
    machine: Option<LocalBoxFuture<'static, anyhow::Result<()>>>,
}

impl Partition {
    pub fn new(number: u16, common: &Common, env: &Env) -> Self {
        let (name, config) = (common.name.clone(), env.plan.config(number));
        let model = Rc::new(Model { name, config, exchange: RefCell::default() });
        Self { number, model: model.clone(), machine: Some(Box::pin(async move { ownership::run(&*model).await })) }
    }

    pub fn has_stopped(&self) -> bool {
        self.machine.is_none()
    }

    pub fn claim(&self) -> Claim {
        self.model.exchange.borrow().claim.clone()
    }

    pub fn engine(&self) -> Option<Ref<'_, Engine>> {
        Ref::filter_map(self.model.exchange.borrow(), |exchange| Some(&exchange.serving.as_ref()?.owner.engine)).ok()
    }

    /// Gives the owner an input, if there is an owner, and does what follows from it.
    pub fn serve(&mut self, common: &mut Common, env: &mut Env, input: impl FnOnce(&mut Serving, Now)) {
        if let Some(serving) = &mut self.model.exchange.borrow_mut().serving {
            input(serving, common.now(env));
        }
        self.advance(common, env);
    }

    pub fn handle_answer(&mut self, id: u32, call: Rc<Call>, reply: Option<Reply>, common: &mut Common, env: &mut Env) {
        let mut exchange = self.model.exchange.borrow_mut();
        match &mut exchange.serving {
            Some(serving) if serving.line.id == id => serving.handle_answer(call, reply, common.now(env), env),
            _ => exchange.answer = Some((id, reply)),
        }
        drop(exchange);
        self.advance(common, env);
    }

    pub fn handle_release(&mut self, to: &SmolStr, common: &mut Common, env: &mut Env) {
        self.model.exchange.borrow_mut().releases.push_back(to.to_string().into());
        self.advance(common, env);
    }

    /// Lets the machine and the owner take turns, until both wait for the world.
    pub fn advance(&mut self, common: &mut Common, env: &mut Env) {
        loop {
            self.poll_machine(common, env);
            self.carry_out(common, env);
            let Some(serving) = &mut self.model.exchange.borrow_mut().serving else { return };
            serving.pump(common, env);
            if serving.next.is_none() {
                return;
            }
        }
    }

    fn poll_machine(&mut self, common: &mut Common, env: &mut Env) {
        let mut exchange = self.model.exchange.borrow_mut();
        (exchange.now, exchange.seed) = (common.now(env), env.dice.any());
        (exchange.is_skewed, exchange.is_stopping) = (common.is_skewed(), common.is_leaving);
        exchange.is_ready = common.roster.is_some() && common.clock.is_skewed().is_some();
        exchange.misses_owner = env.is_stormy() && env.dice.chance(0.002);
        drop(exchange);
        if let Some(outcome) = self.machine.as_mut().and_then(FutureExt::now_or_never) {
            outcome.expect("nothing in the model is fatal");
            self.machine = None;
        }
        self.model.exchange.borrow_mut().answer = None;
    }

    fn carry_out(&self, common: &Common, env: &mut Env) {
        let exchange = &mut *self.model.exchange.borrow_mut();
        let (admin, partition) = (common.address, self.number);
        for output in exchange.outputs.drain(..) {
            match (output, &mut exchange.serving) {
                (Output::Call(id, call), _) => Line { admin, partition, id }.call(*call, env),
                (Output::WakeIn(ms), _) => common.wake_in(ms, partition, env),
                (Output::Released(to), _) => env.publish(admin, Request::Released { partition, to }),
                (Output::Note(what), _) => env.note("admin", what, (&common.name, partition, exchange.claim.epoch)),
                (Output::Lead(id, mut owner), serving) => {
                    owner.engine.handle_claimed(exchange.claimed);
                    owner.engine.handle_roster(common.roster.clone().unwrap_or_default(), exchange.now);
                    *serving = Some(Serving::new(*owner, Line { admin, partition, id }, exchange.now, env));
                }
                (Output::Claimed, Some(serving)) => serving.owner.engine.handle_claimed(exchange.claimed),
                (Output::Claimed, None) => {}
                (Output::CarryOut(effects), serving) => serving.as_mut().expect("it decided").effects.extend(effects),
                (Output::Ended, serving) => {
                    *serving = None;
                    env.machines[admin.machine].serves &= !(1 << partition);
                }
            }
        }
    }
}
