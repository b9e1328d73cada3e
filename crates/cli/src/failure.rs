//! Errors as the A2A CLI specification reports them: a code, a hint and an exit status.

use std::io;
use std::process::ExitCode;

use triwire::{Error, ErrorKind, json};

use crate::output::{self, escape};

/// The exit status that a shell reports for a program ended by Ctrl-C.
const INTERRUPTED: u8 = 130;

/// Why a command failed.
pub(crate) enum Failure {
    Agent(Error, HintContext),
    Usage(String),
    Io(io::Error),
    Interrupted(HintContext),
    /// The command has already printed what is wrong.
    Reported,
}

/// What the hint of an error needs to know about the command that failed.
#[derive(Default)]
pub(crate) struct HintContext {
    /// The `-a` that reaches the same agent.
    pub(crate) agent: String,
    /// The task that was being waited for.
    pub(crate) task: Option<String>,
    pub(crate) has_credentials: bool,
    pub(crate) is_operator: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Agent(error, HintContext::default())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Lets Ctrl-C end this work with a report, and not the whole process at once.
pub(crate) async fn until_interrupted<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    tokio::select! {
        biased;
        Ok(()) = tokio::signal::ctrl_c() => Err(Failure::Interrupted(HintContext::default())),
        result = work => result,
    }
}

impl Failure {
    pub(crate) fn from_usage(error: &clap::Error) -> Self {
        let text = error.to_string();
        Self::Usage(text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").into())
    }

    /// Says where in a file of options the mistake is.
    pub(crate) fn within(self, file: &triwire::ConfigFile) -> Self {
        match self {
            Self::Usage(message) => file.error(message.split_whitespace().collect::<Vec<_>>().join(" ")).into(),
            Self::Agent(error, _) => file.error(error).into(),
            other => other,
        }
    }

    pub(crate) fn with_context(self, context: HintContext) -> Self {
        match self {
            Self::Agent(error, _) => Self::Agent(error, context),
            Self::Interrupted(_) => Self::Interrupted(context),
            other => other,
        }
    }

    /// The same failure, with hints for an operator instead of a caller.
    pub(crate) fn of_operator(self) -> Self {
        match self {
            Self::Agent(error, context) => Self::Agent(error, HintContext { is_operator: true, ..context }),
            other => other,
        }
    }

    /// Prints the failure, and gives the exit status.
    pub(crate) fn report(&self, as_json: bool) -> ExitCode {
        if matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let (code, status, hint) = self.classify();
        let (message, a2a_code) = match self {
            Self::Agent(error, _) => {
                (error.to_string(), (code == error.kind().name()).then(|| error.kind().jsonrpc_code()))
            }
            Self::Usage(message) => (message.clone(), None),
            Self::Io(error) => (error.to_string(), None),
            Self::Interrupted(_) => ("interrupted".into(), None),
            Self::Reported => return status.into(),
        };
        if as_json {
            let envelope = json!({ "error": { "code": code, "message": message, "hint": hint, "a2aCode": a2a_code } });
            let _nowhere_left_to_report = output::json_line(&envelope);
        } else {
            notice!("error: {} ({code})", escape::line(&message));
            if let Some(hint) = hint {
                notice!("hint: {hint}");
            }
        }
        status.into()
    }

    /// The error code, the exit status and the hint.
    fn classify(&self) -> (&'static str, u8, Option<String>) {
        let (kind, context) = match self {
            Self::Agent(error, context) if error.kind() != ErrorKind::Setup => (error.kind(), context),
            Self::Agent(..) | Self::Usage(_) => return ("A2ACLI_ERR_USAGE", 2, Some("see --help".into())),
            Self::Io(_) | Self::Reported => {
                return ("A2ACLI_ERR_INTERNAL", 1, Some("check the path, its permissions and the free space".into()));
            }
            Self::Interrupted(context) => return ("TRIWIRE_INTERRUPTED", INTERRUPTED, context.resume_hint()),
        };
        let (code, status) = match kind {
            ErrorKind::CardNotFound => ("A2ACLI_ERR_CARD_NOT_FOUND", 3),
            ErrorKind::InvalidCard => ("A2ACLI_ERR_CARD_INVALID", 1),
            ErrorKind::Unreachable => ("A2ACLI_ERR_UNREACHABLE", 3),
            ErrorKind::Unauthenticated if !context.has_credentials => ("A2ACLI_ERR_CREDENTIALS_MISSING", 4),
            ErrorKind::Unauthenticated | ErrorKind::Forbidden => ("A2ACLI_ERR_AUTH_FAILED", 4),
            ErrorKind::Timeout => ("A2ACLI_ERR_TIMEOUT", 5),
            _ => (kind.name(), 1),
        };
        let resume_hint = if kind.is_retryable() { context.resume_hint() } else { None };
        let next_step = if context.is_operator { next_step_of_operator(kind) } else { Some(next_step(kind)) };
        (code, status, resume_hint.or_else(|| Some(next_step?.replace(" -a AGENT", &context.agent))))
    }
}

impl HintContext {
    fn resume_hint(&self) -> Option<String> {
        let id = escape::word(self.task.as_ref()?);
        Some(format!("the task goes on; follow it with: triwire task get{} --wait {id}", self.agent))
    }
}

fn next_step_of_operator(kind: ErrorKind) -> Option<&'static str> {
    match kind {
        ErrorKind::Unauthenticated | ErrorKind::Forbidden => {
            Some("give the server's --admin-key as --bearer or --api-key")
        }
        ErrorKind::TaskNotFound => Some("`triwire admin tasks -a AGENT` finds tasks"),
        ErrorKind::Unreachable => Some("check -a"),
        _ => None,
    }
}

fn next_step(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::CardNotFound => "give the card's own URL to -a, or use --card-path",
        ErrorKind::InvalidCard => "`triwire conformance -a AGENT` says what is wrong with a card",
        ErrorKind::Unreachable => "check -a, or --endpoint if the card is wrong; `triwire demo-server` starts an agent",
        ErrorKind::Unauthenticated | ErrorKind::Forbidden => {
            "`triwire card get -a AGENT` shows what the agent accepts: give --bearer or --api-key, ask for a --scope, or run `triwire auth login -a AGENT`"
        }
        ErrorKind::Timeout => "a task may still be running; `triwire task list -a AGENT` shows it",
        ErrorKind::TaskNotFound => "`triwire task list -a AGENT` shows your tasks, and --debug the agent's answer",
        ErrorKind::TaskNotCancelable => "the task has ended; `triwire task get -a AGENT ID` shows how",
        ErrorKind::Unavailable | ErrorKind::RateLimited => "try again later",
        ErrorKind::TooLarge => {
            "an agent that runs with --files takes a large --file as an upload, within its limits; to any other, give --file a URL"
        }
        ErrorKind::ContentTypeNotSupported => {
            "`triwire card get -a AGENT` shows what it takes; --media-type names a part's type"
        }
        ErrorKind::ExtensionSupportRequired => {
            "`triwire card get -a AGENT` shows the required ones; name each with --extension"
        }
        ErrorKind::VersionNotSupported => {
            "`triwire card get -a AGENT` shows its versions; choose one with --a2a-version"
        }
        ErrorKind::PushNotificationNotSupported => "follow the task with `triwire task get -a AGENT --wait ID`",
        _ => "--debug shows the request and the agent's answer",
    }
}
