//! `triwire send`.

use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args};
use triwire::{AgentCard, Client, Message, SendMessageRequest, SendMessageResponse, StreamResponse, Struct, from_json};

use crate::agent::AgentOptions;
use crate::failure::{Failure, until_interrupted};
use crate::output::OutputOptions;
use crate::parts::PartOptions;
use crate::typed;
use crate::upload::LocalFile;

#[derive(Args)]
pub(crate) struct Send {
    #[command(flatten)]
    parts: PartOptions,

    /// Call this typed skill with the --data or the text, which is checked before it is sent
    #[arg(long, value_name = "ID", conflicts_with = "task_id")]
    skill: Option<String>,

    /// Say that a person has given this answer to the task's form, as an approval needs
    #[arg(long, requires = "task_id")]
    by_person: bool,

    /// Continue this task, as when it has asked a question
    #[arg(long, env = "A2ACLI_TASK_ID", value_name = "ID")]
    task_id: Option<String>,

    /// Begin the task in this context
    #[arg(long, env = "A2ACLI_CONTEXT_ID", value_name = "ID")]
    context_id: Option<String>,

    /// The message's id; give the same one to retry without doing the work twice
    #[arg(long, value_name = "ID")]
    message_id: Option<String>,

    /// A JSON object, as the request's metadata
    #[arg(long, env = "A2ACLI_METADATA", value_name = "JSON", value_parser = |json: &str| from_json::<Struct>(json.as_bytes()))]
    metadata: Option<Struct>,

    /// Return as soon as the task exists
    #[arg(long = "async", env = "A2ACLI_ASYNC", aliases = ["return-immediately", "no-wait"])]
    #[arg(value_parser = BoolishValueParser::new())]
    at_once: bool,

    /// Wait until the task ends or pauses; this is the default, unless a setting says otherwise
    #[arg(long, alias = "watch")]
    wait: bool,

    /// Wait by asking this often, and not on a stream
    #[arg(long, env = "A2ACLI_POLL_INTERVAL", value_name = "TIME", value_parser = humantime::parse_duration)]
    poll_interval: Option<Duration>,

    #[command(flatten)]
    agent: AgentOptions,

    #[command(flatten)]
    output: OutputOptions,
}

impl Send {
    pub(crate) async fn run(mut self, matches: &ArgMatches) -> Result<(), Failure> {
        if self.wait || self.output.stream {
            if matches.value_source("at_once") == Some(ValueSource::CommandLine) {
                return Err(Failure::Usage("--async cannot be used with --wait or --stream".into()));
            }
            self.at_once = false;
        }
        // An unset shell variable must not start a new task where an old one was meant.
        if self.task_id.as_deref() == Some("") {
            return Err(Failure::Usage("--task-id is empty".into()));
        }
        let (parts, files) = self.parts.read(matches)?;
        let mut message = Message::user(parts);
        if let Some(id) = &self.task_id {
            message = message.with_task_id(id);
        }
        if let Some(id) = &self.context_id {
            message = message.with_context_id(id);
        }
        if let Some(id) = &self.message_id {
            message = message.with_message_id(id);
        }
        let mut request = SendMessageRequest::new(message);
        request.metadata.clone_from(&self.metadata);
        self.agent.with_timeout(until_interrupted(self.send(request, files))).await
    }

    async fn send(&self, mut request: SendMessageRequest, files: Vec<LocalFile>) -> Result<(), Failure> {
        let client = self.agent.connect().await?;
        for file in files {
            file.fill(&client, request.message.get_or_insert_default()).await?;
        }
        let request = typed::prepare(&client, request, self.skill.as_deref(), self.by_person).await?;
        let response = if self.output.stream && client.card().is_some_and(AgentCard::can_stream) {
            self.agent.follow(client.stream(request).await?, &self.output).await?
        } else {
            let response =
                if self.at_once { client.submit(request).await? } else { self.wait(&client, request).await? };
            if self.output.stream {
                self.output.print(&StreamResponse::from(response.clone()))?;
            } else {
                self.output.print(&response)?;
            }
            response
        };
        if let Some(task) = response.task() {
            self.agent.advise(task);
        }
        Ok(())
    }

    /// Waits on a stream or by polling. A blocking call would give the task's id only at the end, so a timeout or
    /// Ctrl-C would lose it.
    async fn wait(&self, client: &Client, request: SendMessageRequest) -> Result<SendMessageResponse, Failure> {
        if let Some(id) = &self.task_id {
            self.agent.remember_task(id);
        }
        let client = self.poll_interval.map_or_else(|| client.clone(), |pause| AgentOptions::polling(client, pause));
        self.agent.finish(client.stream(request).await?.with_stored_copy()).await
    }
}
