//! The bench command: build every server for speed, and then print the table.

use std::process::Command;

use anyhow::Result;

use crate::{peers, shell};

pub(crate) fn run(options: &[String]) -> Result<()> {
    anyhow::ensure!(cfg!(target_os = "linux"), "the benchmark pins its processes with taskset, which only Linux has");
    ["js", "python"].into_iter().try_for_each(peers::install)?;
    let builds: [&[&str]; 3] = [
        &["--package=triwire-cli", "--target-dir=target"],
        &[
            "--manifest-path=tests/peers/rust/Cargo.toml",
            "--target-dir=target/peers/rust",
            "--bin=lf-agent",
            "--bin=protocol-agent",
        ],
        &["--manifest-path=tests/bench/Cargo.toml", "--target-dir=target/peers/bench"],
    ];
    for build in builds {
        shell::run(Command::new(env!("CARGO")).args(["build", "--release", "--locked"]).args(build))?;
    }
    // Ten thousand streams need as many files, on both sides.
    let script = r#"ulimit -n "$(ulimit -Hn)" && exec taskset -c 1 target/peers/bench/release/bench table "$@""#;
    shell::run(Command::new("sh").args(["-c", script, "sh"]).args(options))
}

pub(crate) fn replicas(options: &[String]) -> Result<()> {
    let run = ["run", "--release", "--locked", "--package=triwire-tests", "--bin=replicas", "--"];
    shell::run(Command::new(env!("CARGO")).args(run).args(options))
}
