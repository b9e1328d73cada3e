//! What a worker can ask of its turn: steps, waits, questions and files.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{json, to_value};
use tokio::fs::File;
use triwire_core::{BoxFuture, Part, Value};
use triwire_http::files::FileStream;
use triwire_schema::{Form, Schema};
use triwire_server::AgentError;

use super::frames::ToWorker;
use super::scope::{Finish, Run, Scope};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub(super) enum Request {
    Step(Step),
    Sleep { name: String, seconds: f64 },
    WaitFor { name: String, seconds: f64 },
    Ask { name: String, question: String, schema: Option<Value>, person: bool },
    NextMessage(()),
    WriteFile { path: PathBuf, name: String, media_type: Option<String> },
    SaveFile { part: Part, path: PathBuf },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Step {
    name: String,
    attempts: Option<u32>,
    backoff: Option<[f64; 2]>,
    timeout: Option<f64>,
    #[serde(default)]
    uninterruptible: bool,
    #[serde(default)]
    at_most_once: bool,
    #[serde(default)]
    or_park: bool,
}

impl Request {
    pub(super) async fn perform(self, run: &Run<'_>, id: u64) -> Result<Value, AgentError> {
        let turn = run.turn;
        match self {
            Self::Step(step) => step.take(run, id).await,
            Self::Sleep { name, seconds } => turn.sleep(&name, time(seconds)?).await.map(|()| Value::Null),
            Self::WaitFor { name, seconds } => turn.wait_for(&name, time(seconds)?).await,
            Self::Ask { name, question, schema, person } => {
                let form = Form::new(Schema::new(schema.unwrap_or_else(|| json!({ "type": "string" }))));
                turn.ask_form(&name, question, if person { form.for_person() } else { form }).await
            }
            Self::NextMessage(()) => Ok(to_value(turn.export_files(turn.next_message().await?).await?)?),
            Self::WriteFile { path, name, media_type } => {
                let guess = || mime_guess::from_path(&name).first_or_octet_stream().to_string();
                let file = File::open(&path).await.map_err(|error| format!("cannot read {path:?}: {error}"))?;
                let size = file.metadata().await?.len();
                let content = FileStream::from_reader(file).with_size(size);
                Ok(to_value(turn.write_file(&name, &media_type.unwrap_or_else(guess), content).await?)?)
            }
            Self::SaveFile { part, path } => {
                let content = turn.open_file(&part).await?;
                let file = File::create(&path).await.map_err(|error| format!("cannot write {path:?}: {error}"))?;
                Ok(content.write_to(file).await?.into())
            }
        }
    }
}

impl Step {
    async fn take(self, run: &Run<'_>, request: u64) -> Result<Value, AgentError> {
        let mut step = run.turn.step(self.name, move |key| attempt(run, request, key));
        if let Some(attempts) = self.attempts {
            step = step.attempts(attempts);
        }
        if let Some([first, longest]) = self.backoff {
            step = step.backoff(time(first)?, time(longest)?);
        }
        if let Some(limit) = self.timeout {
            step = step.timeout(time(limit)?);
        }
        if self.uninterruptible {
            step = step.uninterruptible();
        }
        if self.at_most_once {
            step = step.at_most_once();
        }
        if self.or_park {
            step = step.or_park();
        }
        step.await
    }
}

fn attempt<'a>(run: &'a Run<'a>, request: u64, key: String) -> BoxFuture<'a, Result<Value, AgentError>> {
    Box::pin(async move {
        let _under_way = run.attempts.clone();
        match Scope::open(run, &ToWorker::Attempt { request, key: &key }).finish().await? {
            Finish::Returned(ended) => ended.into_result(),
            Finish::Settled(_) => Err(AgentError::from("a step cannot end or pause its task").into_final()),
            // The turn hears of it too, and drops this. So the step is cut short as by a crash, and has not failed.
            Finish::Lost => std::future::pending().await,
        }
    })
}

fn time(seconds: f64) -> Result<Duration, AgentError> {
    let unusable = |_| AgentError::from(format!("{seconds} is no number of seconds")).into_final();
    Duration::try_from_secs_f64(seconds.max(0.0)).map_err(unusable)
}
