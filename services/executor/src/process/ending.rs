//! How a program and all that it started have ended.

use serde::{Deserialize, Serialize};

/// How a program ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    NotFound,
    /// It could not be started, or its supervisor was killed.
    Broken(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub exit: Exit,
    /// The tree was signalled before the program had exited, so its exit code proves nothing.
    pub stopped: bool,
    /// The program exited by itself, and left processes that had to be ended.
    pub left_processes: bool,
}
