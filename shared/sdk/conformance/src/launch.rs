//! Starts the program under test, and checks how it ends.

use std::cell::{Cell, OnceCell};
use std::env;
use std::process::{Command, ExitStatus};
use std::rc::Rc;

use jetjob_api::Executor;
use jetjob_protocol::wire::ExecutorState;
use jetjob_testkit::Process;

use crate::case::Case;
use crate::evidence::EVIDENCE;
use crate::program::{DATA_DIR, NAME, Program};

/// How a JVM says that it shut down on SIGTERM.
const TERMINATED: i32 = 143;
const MOST_LINES_OF_A_REFUSAL: usize = 3;
pub type Variables<'a> = &'a [(&'a str, &'a str)];

impl Case<'_> {
    /// Starts the program, and waits until it is online.
    pub async fn start(&self, variables: Variables<'_>) -> Rc<Program> {
        self.start_command(&self.stage.commands[0], variables).await
    }

    pub async fn start_command(&self, command: &str, variables: Variables<'_>) -> Rc<Program> {
        let _turn = self.stage.turns.acquire().await;
        let program = self.spawn(command, variables);
        self.wait_until_online(&program).await;
        program
    }

    pub fn spawn(&self, command: &str, variables: Variables<'_>) -> Rc<Program> {
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("exec {command}"));
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"JETJOB_")) {
            shell.env_remove(name);
        }
        shell.envs([("JETJOB_APP", self.app), ("JETJOB_NAME", NAME), ("JETJOB_NATS", &self.nats_url())]);
        shell.envs([("JETJOB_DATA_DIR", self.path(DATA_DIR)), ("CONFORMANCE_EVIDENCE", self.path(EVIDENCE))]);
        shell.env("XDG_STATE_HOME", self.path("state")).envs(variables.iter().copied());
        let process = Process::spawn("the program", shell);
        let program = Rc::new(Program { process, app: self.app, listed: OnceCell::new(), may_end: Cell::new(false) });
        self.started.borrow_mut().push(program.clone());
        program
    }

    pub async fn wait_until_online(&self, program: &Program) {
        let known: Vec<_> = self.programs().iter().filter_map(|earlier| earlier.listed.get().cloned()).collect();
        let is_it = |executor: &Executor| {
            executor.app == self.app
                && executor.state == ExecutorState::Online
                && known.iter().all(|earlier| earlier.instance != executor.instance)
        };
        let find = async || self.cluster().api().executors().await.into_iter().find(is_it);
        let listed = self.until("a heartbeat that says `online`, under a new instance ID", find).await;
        program.listed.get_or_init(|| listed);
    }

    /// Waits for the end of a program that was sent SIGTERM.
    pub async fn expect_orderly_exit(&self, program: &Program) {
        let exit = self.wait_for_exit(program, "the program to exit after SIGTERM").await;
        assert!(matches!(exit.code(), Some(0 | TERMINATED)), "after SIGTERM the program ended with {exit}");
    }

    /// Starts the program with something `wrong`. It must end with a short message that has one of `words`.
    pub async fn expect_refusal(&self, wrong: &str, variables: Variables<'_>, words: &[&str]) {
        let _turn = self.stage.turns.acquire().await;
        let program = self.spawn(&self.stage.commands[0], variables);
        program.may_end.set(true);
        let exit = self.wait_for_exit(&program, &format!("the program to give up, given {wrong}")).await;
        assert!(exit.code().is_some_and(|code| code != 0), "given {wrong}, the program ended with {exit}");
        assert!(program.mentions(words), "given {wrong}, the program's message has none of {words:?}");
        let lines = program.output().lines().filter(|line| !line.trim().is_empty()).count();
        assert!(lines <= MOST_LINES_OF_A_REFUSAL, "given {wrong}, the program printed {lines} lines, not one message");
    }

    async fn wait_for_exit(&self, program: &Program, what: &str) -> ExitStatus {
        self.until(what, async || program.exit_status()).await
    }
}
