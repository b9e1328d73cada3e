//! The JSON-lines mode.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStdout;
use triwire_core::{Artifact, Caller, Error, ErrorKind, Part, Struct, from_json};
use triwire_schema::SkillType;
use triwire_server::{AgentError, Outcome, Turn};

use super::OutputBudget;
use super::form::FormLine;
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
    Form(FormLine),
    Reject(String),
    Fail(String),
}

pub(super) async fn input(
    turn: &Turn,
    call: Option<(&SkillType, Value)>,
    answer: Option<Value>,
) -> Result<String, AgentError> {
    let mut whole = json!({
        "text": turn.text(),
        "message": turn.export_files(turn.message().clone()).await?,
        "task": turn.task(),
        "earlierTasks": turn.earlier_tasks(EARLIER_TASKS).await?,
        "referencedTasks": turn.referenced_tasks().await?,
        "metadata": turn.metadata(),
        "configuration": turn.configuration(),
        "caller": turn.caller().map(Caller::name),
        "tenant": turn.tenant(),
    });
    if let Some((skill, input)) = call {
        whole["skill"] = skill.id().into();
        whole["input"] = input;
    }
    if let Some(answer) = answer {
        whole["answer"] = answer;
    }
    // Escape the Unicode line breaks that JSON allows in a string, since Python's `splitlines` splits at them.
    let line =
        whole.to_string().replace('\u{85}', r"\u0085").replace('\u{2028}', r"\u2028").replace('\u{2029}', r"\u2029");
    Ok(line + "\n")
}

pub(super) async fn relay(
    stdout: ChildStdout,
    mut budget: OutputBudget,
    turn: &Turn,
    skill: Option<&SkillType>,
    output: &mut Output,
) -> Result<Outcome, AgentError> {
    let mut stdout = BufReader::new(stdout);
    let mut outcome = Outcome::completed();
    for number in 1_u64.. {
        let mut line = Vec::new();
        budget.spend((&mut stdout).take(budget.read_limit()).read_until(b'\n', &mut line).await?)?;
        if line.is_empty() {
            break;
        }
        if line.trim_ascii().is_empty() {
            continue;
        }
        let emitted = match from_json(&line).map_err(|error| unreadable(number, &line, &error))? {
            Line::Text(text) => output.write(text).await,
            Line::Progress(progress) => turn.progress(progress).await,
            Line::Data(data) => match skill {
                Some(skill) => turn.artifact(skill.output_part(data).map_err(|error| misfit(number, &error))?).await,
                None => turn.artifact(data).await,
            },
            Line::File(path) => turn.artifact(file(number, &path, &mut budget).await?).await,
            Line::Artifact(artifact) => {
                let check = |part| skill.map_or(Ok(()), |skill| skill.check_output(part));
                artifact.parts.iter().try_for_each(check).map_err(|error| misfit(number, &error))?;
                turn.artifact(artifact).await
            }
            Line::Metadata(fields) => turn.merge_metadata(fields).await,
            Line::Ask(question) => {
                outcome = Outcome::input_required(question);
                continue;
            }
            Line::Form(form) => {
                outcome = Outcome::input_required(form.into_question().map_err(|error| misfit(number, &error))?);
                continue;
            }
            Line::Reject(reason) => {
                outcome = Outcome::rejected(reason);
                continue;
            }
            Line::Fail(reason) => return Err(AgentError::public(reason)),
        };
        // A validation error names only the field and quotes no output, so the caller may see it.
        emitted.map_err(|error| match error.cause().downcast_ref::<Error>().and_then(Error::field) {
            Some(_) => line_error(number, &format!("is not valid: {error}")),
            None => error,
        })?;
    }
    Ok(outcome)
}

fn line_error(number: u64, fault: &str) -> AgentError {
    AgentError::public(format!("Line {number} of the command's output {fault}."))
}

/// The error for a schema that cannot be used, or data that does not fit one. Only the log quotes either.
fn misfit(number: u64, error: &Error) -> AgentError {
    tracing::warn!(%error, "cannot use line {number} of the command's output");
    line_error(
        number,
        &error
            .field()
            .map_or_else(|| "has a schema that cannot be used".into(), |field| format!("has a wrong value at {field}")),
    )
}

/// The error for a line that cannot be parsed. The parser's message may quote the line, so that goes only to the log.
fn unreadable(number: u64, line: &[u8], error: &Error) -> AgentError {
    tracing::warn!(%error, "cannot read line {number} of the command's output");
    let fault = match from_json::<Value>(line) {
        Ok(line) => wrong_value(&line, error),
        Err(error) if error.kind() == ErrorKind::InvalidParams => {
            Some("is past the limit on nesting or on numbers".into())
        }
        Err(_) => None,
    };
    line_error(number, fault.as_deref().unwrap_or("is not a JSON object with one known key"))
}

/// What is wrong with the value of a line that has one known key.
fn wrong_value(line: &Value, error: &Error) -> Option<String> {
    let (key, value) = line.as_object().filter(|fields| fields.len() == 1)?.iter().next()?;
    let expected = match key.as_str() {
        "artifact" if value.is_object() => return Some(format!("has a wrong value at {}", error.field()?)),
        "form" if value.is_object() => return Some("has a form without a question and a schema, or with more".into()),
        "artifact" | "form" | "metadata" => "an object",
        "text" | "progress" | "file" | "ask" | "reject" | "fail" => "a string",
        _ => return None,
    };
    let found = match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    };
    Some(format!("has {found} as the value of {key:?}, which takes {expected}"))
}

async fn file(number: u64, path: &Path, budget: &mut OutputBudget) -> Result<Artifact, AgentError> {
    let mut bytes = Vec::new();
    let read = async { tokio::fs::File::open(path).await?.take(budget.read_limit()).read_to_end(&mut bytes).await };
    let size = read.await.map_err(|error| {
        tracing::warn!(?path, %error, "cannot read a file of the command's output");
        line_error(number, "names a file that cannot be read")
    })?;
    budget.spend(size)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let media_type = mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream");
    Ok(Artifact::from(Part::file(&*name, media_type, bytes)).with_name(name))
}
