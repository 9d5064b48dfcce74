//! Faults that strike at a moment. Those that strike a message or a step are in `network`.

use crate::event::{Action, AdminInput, Event, ExecutorInput};
use crate::plan::Fault::*;
use crate::world::World;

const MONTH_MS: i64 = 30 * 86_400_000;

impl World {
    pub(super) fn inject_fault(&mut self) {
        let env = &mut self.env;
        if env.plan.faults.is_empty() {
            return;
        }
        let admin = env.dice.below(env.plan.admins);
        let executor = env.plan.admins + env.dice.below(env.plan.executors);
        let partition = env.dice.below(env.plan.partitions.into()) as u16;
        match env.dice.pick(&env.plan.faults) {
            AdminCrash => env.crash(admin, "admin crashed"),
            AdminPause => env.pause(admin, "admin paused"),
            AdminCut => self.cut(admin, "admin cut off"),
            AdminShutdown => {
                env.note("fault", "admin shut down", admin);
                env.schedule(env.now, Event::Admin(env.address(admin), AdminInput::Shutdown));
            }
            AllAdminsDown => {
                let down_ms = env.dice.scale(3000, 200_000);
                env.note("fault", "all admins down", down_ms);
                (0..env.plan.admins).for_each(|admin| env.halt(admin, down_ms));
            }
            ExecutorCrash => env.crash(executor, "executor crashed"),
            ExecutorPause => env.pause(executor, "executor paused"),
            ExecutorCut => self.cut(executor, "executor cut off"),
            ExecutorShutdown => self.shut_down(executor),
            ExecutorStranded => {
                let at = env.some_time_on(500, 8000).min(env.plan.calm_at - 1);
                env.schedule(at, Event::Action(Action::EndExecutor(executor)));
                self.cut(executor, "executor cut off");
            }
            ServerDown => {
                let until = env.some_time_on(500, 120_000);
                env.note("fault", "server down", until);
                env.store.down_until = env.store.down_until.max(until);
                env.store.message_ids.clear();
                (env.plan.admins..env.machines.len()).for_each(|machine| self.notice_cut(machine));
            }
            ForgetMessageIds => {
                env.note("fault", "dedup window forgotten", ());
                env.store.message_ids.clear();
            }
            ForeignMessage => {
                env.note("fault", "foreign journal message", partition);
                let bytes = env.dice.pick(&[&b""[..], b"\xff", br#"{"stream":"JETJOB_CALLBACKS","seq":7}"#]);
                env.store.add_to_journal(partition, bytes, None);
            }
            PurgeTriggers => {
                env.note("fault", "triggers purged", ());
                env.store.queues.clear();
            }
            OneClock => self.jump(Some(admin), "one admin's clock wrong"),
            AllClocks => self.jump(None, "all clocks wrong"),
            LoseJournal => self.lose_journal(partition),
        }
    }

    pub(super) fn shut_down(&mut self, executor: usize) {
        let env = &mut self.env;
        env.note("fault", "executor shut down", executor);
        let input = ExecutorInput::Shutdown { grace_ms: env.dice.scale(100, 5000) };
        env.schedule(env.now, Event::Executor(env.address(executor), input));
    }

    fn cut(&mut self, machine: usize, name: &'static str) {
        let until = self.env.some_time_on(1500, 30_000);
        self.env.note("fault", name, (machine, until));
        self.env.machines[machine].cut_until = self.env.machines[machine].cut_until.max(until);
        if machine >= self.env.plan.admins {
            self.notice_cut(machine);
        }
    }

    /// A link can also go silent with no sign of it.
    fn notice_cut(&mut self, machine: usize) {
        let env = &mut self.env;
        if env.dice.chance(0.5) {
            env.schedule(env.now, Event::Executor(env.address(machine), ExecutorInput::Disconnected));
        }
    }

    fn jump(&mut self, machine: Option<usize>, name: &'static str) {
        let env = &mut self.env;
        let size = match env.dice.below(10) {
            0 | 1 => MONTH_MS,
            2..5 => env.dice.between(55_000, 100_000),
            _ => env.dice.scale(300, 60_000),
        };
        let by_ms = size * env.dice.pick(&[1, 1, -1]);
        let until = env.some_time_on(2000, 60_000);
        env.note("fault", name, (machine, by_ms, until));
        env.schedule(until, Event::Action(Action::MoveClock(machine, -by_ms)));
        self.move_clock(machine, by_ms);
    }

    pub(super) fn move_clock(&mut self, only: Option<usize>, by_ms: i64) {
        let env = &mut self.env;
        env.trace(format_args!("clock of {only:?} moves by {by_ms}"));
        env.store.clock_ahead += if only.is_none() { by_ms } else { 0 };
        for admin in (0..env.plan.admins).filter(|admin| only.is_none_or(|only| only == *admin)) {
            env.machines[admin].clock_ahead += by_ms;
        }
    }

    /// Takes away the end of a journal, as far back as the claim can tell.
    fn lose_journal(&mut self, partition: u16) {
        let env = &mut self.env;
        let extra = env.dice.scale(1, 40) as usize - 1;
        let shelf = &mut env.store.shelves[usize::from(partition)];
        let is_vouched_for = |entry: &jetjob_engine::journal::Entry| entry.position() == shelf.claim.written;
        let Some(vouched) =
            shelf.journal.iter().position(|message| message.entry.as_deref().is_some_and(is_vouched_for))
        else {
            return;
        };
        shelf.journal.truncate(vouched.saturating_sub(extra));
        shelf.lost_at = Some(env.now);
        // Nothing could stop a deposed owner that expects just the sequence at which the journal now ends.
        let owner = shelf.claim.owner.clone();
        for (machine, admin) in self.admins.iter().enumerate() {
            let is_owner = admin.as_ref().is_some_and(|admin| Some(admin.name()) == owner.as_ref());
            let epoch = admin.as_ref().and_then(|admin| admin.engine(partition)).map(|engine| engine.epoch());
            if !is_owner || epoch != Some(env.store.shelf(partition).claim.epoch) {
                env.halt(machine, 1000);
            }
        }
        env.note("fault", "end of journal lost", partition);
        env.checker.history_lost();
    }
}
