//! The test command: peers first, then cargo.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::peers;

pub(crate) fn run(filter: Option<&str>) -> Result<()> {
    peers::install_all()?;
    let (names, reasons): (Vec<_>, Vec<_>) = skipped().into_iter().unzip();
    ensure!(names.is_empty() || std::env::var_os("CI").is_none(), "CI may skip nothing: {}", reasons.join("; "));
    let mut test = Command::new(env!("CARGO"));
    test.args(["test", "--workspace", "--all-features", "--locked", "--no-fail-fast"]).args(filter).arg("--");
    let passed = run_and_repeat_failures(test.args(names.iter().map(|name| format!("--skip={name}"))));
    for (name, reason) in names.iter().zip(reasons) {
        eprintln!("Skipped the tests with `{name}` in their names: {reason}.");
    }
    passed
}

/// What failed is thousands of lines up by the end, and a log that is cut keeps only its last.
fn run_and_repeat_failures(tests: &mut Command) -> Result<()> {
    let mut running = tests.stdout(Stdio::piped()).spawn().context("cannot start cargo")?;
    let mut failures = String::new();
    let mut is_in_failures = false;
    for line in BufReader::new(running.stdout.take().context("cargo has no output")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        println!("{line}");
        is_in_failures = line == "failures:" || is_in_failures && !line.starts_with("test result:");
        if is_in_failures {
            failures += &(line + "\n");
        }
    }
    ensure!(running.wait()?.success(), "the tests failed\n{failures}");
    Ok(())
}

/// A word in the names of tests that cannot run here, and the reason.
fn skipped() -> Vec<(&'static str, &'static str)> {
    let passes = |script: &str| Command::new("sh").args(["-c", script]).output().is_ok_and(|ran| ran.status.success());
    let has = |program: &str| passes(&format!(r#"PATH="$PATH:/usr/sbin"; command -v {program}"#));
    let has_server = passes(r#"test -x "$(pg_config --bindir)/initdb""#);
    let has_url = std::env::var_os("TRIWIRE_TEST_POSTGRES").is_some();
    let needs = [
        (has_server || has_url, "postgres", "PostgreSQL is not installed, and TRIWIRE_TEST_POSTGRES has no URL"),
        (has_server, "own_server", "they start PostgreSQL, and `pg_config --bindir` has no initdb"),
        (has(r#""${CHROMIUM:-chromium}""#), "chromium", "Chromium is not installed, and CHROMIUM names no program"),
        (has("nginx"), "nginx", "nginx is not installed"),
        (has("pgbouncer"), "pgbouncer", "PgBouncer is not installed"),
        (has("promtool"), "promtool", "Prometheus's promtool is not installed"),
        (has("weed"), "seaweedfs", "SeaweedFS's weed, which is the tests' S3 server, is not installed"),
    ];
    needs.into_iter().filter(|(is_met, ..)| !is_met).map(|(_, name, reason)| (name, reason)).collect()
}
