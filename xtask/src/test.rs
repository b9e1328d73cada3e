//! The test command: peers first, then cargo.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell;

const REQUIREMENTS: &str = "tests/peers/python/requirements.txt";
const PYTHON_HOME: &str = "target/peers/python";

pub(crate) fn run(filter: Option<&str>) -> Result<()> {
    install_python_sdk().context("the tests need Python 3.10 or later, with venv and pip")?;
    shell::run(Command::new(env!("CARGO")).args(["test", "--workspace", "--all-features", "--locked"]).args(filter))
}

fn install_python_sdk() -> Result<()> {
    let home = Path::new(PYTHON_HOME);
    let installed = home.join("requirements.txt");
    if fs::read(&installed).ok() == Some(fs::read(REQUIREMENTS)?) {
        return Ok(());
    }
    eprintln!("Installing the official Python SDK in {PYTHON_HOME}");
    shell::run(Command::new("python3").args(["-m", "venv", "--clear", PYTHON_HOME]))?;
    shell::run(Command::new(home.join("bin/pip")).args(["install", "--quiet", "--requirement", REQUIREMENTS]))?;
    fs::copy(REQUIREMENTS, installed)?;
    Ok(())
}
