//! The inspector and the console in headless Chromium. The tests are in `tests/peers/browser`; `cargo xtask peers` installs them.

use std::process::Command;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/peers/browser");

#[test]
fn the_inspector_and_the_console_work_in_chromium() {
    let mut node = Command::new("node");
    node.args(["--test", "--test-concurrency=2", "--test-reporter=spec"]).current_dir(TESTS);
    let ran = node.env("TRIWIRE", env!("CARGO_BIN_EXE_triwire")).output().expect("`cargo xtask peers` has run");
    let report = String::from_utf8_lossy(&ran.stdout);
    println!("{report}{}", String::from_utf8_lossy(&ran.stderr));
    assert!(ran.status.success() && !report.contains(" tests 0\n"));
}
