//! The short form of `cargo xtask crash`.

use std::process::{Command, Output};

fn crash(options: &[&str]) -> (bool, String) {
    let Output { status, stdout, stderr } = Command::new(env!("CARGO_BIN_EXE_crash")).args(options).output().unwrap();
    (status.success(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

#[test]
fn a_server_that_is_killed_again_and_again_loses_nothing() {
    let (passed, report) = crash(&["--load=demo", "--only=sqlite", "--kills=15"]);
    assert!(passed && report.contains(" 0 faults") && !report.contains(" 0 tasks"), "{report}");
}

#[test]
fn the_check_fails_when_events_are_shown_before_they_are_stored() {
    let (passed, report) = crash(&["--load=demo", "--only=sqlite", "--kills=15", "--show-early"]);
    let is_caught = report.contains("past the task's last event")
        || report.contains("what is stored")
        || report.contains("its stream");
    assert!(!passed && is_caught, "{report}");
}

#[test]
fn a_power_cut_loses_nothing_unless_the_disk_lies_about_syncing() {
    let (passed, report) = crash(&["--load=demo", "--only=sqlite", "--kills=10", "--power-cut"]);
    assert!(passed && report.contains(" 0 faults") && !report.contains(" 0 tasks"), "{report}");
    let (passed, report) = crash(&["--load=demo", "--only=sqlite", "--kills=4", "--power-cut", "--lying-disk"]);
    assert!(!passed && report.contains("TaskNotFound"), "{report}");
}

#[test]
fn replicas_behind_nginx_lose_nothing_when_they_or_their_own_server_of_postgres_fail() {
    let (passed, report) = crash(&["--load=demo", "--only=postgres", "--kills=6"]);
    let has_moved = report.contains("moved to another replica") && !report.contains(" 0 runs moved");
    assert!(passed && report.contains(" 0 faults") && has_moved, "{report}");
}

#[test]
fn claims_and_their_peers_that_are_killed_again_and_again_repeat_and_leave_nothing() {
    for options in [["--only=sqlite", "--kills=20"], ["--only=postgres", "--kills=6"]] {
        let (passed, report) = crash(&[&["--load=claims"], &options[..]].concat());
        assert!(passed && report.contains(" 0 faults") && !report.contains(" 0 claims paid"), "{report}");
    }
}

#[test]
fn a_store_that_is_copied_to_postgres_and_back_under_load_loses_nothing() {
    for load in ["--load=demo", "--load=claims"] {
        let (passed, report) = crash(&[load, "--only=sqlite", "--kills=9", "--copy"]);
        assert!(passed && report.contains(" 0 faults") && !report.contains(" 0 copies"), "{report}");
    }
}

#[test]
fn the_check_of_claims_fails_when_steps_forget_what_they_stored() {
    let (passed, report) = crash(&["--load=claims", "--only=sqlite", "--kills=5", "--forget=results,reports,cancels"]);
    let caught = ["a finished step ran again", "shown twice", "left running"].map(|fault| report.contains(fault));
    assert_eq!((passed, caught), (false, [true; 3]), "{report}");
}
