//! The linters and type checkers of all Python and JavaScript: our packages, the inspector's page, and the peers.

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
    "frameworks/cluster",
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
        let mut ruff = Command::new(format!("{PYTHON_TOOLS}/ruff"));
        ruff.args(check).args(["--no-cache", "--config=tests/peers/ruff.toml"]);
        shell::run(ruff.args(["tests/peers", "packages", "examples"]))?;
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
    packages()?;
    page()
}

/// The types of the packages for workers, against the newer SDKs.
fn packages() -> Result<()> {
    let mut mypy = Command::new(format!("{PYTHON_TOOLS}/mypy"));
    mypy.args(["--strict", "--ignore-missing-imports", "--cache-dir=target/peers/python/mypy-package"]);
    shell::run(mypy.arg("packages/python/triwire"))?;
    shell::run(Command::new("target/peers/js/node_modules/.bin/tsc").args(["--project", "packages/node"]))
}

/// The page with its tests, and what other JavaScript has no linter of its own.
fn page() -> Result<()> {
    let tool = |name: &str| Command::new(format!("{BROWSER_TOOLS}/node_modules/.bin/{name}"));
    let sources = ["crates/inspector", "tests/peers/browser", "packages/node", "examples/workers"];
    let rules = format!("--config={BROWSER_TOOLS}/eslint.config.mjs");
    shell::run(tool("eslint").args([
        &rules,
        "--ignore-pattern=tests/peers/js",
        "crates",
        "tests/peers",
        "packages",
        "examples",
    ]))?;
    shell::run(tool("tsc").args(["--project", "crates/inspector"]))?;
    shell::run(tool("prettier").args(["--check", "--print-width=120", "--single-quote"]).args(sources))
}
