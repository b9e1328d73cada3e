//! Installing the outside programs that tests talk to, each from its registry into a directory of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell;

const SOURCES: &str = "tests/peers";
const HOMES: &str = "target/peers";

/// Installs each peer directly under `tests/peers`.
pub(crate) fn install_all() -> Result<()> {
    for entry in fs::read_dir(SOURCES)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            install(&entry.file_name().to_string_lossy())?;
        }
    }
    Ok(())
}

/// Installs what `tests/peers/NAME` lists in `requirements.txt` and `package.json` into `target/peers/NAME`.
pub(crate) fn install(name: &str) -> Result<()> {
    let (source, home) = (Path::new(SOURCES).join(name), Path::new(HOMES).join(name));
    when_changed(source.join("requirements.txt"), &home, |list| {
        shell::run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&home))?;
        shell::run(Command::new(home.join("bin/pip")).args(["install", "--quiet", "-r"]).arg(list))
    })
    .context("the tests need Python 3.11 or later, with venv and pip")?;
    when_changed(source.join("package.json"), &home, |list| {
        fs::copy(list, home.join("package.json"))?;
        shell::run(Command::new("npm").args(["install", "--no-audit", "--no-fund", "--silent"]).current_dir(&home))
    })
    .context("the tests need Node.js 20 or later, with npm")?;
    if source.join("package.json").exists() {
        copy_scripts(&source, &home)?;
    }
    Ok(())
}

/// Runs `install` if the list of packages exists, and is not the one last installed.
fn when_changed(list: PathBuf, home: &Path, install: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let installed = home.join("installed").with_extension(list.extension().unwrap_or_default());
    if !list.exists() || fs::read(&installed).ok() == Some(fs::read(&list)?) {
        return Ok(());
    }
    eprintln!("Installing {} in {}", list.display(), home.display());
    fs::create_dir_all(home)?;
    install(&list)?;
    fs::copy(list, installed)?;
    Ok(())
}

/// Node looks for packages beside a script, so the scripts run from where the packages are.
fn copy_scripts(source: &Path, home: &Path) -> Result<()> {
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), home.join(entry.file_name()))?;
        }
    }
    Ok(())
}
