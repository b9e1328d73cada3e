//! What goes to standard output: the protocol's own JSON, or labelled text.

pub(crate) mod escape;
mod text;

use std::io::{self, Write};

use clap::{ArgMatches, Args, ValueEnum};
use serde::Serialize;
pub(crate) use text::{Show, Text};
use triwire::{SendMessageResponse, Task, TaskState, TaskStream};

use crate::agent::AgentOptions;
use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct OutputOptions {
    /// The format
    #[arg(short, long, env = "A2ACLI_OUTPUT", default_value = "text", ignore_case = true)]
    output: Format,

    /// Show events as they come; with -o json, one to a line
    #[arg(long)]
    pub(crate) stream: bool,
}

impl OutputOptions {
    pub(crate) fn is_json(&self) -> bool {
        self.output == Format::Json
    }

    pub(crate) fn print(&self, value: &(impl Serialize + Show)) -> io::Result<()> {
        match self.output {
            Format::Text => value.show(&mut Text::new()),
            Format::Json if self.stream => json_line(value),
            Format::Json => write_json(&serde_json::to_string_pretty(value)?),
        }
    }

    /// Prints each event as it comes, and gives the result.
    pub(crate) async fn follow(&self, mut events: TaskStream) -> Result<SendMessageResponse, Failure> {
        let mut text = Text::new();
        while let Some(event) = events.next().await {
            match (event, self.output) {
                (Ok(event), Format::Json) => json_line(&event)?,
                (Ok(event), Format::Text) => event.show(&mut text)?,
                (Err(_), _) => text.close_block()?,
            }
        }
        Ok(events.finish().await?)
    }
}

/// Says on standard error what to do about a task that has not completed.
pub(crate) fn advise(task: &Task, agent: &AgentOptions) {
    let (state, id, agent) = (task.state(), escape::word(&task.id), agent.as_flag());
    match state {
        TaskState::Completed | TaskState::Canceled => {}
        _ if state.is_terminal() => eprintln!("warning: the task is {state}"),
        _ if state.is_paused() => {
            eprintln!("The task is waiting. Answer with: triwire send{agent} --task-id {id} \"…\"")
        }
        _ => eprintln!("The task is running. Follow it with: triwire task get{agent} --wait {id}"),
    }
}

pub(crate) fn json_line(value: &impl Serialize) -> io::Result<()> {
    write_json(&serde_json::to_string(value)?)
}

fn write_json(json: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", escape::json(json))
}

/// Whether the command that was parsed prints JSON.
pub(crate) fn is_json(matches: &ArgMatches) -> bool {
    match matches.subcommand() {
        Some((_, inner)) => is_json(inner),
        None => matches!(matches.try_get_one("output"), Ok(Some(Format::Json))),
    }
}

/// The same for a command line that could not be parsed.
pub(crate) fn was_json_requested() -> bool {
    let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().to_lowercase()).collect();
    words.windows(2).any(|pair| matches!((&*pair[0], &*pair[1]), ("-o" | "--output", "json")))
        || words.iter().any(|word| matches!(&**word, "-ojson" | "-o=json" | "--output=json"))
        || std::env::var("A2ACLI_OUTPUT").is_ok_and(|format| format.eq_ignore_ascii_case("json"))
}
