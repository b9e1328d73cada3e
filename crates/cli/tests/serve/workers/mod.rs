//! `serve --python` and `--node`, with the agents of `tests/peers/workers`.

mod examples;
mod executors;
mod failures;
mod functions;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use futures_util::future::join_all;
use tempfile::TempDir;
use triwire::prelude::*;
use triwire_tests::{events_of, eventually, soon};

use crate::{ROOT, Serving};

#[derive(Clone, Copy, Debug)]
struct Source {
    directory: &'static str,
    file: &'static str,
    /// What a Python module calls its agent.
    name: &'static str,
    /// Where its SDK is, under `target/peers`.
    sdk: &'static str,
}

const JS_SDK: &str = "js/node_modules/@a2a-js/sdk";
const FUNCTIONS: [Source; 2] = [Source::new("plain.py", "agent", "python"), Source::new("plain.mjs", "", JS_SDK)];
const EXECUTORS: [Source; 4] = [
    Source::new("executor.py", "executor", "python"),
    Source::new("executor.py", "executor", "python-0.3"),
    Source::new("executor.mjs", "", JS_SDK),
    Source::new("executor.mjs", "", "js/node_modules/a2a-0.3"),
];

impl Source {
    const fn new(file: &'static str, name: &'static str, sdk: &'static str) -> Self {
        Self { directory: "tests/peers/workers", file, name, sdk }
    }

    /// A project with this agent, and our package as if it were installed.
    fn project(self) -> TempDir {
        let directory = TempDir::new().unwrap();
        let at = |path: &str| directory.path().join(path);
        fs::copy(format!("{ROOT}/{}/{}", self.directory, self.file), at(self.file)).unwrap();
        symlink(format!("{ROOT}/packages/python/triwire"), at("triwire")).unwrap();
        fs::create_dir_all(at("node_modules/@a2a-js")).unwrap();
        symlink(format!("{ROOT}/target/peers/{}", self.sdk), at("node_modules/@a2a-js/sdk")).unwrap();
        // Node looks for the SDK beside the real place of a package, so this one is no link.
        let mut copy = std::process::Command::new("cp");
        assert!(
            copy.arg("-R")
                .arg(format!("{ROOT}/packages/node"))
                .arg(at("node_modules/triwire"))
                .status()
                .unwrap()
                .success()
        );
        directory
    }

    fn arguments(self, more: &[&str]) -> Vec<String> {
        let mut arguments = match self.file.strip_suffix(".py") {
            Some(module) => vec![
                format!("--python={module}:{}", self.name),
                format!("--interpreter='{ROOT}/target/peers/{}/bin/python' -B", self.sdk),
            ],
            None => vec![format!("--node={}", self.file)],
        };
        arguments.extend(more.iter().map(ToString::to_string));
        arguments
    }

    async fn serve(self, more: &[&str]) -> Serving {
        self.serve_in(self.project(), more).await
    }

    async fn serve_in(self, directory: TempDir, more: &[&str]) -> Serving {
        eprintln!("{self:?}");
        Serving::start_in(directory, &self.arguments(more).iter().map(String::as_str).collect::<Vec<_>>()).await
    }
}

/// Runs a test on each of these at once, since much of it is waiting.
async fn on_each<const N: usize>(sources: [Source; N], test: impl AsyncFn(Source)) {
    join_all(sources.map(|source| test(source))).await;
}

impl Serving {
    /// The task that this message ends or pauses.
    async fn task_for(&self, message: impl Into<Message>) -> Task {
        soon("it answers", self.agent.send(message.into())).await.unwrap().into_task().unwrap()
    }

    /// The id of the task that this text begins, once it has said that it works.
    async fn working_on(&self, text: &str) -> String {
        let id = self.agent.submit(text).await.unwrap().into_task().unwrap().id;
        self.until(&id, |task| task.status_message().is_some()).await;
        id
    }

    async fn until(&self, id: &str, holds: impl Fn(&Task) -> bool) -> Task {
        eventually("the task comes so far", async || Some(self.agent.get_task(id).await.unwrap()).filter(&holds)).await
    }

    /// What the agent has done outside its tasks, a line for each.
    fn effects(&self) -> Vec<String> {
        let text = fs::read_to_string(self.directory.path().join("effects")).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    async fn until_effect(&self, line: &str) {
        eventually(line, async || self.effects().iter().any(|effect| effect == line).then_some(())).await;
    }
}

fn ending(task: &Task) -> (TaskState, String) {
    (task.state(), task.status_message().map_or_else(|| task.text(), Message::text))
}

async fn progress_of(stream: &mut triwire::TaskStream) -> Vec<String> {
    let events = events_of(stream).await;
    events.iter().filter_map(|event| Some(event.status()?.message.as_ref()?.text())).collect()
}

fn edit(path: &Path, change: impl FnOnce(String) -> String) {
    fs::write(path, change(fs::read_to_string(path).unwrap())).unwrap();
}
