//! The interop command: install or build the peers, and then run the matrix against them.

use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

use crate::{peers, shell};

/// Peers that are installed together.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Group {
    /// The official JavaScript SDK, 1.x and 0.3.
    Js,
    /// The official Python SDK, 1.x and 0.3.
    Python,
    /// The official Rust SDK, and the a2a-protocol crates.
    Rust,
    /// Google's Agent Development Kit.
    Adk,
    /// Strands Agents.
    Strands,
}

pub(crate) fn run(groups: &[Group]) -> Result<()> {
    let groups = if groups.is_empty() { Group::value_variants() } else { groups };
    for group in groups {
        match group {
            Group::Js => peers::install("js")?,
            Group::Python => ["python", "python-0.3"].into_iter().try_for_each(peers::install)?,
            Group::Rust => shell::run(
                Command::new(env!("CARGO"))
                    .args(["build", "--locked", "--manifest-path", "tests/peers/rust/Cargo.toml"])
                    .envs(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, "target/peers/rust"))),
            )?,
            Group::Adk => peers::install("frameworks/adk")?,
            Group::Strands => peers::install("frameworks/strands")?,
        }
    }
    let names: Vec<String> =
        groups.iter().filter_map(|group| Some(group.to_possible_value()?.get_name().into())).collect();
    let mut matrix = Command::new(env!("CARGO"));
    matrix.args(["test", "--workspace", "--all-features", "--locked", "--test", "interop"]);
    shell::run(matrix.env("INTEROP_PEERS", names.join(",")))
}
