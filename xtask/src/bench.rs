//! The bench command: build every server for speed, and then print the table.

use std::process::Command;

use anyhow::Result;

use crate::{peers, shell};

pub(crate) fn run(options: &[String]) -> Result<()> {
    anyhow::ensure!(cfg!(target_os = "linux"), "the benchmark pins its processes with taskset, which only Linux has");
    peers::install("js")?;
    peers::install("python")?;
    // The peer `js-worker` needs our package beside the SDK.
    shell::run(Command::new("cp").args(["-RT", "packages/node", "target/peers/js/node_modules/triwire"]))?;
    build(&["--profile=dist", "--package=triwire-cli", "--target-dir=target"])?;
    // The peer `release` is our own command, as that profile builds it.
    if options.iter().any(|option| option.contains("release")) {
        build(&["--release", "--package=triwire-cli", "--target-dir=target"])?;
    }
    build(&[
        "--release",
        "--manifest-path=tests/peers/rust/Cargo.toml",
        "--target-dir=target/peers/rust",
        "--bin=lf-agent",
        "--bin=protocol-agent",
    ])?;
    build(&["--release", "--manifest-path=tests/bench/Cargo.toml", "--target-dir=target/peers/bench"])?;
    // Ten thousand streams need as many files, on both sides.
    let script = r#"ulimit -n "$(ulimit -Hn)" && exec taskset -c 1 target/peers/bench/release/bench table "$@""#;
    shell::run(Command::new("sh").args(["-c", script, "sh"]).args(options))
}

pub(crate) fn replicas(options: &[String]) -> Result<()> {
    let run = ["run", "--profile=dist", "--locked", "--package=triwire-tests", "--bin=replicas", "--"];
    shell::run(Command::new(env!("CARGO")).args(run).args(options))
}

/// Only the server is measured, so the program that calls it is built as the tests are.
pub(crate) fn reads(filter: Option<&str>) -> Result<()> {
    build(&["--release", "--package=triwire-cli", "--target-dir=target"])?;
    build(&["--workspace", "--all-features", "--bin=reads", "--target-dir=target"])?;
    shell::run(Command::new("target/debug/reads").arg("--program=target/release/triwire").args(filter))
}

pub(crate) fn steps(options: &[String]) -> Result<()> {
    peers::install("frameworks/workflows")?;
    build(&["--profile=dist", "--package=triwire-cli", "--target-dir=target"])?;
    let script = ["tests/peers/frameworks/workflows/bench.py", "--program=target/dist/triwire"];
    shell::run(Command::new("target/peers/frameworks/workflows/bin/python").args(script).args(options))
}

fn build(options: &[&str]) -> Result<()> {
    shell::run(Command::new(env!("CARGO")).args(["build", "--locked"]).args(options))
}
