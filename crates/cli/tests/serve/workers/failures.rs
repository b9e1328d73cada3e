//! Workers that cannot start, die, hang or flood, and servers that stop.

use std::collections::BTreeSet;
use std::process::Command;

use triwire::prelude::*;
use triwire_tests::{eventually, soon};

use super::{FUNCTIONS, edit, ending, on_each};
use crate::support::Process;
use crate::{ROOT, Serving, serve};

fn is_running(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    !state.trim_ascii().is_empty() && !state.trim_ascii().starts_with(b"Z")
}

async fn until_readiness_is(serving: &Serving, status: u16) {
    let raw = triwire_tests::Raw::new(&serving.url, Binding::Rest);
    let look = async || (raw.get("/readyz").await.status == status).then_some(());
    eventually("the readiness changes", look).await;
}

#[tokio::test]
async fn an_agent_that_cannot_be_loaded_shows_why_and_nothing_is_served() {
    on_each(FUNCTIONS, async |source| {
        let sleeps = if source.file.ends_with(".py") { "import time; time.sleep(600)" } else { "for (;;);" };
        for (code, problem) in
            [("\nno_such_name\n", "no_such_name"), ("", "plain"), (sleeps, "has not loaded its agent in 5s")]
        {
            let project = source.project();
            edit(&project.path().join(source.file), |_| code.into());
            let mut command = serve(&project, &[]);
            let ran = Process::spawn(command.args(source.arguments(&["--worker-timeout=5s"]))).finish().await.exited(2);
            assert!(ran.stderr.contains(problem), "{ran:?}");
            assert!(!project.path().join("triwire.db").exists());
        }
    })
    .await;
}

#[tokio::test]
async fn a_worker_that_dies_or_hangs_fails_its_turns_with_the_cause_and_is_replaced() {
    on_each(FUNCTIONS, async |source| {
        let serving = source.serve(&["--worker-timeout=8s"]).await;
        for (text, cause) in [("exit", "has exited (exit status: 3)"), ("hang", "was silent for 8s")] {
            let pid = serving.task_for("pid").await.text();
            let bystander = serving.working_on("forever").await;
            let expected = (TaskState::Failed, format!("The agent's worker {cause}."));
            assert_eq!(ending(&serving.task_for(text).await), expected);
            assert_eq!(ending(&serving.agent.wait(&*bystander).await.unwrap()), expected);
            assert!(!is_running(&pid));
        }
        assert_eq!(serving.task_for("again").await.text(), "AGAIN");
    })
    .await;
}

#[tokio::test]
async fn a_resumable_turn_outlives_its_worker_unless_it_keeps_ending_them() {
    on_each(FUNCTIONS, async |source| {
        let serving = source.serve(&["--resumable"]).await;
        assert_eq!(serving.task_for("exit once").await.text(), "survived");
        assert_eq!(serving.task_for("exit paying").await.text(), "in doubt");
        assert_eq!(serving.effects(), ["before"]);

        let serving = source.serve(&["--resumable"]).await;
        assert_eq!(serving.task_for("exit").await.state(), TaskState::Failed);
        assert_eq!(serving.effects(), ["exit"; 4]);
    })
    .await;
}

#[tokio::test]
async fn a_flood_fails_its_own_task_and_no_other() {
    on_each(FUNCTIONS, async |source| {
        let serving = source.serve(&["--max-task-size=2MiB"]).await;
        let bystander = serving.working_on("slow").await;
        assert_eq!(serving.task_for("flood").await.state(), TaskState::Failed);
        assert_eq!(soon("it ends", serving.agent.wait(&*bystander)).await.unwrap().text(), "done");
    })
    .await;
}

#[tokio::test]
async fn a_context_stays_with_one_worker_and_the_death_of_another_does_not_touch_it() {
    on_each(FUNCTIONS, async |source| {
        let serving = source.serve(&["--workers=2"]).await;
        let in_context = async |text: &str, context: usize| {
            serving.task_for(Message::user(text).with_context_id(context.to_string())).await.text()
        };
        let mut pids = Vec::new();
        for context in 0..16 {
            pids.push(in_context("pid", context).await);
        }
        assert_eq!(BTreeSet::from_iter(&pids).len(), 2);
        in_context("exit", 0).await;
        for (context, pid) in pids.iter().enumerate() {
            assert_eq!(in_context("pid", context).await == *pid, *pid != pids[0]);
        }
    })
    .await;
}

#[tokio::test]
async fn a_drain_lets_turns_finish_and_no_worker_outlives_its_server() {
    on_each(FUNCTIONS, async |source| {
        for signal in ["TERM", "KILL"] {
            let serving = source.serve(&[]).await;
            let pid = serving.task_for("pid").await.text();
            let id = serving.working_on(if signal == "TERM" { "slow" } else { "forever" }).await;
            // A service manager signals the worker too.
            assert!(Command::new("sh").args(["-c", &format!("kill {pid}")]).status().unwrap().success());
            serving.process.signal(signal).await;
            let said = serving.process.finish().await.stderr;
            assert!(!said.contains("Traceback"), "{said}");
            eventually("the worker ends", async || (!is_running(&pid)).then_some(())).await;

            let serving = source.serve_in(serving.directory, &[]).await;
            let state = soon("it ends", serving.agent.wait(&*id)).await.unwrap().state();
            assert_eq!(state, if signal == "TERM" { TaskState::Completed } else { TaskState::Failed });
        }
    })
    .await;
}

#[tokio::test]
async fn a_reload_takes_new_code_keeps_the_old_for_broken_code_and_lets_turns_finish() {
    on_each(FUNCTIONS, async |source| {
        let mut serving = source.serve(&["--reload"]).await;
        let file = serving.directory.path().join(source.file);
        let old_pid = serving.task_for("pid").await.text();
        let running = serving.working_on("forever").await;
        edit(&file, |code| code.replace("A public cause.", "A new cause."));
        serving.process.stderr_until("a new worker has loaded it").await;
        assert_eq!(ending(&serving.task_for("fail").await).1, "A new cause.");
        assert!(is_running(&old_pid));
        serving.agent.cancel_task(&*running).await.unwrap();
        eventually("the old worker ends", async || (!is_running(&old_pid)).then_some(())).await;

        edit(&file, |code| format!("(\n{code}"));
        serving.process.stderr_until("the worker from before the change stays").await;
        assert_eq!(serving.task_for("still here").await.text(), "STILL HERE");
        until_readiness_is(&serving, 200).await;

        serving.task_for("exit").await;
        until_readiness_is(&serving, 503).await;
        let waiting = serving.agent.submit("back").await.unwrap().into_task().unwrap().id;
        edit(&file, |code| code.replacen("(\n", "", 1));
        assert_eq!(soon("it ends", serving.agent.wait(&*waiting)).await.unwrap().text(), "BACK");
        until_readiness_is(&serving, 200).await;
    })
    .await;
}

#[tokio::test]
async fn a_bad_frame_fails_its_turn_and_a_bad_line_or_version_its_worker() {
    let stray = |version: u8| format!("--interpreter=python3 '{ROOT}/tests/peers/workers/stray.py' {version}");
    let serving = Serving::start(&["--python=unused:agent", &stray(1)]).await;
    assert_eq!(serving.agent.card().unwrap().name, "Stray");
    for (line, cause) in [
        (r#"[SCOPE, {"dance": 1}]"#, "The agent failed."),
        (r#"[SCOPE, {"event": {"artifactUpdate": {}}}]"#, "The agent failed."),
        ("hello", "sent a line that is no frame"),
        ("endless", "sent a line of more than 67108864 bytes"),
    ] {
        let (state, said) = ending(&serving.task_for(line).await);
        assert!(state == TaskState::Failed && said.contains(cause), "{line}: {said}");
    }
    assert_eq!(serving.task_for(r#"[SCOPE, {"end": {"value": "well"}}]"#).await.text(), "well");

    let mut newer = serve(&serving.directory, &["--python=unused:agent", &stray(2)]);
    let ran = Process::spawn(&mut newer).finish().await.exited(2);
    assert!(ran.stderr.contains("speaks version 2 and this server 1"), "{ran:?}");
}
