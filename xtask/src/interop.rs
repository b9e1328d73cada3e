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
    /// LangGraph's server.
    Langgraph,
    /// Agno's AgentOS.
    Agno,
    /// FastA2A, with Pydantic AI.
    Fasta2a,
    /// Microsoft Agent Framework.
    AgentFramework,
    /// CrewAI.
    Crewai,
    /// LiteLLM's gateway.
    Litellm,
    /// Mastra.
    Mastra,
}

impl Group {
    /// Its name on the command line, which for a framework is that of its directory too.
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }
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
            // A framework's agent is also called through an MCP host and a browser.
            _ => [&format!("frameworks/{}", group.name()), "mcp", "frameworks/inspector"]
                .into_iter()
                .try_for_each(peers::install)?,
        }
    }
    let cargo = |verb: &str, test: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([verb, "--workspace", "--all-features", "--locked", "--test", test]);
        cargo
    };
    // Built beside the test, the command has the same features as in other tests, and no dependency is built again.
    shell::run(cargo("build", "interop").args(["--bin", "triwire"]))?;
    let triwire = std::env::current_exe()?.with_file_name("triwire");
    let names: Vec<String> = groups.iter().map(|group| group.name()).collect();
    shell::run(cargo("test", "interop").env("INTEROP_PEERS", names.join(",")).env("INTEROP_TRIWIRE", triwire))?;
    let examples = names.iter().map(|name| format!("workers::examples::{name}_"));
    shell::run(cargo("test", "serve").args(["--", "--ignored"]).args(examples))
}
