//! The program under test, once it has been started.

use std::cell::{Cell, OnceCell};
use std::ops::Deref;

use jetjob_api::Executor;
use jetjob_protocol::subjects;
use jetjob_testkit::Process;

pub const NAME: &str = "worker-1";
pub const DATA_DIR: &str = "data/executor";
/// Part of every password and token, so that one in a message can be found.
pub const SECRET: &str = "s3cret";

pub struct Program {
    pub process: Process,
    pub app: &'static str,
    pub listed: OnceCell<Executor>,
    pub may_end: Cell<bool>,
}

impl Program {
    /// As the admin first listed it.
    pub fn listed(&self) -> &Executor {
        self.listed.get().expect("it has been online")
    }

    pub fn directives(&self) -> String {
        subjects::executor(self.app, &self.listed().instance)
    }

    pub fn has_died(&self) -> bool {
        !self.may_end.get() && !self.is_running()
    }

    pub fn terminate(&self) {
        self.may_end.set(true);
        self.process.terminate();
    }

    pub fn kill(&self) {
        self.may_end.set(true);
        self.process.kill();
    }

    /// Whether it has printed one of these words, in any letter case.
    pub fn mentions(&self, words: &[&str]) -> bool {
        let output = self.output().to_lowercase();
        words.iter().any(|word| output.contains(word))
    }
}

impl Deref for Program {
    type Target = Process;
    fn deref(&self) -> &Process {
        &self.process
    }
}
