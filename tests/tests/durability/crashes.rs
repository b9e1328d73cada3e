//! The short form of `cargo xtask crash`.

use std::process::{Command, Output};

fn crash(options: &[&str]) -> (bool, String) {
    let Output { status, stdout, stderr } = Command::new(env!("CARGO_BIN_EXE_crash")).args(options).output().unwrap();
    (status.success(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

#[test]
fn a_server_that_is_killed_again_and_again_loses_nothing() {
    let (passed, report) = crash(&["--kills=15"]);
    assert!(passed && report.contains(" 0 faults") && !report.contains(" 0 tasks"), "{report}");
}

#[test]
fn the_check_fails_when_events_are_shown_before_they_are_stored() {
    let (passed, report) = crash(&["--kills=15", "--show-early"]);
    let is_caught = report.contains("past the task's last event")
        || report.contains("what is stored")
        || report.contains("its stream");
    assert!(!passed && is_caught, "{report}");
}
