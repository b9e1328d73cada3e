//! The JSON-lines mode.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStdout;
use triwire_core::{Artifact, Caller, Error, Part, Struct, from_json};
use triwire_server::{AgentError, Outcome, Turn};

use super::Allowance;
use crate::text::Output;

const EARLIER_TASKS: usize = 16;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Text(String),
    Progress(String),
    Data(Value),
    File(PathBuf),
    Artifact(Artifact),
    Metadata(Struct),
    Ask(String),
    Reject(String),
    Fail(String),
}

pub(super) async fn input(turn: &Turn) -> Result<String, AgentError> {
    let whole = json!({
        "text": turn.text(),
        "message": turn.message(),
        "task": turn.task(),
        "earlierTasks": turn.earlier_tasks(EARLIER_TASKS).await?,
        "referencedTasks": turn.referenced_tasks().await?,
        "metadata": turn.metadata(),
        "configuration": turn.configuration(),
        "caller": turn.caller().map(Caller::name),
        "tenant": turn.tenant(),
    });
    Ok(format!("{whole}\n"))
}

pub(super) async fn relay(
    stdout: ChildStdout,
    mut allowance: Allowance,
    turn: &Turn,
    output: &mut Output,
) -> Result<Outcome, AgentError> {
    let mut stdout = BufReader::new(stdout);
    let mut outcome = Outcome::completed();
    for number in 1_u64.. {
        let mut line = Vec::new();
        allowance.spend((&mut stdout).take(allowance.probe()).read_until(b'\n', &mut line).await?)?;
        if line.is_empty() {
            break;
        }
        if line.trim_ascii().is_empty() {
            continue;
        }
        match from_json(&line).map_err(|error| unreadable(number, &error))? {
            Line::Text(text) => output.write(text).await?,
            Line::Progress(progress) => turn.progress(progress).await?,
            Line::Data(data) => turn.artifact(data).await?,
            Line::File(path) => turn.artifact(file(&path, &mut allowance).await?).await?,
            Line::Artifact(artifact) => turn.artifact(artifact).await?,
            Line::Metadata(fields) => turn.merge_metadata(fields).await?,
            Line::Ask(question) => outcome = Outcome::input_required(question),
            Line::Reject(reason) => outcome = Outcome::rejected(reason),
            Line::Fail(reason) => return Err(AgentError::public(reason)),
        }
    }
    Ok(outcome)
}

/// The parser's own words may quote the line, so they go only to the log.
fn unreadable(number: u64, error: &Error) -> AgentError {
    tracing::warn!(%error, "cannot read line {number} of the command's output");
    AgentError::public(format!("Line {number} of the command's output is not a JSON object with one known key."))
}

async fn file(path: &Path, allowance: &mut Allowance) -> Result<Artifact, AgentError> {
    let mut bytes = Vec::new();
    let read = async { tokio::fs::File::open(path).await?.take(allowance.probe()).read_to_end(&mut bytes).await };
    let size = read.await.map_err(|error| format!("cannot read {path:?}: {error}"))?;
    allowance.spend(size)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let media_type = mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream");
    Ok(Artifact::from(Part::file(&*name, media_type, bytes)).with_name(name))
}
