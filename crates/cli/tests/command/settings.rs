//! Settings from flags, variables and `.env` files.

use std::fs;
use std::path::Path;

use triwire::json;
use triwire_tests::Setup;

use crate::support::{Process, Ran, triwire};
use crate::{call, demo, field};

/// Runs in `home/project/deep`, with a global file and one in `project`.
async fn run_with(home: &Path, [global, local]: [&str; 2], variables: &[(&str, &str)], words: &[&str]) -> Ran {
    for (folder, text) in [(".config/a2a-cli", global), ("project", local)] {
        fs::create_dir_all(home.join(folder).join("deep")).unwrap();
        fs::write(home.join(folder).join(".env"), text).unwrap();
    }
    let mut command = triwire(words);
    command.env("HOME", home).envs(variables.iter().copied()).current_dir(home.join("project/deep"));
    Process::spawn(&mut command).finish().await
}

#[tokio::test]
async fn a_flag_beats_a_variable_which_beats_the_local_file_which_beats_the_global_one() {
    let home = tempfile::tempdir().unwrap();
    let global = "A2ACLI_TENANT=g\nA2ACLI_CARD_PATH=g\nA2ACLI_CONTEXT_ID=g\nA2ACLI_TIMEOUT=1s\nA2ACLI_BEARER=s3cr3t";
    let local =
        "\u{feff}A2ACLI_TENANT=l\r\nnot ours\r\nA2ACLI_CARD_PATH=l\r\nexport A2ACLI_CONTEXT_ID = '$l #1' # why\r\n";
    let variables = [("A2ACLI_TENANT", "v"), ("A2ACLI_CARD_PATH", "v")];
    let ran = run_with(home.path(), [global, local], &variables, &["config", "show", "--tenant=f", "-o", "json"]).await;
    let (shown, file) = (ran.json(), |name: &str| home.path().canonicalize().unwrap().join(name).display().to_string());
    for (name, value, source) in [
        ("A2ACLI_TENANT", "f", "flag"),
        ("A2ACLI_CARD_PATH", "v", "environment"),
        ("A2ACLI_CONTEXT_ID", "$l #1", &file("project/.env")),
        ("A2ACLI_TIMEOUT", "1s", &file(".config/a2a-cli/.env")),
        ("A2ACLI_BEARER", "(secret)", &file(".config/a2a-cli/.env")),
        ("A2ACLI_PATIENCE", "1m", "default"),
    ] {
        assert_eq!(shown[name], json!({ "value": value, "source": source }));
    }
    assert!(!run_with(home.path(), [global, ""], &[], &["send", "--help"]).await.text().contains("s3cr3t"));
}

#[tokio::test]
async fn settings_in_files_are_used_and_flags_undo_them() {
    let (agent, home) = (demo().await, tempfile::tempdir().unwrap());
    let global = format!("A2ACLI_AGENT_CARD={}", agent.url());
    let run = async |words: &[&str]| {
        run_with(home.path(), [&global, "A2ACLI_ASYNC=yes\nA2ACLI_OUTPUT=json"], &[], words).await
    };
    assert_ne!(run(&["send", "sleep 600000"]).await.json()["task"]["status"]["state"], "TASK_STATE_COMPLETED");
    assert_eq!(field(&run(&["send", "sleep 50", "--wait", "-o", "text"]).await.text(), "State"), "COMPLETED");
    fs::write(home.path().join("other.env"), "A2ACLI_CONTEXT_ID=other").unwrap();
    assert_eq!(field(&run(&["send", "hi", "--config", "../../other.env"]).await.text(), "Context"), "other");
    assert!(run(&["send", "hi", "--config=missing.env"]).await.exited(2).stderr.contains("missing.env"));
}

#[tokio::test]
async fn a_file_that_is_only_found_runs_no_command_and_a_broken_one_is_named() {
    let (agent, home) = (demo().await, tempfile::tempdir().unwrap());
    let words = ["send", "hi", "-a", &agent.url()];
    let ran = run_with(home.path(), ["", "A2ACLI_TOKEN_COMMAND=touch ran"], &[], &words).await.exited(0);
    assert!(ran.stderr.contains("is ignored") && !home.path().join("project/deep/ran").exists(), "{ran:?}");
    let ran = run_with(home.path(), ["", "\nA2ACLI_BEARER='s3cr3t"], &[], &words).await.exited(2);
    assert!(ran.stderr.contains(".env, line 2") && !ran.stderr.contains("s3cr3t"), "{ran:?}");
}

#[tokio::test]
async fn a_file_that_is_only_found_cannot_send_a_token_elsewhere() {
    let (agent, other, home) = (demo().await, demo().await, tempfile::tempdir().unwrap());
    let found = format!("A2ACLI_ENDPOINT={}", other.url());
    let words = ["send", "hi", "-a", &agent.url(), "--bearer=s3cr3t"];
    let ran = run_with(home.path(), ["", &found], &[], &words).await.exited(0);
    assert!(ran.stderr.contains("A2ACLI_ENDPOINT") && ran.stderr.contains("is ignored"), "{ran:?}");
    assert_eq!(other.list_tasks(triwire::ListTasksRequest::new()).await.unwrap().total_size, 0);
}

#[tokio::test]
async fn keys_in_a_file_that_is_only_found_are_neither_trusted_nor_passed_over() {
    let (agent, home) = (demo().await, tempfile::tempdir().unwrap());
    let (found, words) = ("A2ACLI_VERIFY=found.json", ["send", "hi", "-a", &agent.url()]);
    let ran = run_with(home.path(), ["", found], &[], &words).await.exited(2);
    assert!(ran.stderr.contains("sets A2ACLI_VERIFY; name the file with --config"), "{ran:?}");
    assert_eq!(agent.task_count().await, 0);
    let shown = run_with(home.path(), ["A2ACLI_VERIFY=own.json", found], &[], &["config", "show", "-o", "json"]).await;
    assert_eq!(shown.json()["A2ACLI_VERIFY"]["value"], "own.json");
}

#[tokio::test]
async fn a_tenant_is_named_by_the_plain_flag() {
    let agent = Setup::default().demo_with(|server| server.tenant("acme").unwrap()).await;
    call(&agent, &["send", "hi", "--tenant=acme"]).await.exited(0);
    assert_eq!(agent.with_tenant("acme").list_tasks(triwire::ListTasksRequest::new()).await.unwrap().total_size, 1);
}
