//! Asks for a password at a terminal, or reads it from standard input.

use std::io::{self, IsTerminal, Read};

use anyhow::Context;

use crate::exit::Code;
use crate::{job_files, output};

/// More than any password that an admin accepts.
const INPUT_BYTES: u64 = 8192;

pub fn read(name: &str) -> anyhow::Result<String> {
    if io::stdin().is_terminal() {
        return ask(&format!("Password for {}: ", output::neutral(name)));
    }
    let mut bytes = Vec::new();
    io::stdin().take(INPUT_BYTES).read_to_end(&mut bytes).context("cannot read the password")?;
    let wrong = |cause| Code::BadInput.error(format!("the password on standard input {cause}"));
    match job_files::decode(&bytes).map_err(|_| wrong("is not UTF-8 text"))?.trim_end_matches(['\r', '\n']) {
        "" => Err(wrong("is missing: pipe it in, or run this at a terminal")),
        text if text.contains(['\r', '\n']) => Err(wrong("has more than one line")),
        text => Ok(text.into()),
    }
}

/// At a terminal, it is typed twice.
pub fn read_new(name: &str) -> anyhow::Result<String> {
    let password = read(name)?;
    match io::stdin().is_terminal() && ask("The same again: ")? != password {
        true => Err(Code::BadInput.error("the two passwords differ")),
        false => Ok(password),
    }
}

fn ask(prompt: &str) -> anyhow::Result<String> {
    rpassword::prompt_password(prompt).context("cannot ask for the password")
}
