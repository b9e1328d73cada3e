//! The linters and type checkers of the peers' Python and JavaScript, and of the inspector's page.

use std::process::Command;

use anyhow::Result;

use crate::{peers, shell};

const BROWSER_TOOLS: &str = "target/peers/browser";
const PYTHON_TOOLS: &str = "target/peers/python/bin";
const PYTHON_PEERS: &[&str] = &[
    "python",
    "python-0.3",
    "mcp",
    "mcp-1.6",
    "frameworks/adk",
    "frameworks/agent-framework",
    "frameworks/agno",
    "frameworks/crewai",
    "frameworks/fasta2a",
    "frameworks/langgraph",
    "frameworks/litellm",
    "frameworks/strands",
    "frameworks/workflows",
];

pub(crate) fn run() -> Result<()> {
    peers::install_all()?;
    for check in [&["check"][..], &["format", "--check"]] {
        shell::run(Command::new(format!("{PYTHON_TOOLS}/ruff")).args(check).args(["--no-cache", "tests/peers"]))?;
    }
    // Each is checked against its own packages, and a framework only where `cargo xtask interop` has installed it.
    for peer in PYTHON_PEERS.iter().filter(|peer| std::path::Path::new(&format!("target/peers/{peer}/bin")).exists()) {
        let mut mypy = Command::new(format!("{PYTHON_TOOLS}/mypy"));
        mypy.env("MYPYPATH", "tests/peers/python").args(["--ignore-missing-imports", "--disallow-untyped-defs"]);
        mypy.arg(format!("--python-executable=target/peers/{peer}/bin/python"));
        shell::run(mypy.arg(format!("--cache-dir=target/peers/{peer}/mypy")).arg(format!("tests/peers/{peer}")))?;
    }
    ["eslint", "tsc"]
        .into_iter()
        .try_for_each(|tool| shell::run(Command::new("npx").arg(tool).current_dir("target/peers/js")))?;
    page()
}

/// The page with its tests, and what other JavaScript has no linter of its own.
fn page() -> Result<()> {
    let tool = |name: &str| Command::new(format!("{BROWSER_TOOLS}/node_modules/.bin/{name}"));
    let sources = ["crates/inspector", "tests/peers/browser"];
    let rules = format!("--config={BROWSER_TOOLS}/eslint.config.mjs");
    shell::run(tool("eslint").args([&rules, "--ignore-pattern=tests/peers/js", "crates", "tests/peers"]))?;
    shell::run(tool("tsc").args(["--project", "crates/inspector"]))?;
    shell::run(tool("prettier").args(["--check", "--print-width=120", "--single-quote"]).args(sources))
}
