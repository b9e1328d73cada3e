//! Errors as the A2A CLI specification reports them: a code, a hint and an exit status.

use std::io;
use std::process::ExitCode;

use triwire::{Error, ErrorKind, json};

use crate::output::{self, escape};

pub(crate) enum Failure {
    Agent(Error),
    Usage(String),
    Io(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Agent(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Failure {
    pub(crate) fn of_usage(error: &clap::Error) -> Self {
        let text = error.to_string();
        Self::Usage(text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").into())
    }

    /// Prints the failure, and gives the exit status.
    pub(crate) fn report(&self, as_json: bool) -> ExitCode {
        if matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let (code, status, hint) = self.classify();
        let (message, a2a_code) = match self {
            Self::Agent(error) => {
                (error.to_string(), (code == error.kind().name()).then(|| error.kind().jsonrpc_code()))
            }
            Self::Usage(message) => (message.clone(), None),
            Self::Io(error) => (error.to_string(), None),
        };
        if as_json {
            let envelope = json!({ "error": { "code": code, "message": message, "hint": hint, "a2aCode": a2a_code } });
            let _nowhere_left_to_report = output::json_line(&envelope);
        } else {
            eprintln!("error: {} ({code})", escape::line(&message));
            if let Some(hint) = hint {
                eprintln!("hint: {hint}");
            }
        }
        status.into()
    }

    fn classify(&self) -> (&'static str, u8, Option<&'static str>) {
        const USAGE: (&str, u8, Option<&str>) = ("A2ACLI_ERR_USAGE", 2, Some("see --help"));
        let kind = match self {
            Self::Agent(error) => error.kind(),
            Self::Usage(_) => return USAGE,
            Self::Io(_) => return ("A2ACLI_ERR_INTERNAL", 1, None),
        };
        let (code, status, hint) = match kind {
            ErrorKind::Setup => return USAGE,
            ErrorKind::CardNotFound => {
                ("A2ACLI_ERR_CARD_NOT_FOUND", 3, "give the card's own URL to -a, or use --card-path")
            }
            ErrorKind::InvalidCard => ("A2ACLI_ERR_CARD_INVALID", 1, "look at it with `triwire card get --validate`"),
            ErrorKind::Unreachable => (
                "A2ACLI_ERR_UNREACHABLE",
                3,
                "check -a, or --endpoint if the card is wrong; `triwire demo-server` starts an agent",
            ),
            ErrorKind::Unauthenticated | ErrorKind::Forbidden => (
                "A2ACLI_ERR_AUTH_FAILED",
                4,
                "`triwire card get` shows what the agent accepts, and --help how to give it",
            ),
            ErrorKind::Timeout => {
                ("A2ACLI_ERR_TIMEOUT", 5, "the task may still be running; `triwire task list` shows it")
            }
            ErrorKind::TaskNotFound => (kind.name(), 1, "`triwire task list` shows your tasks"),
            ErrorKind::Unavailable | ErrorKind::RateLimited => (kind.name(), 1, "try again later"),
            _ => return (kind.name(), 1, None),
        };
        (code, status, Some(hint))
    }
}
