//! Builds the console with npm, in a copy, since a build script must not write to its sources.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const LOCK: &str = "package-lock.json";
const SOURCES: [&str; 7] = [".npmrc", "index.html", LOCK, "package.json", "src", "tsconfig.json", "vite.config.ts"];

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let (work, dist) = (out.join("work"), out.join("dist"));
    let _ = (fs::remove_dir_all(work.join("src")), fs::remove_dir_all(&dist));
    fs::create_dir_all(&work)?;
    for name in SOURCES {
        println!("cargo::rerun-if-changed=../{name}");
        copy(&Path::new("..").join(name), &work.join(name))?;
    }
    if let Err(cause) = build(&work, &dist) {
        println!("cargo::warning=building jetjob without its console, which needs Node.js 20.19 or later: {cause}");
        // So that installing Node.js is enough to get it.
        println!("cargo::rerun-if-env-changed=PATH");
        for directory in env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|it| it.is_dir()) {
            println!("cargo::rerun-if-changed={}", directory.display());
        }
    }
    fs::create_dir_all(dist)
}

fn build(work: &Path, dist: &Path) -> io::Result<()> {
    let (lock, installed) = (fs::read(work.join(LOCK))?, work.join("node_modules").join(LOCK));
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        run(Command::new("npm").args(["ci", "--no-audit", "--no-fund", "--ignore-scripts"]).current_dir(work))?;
        fs::write(installed, lock)?;
    }
    run(Command::new("npm").args(["run", "build", "--", "--emptyOutDir", "--outDir"]).arg(dist).current_dir(work))
}

fn run(npm: &mut Command) -> io::Result<()> {
    let output = npm.output().map_err(|cause| io::Error::other(format!("npm: {cause}")))?;
    let said = String::from_utf8_lossy(&output.stderr).split_whitespace().take(80).collect::<Vec<_>>().join(" ");
    if output.status.success() { Ok(()) } else { Err(io::Error::other(format!("npm failed: {said}"))) }
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(name))
    })
}
