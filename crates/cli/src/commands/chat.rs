use std::io::{IsTerminal, Write};
use std::sync::Arc;

use clap::Args;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::signal::ctrl_c;
use tokio::sync::Notify;
use triwire::stream_response::Payload;
use triwire::{AgentCard, Client, Part, SendMessageResponse, StreamResponse, TaskState, TaskStream};

use crate::agent::AgentOptions;
use crate::failure::Failure;
use crate::output::{Text, escape};

const HELP: &str = "/new begins a new conversation, /cancel cancels the waiting task, /exit leaves.";

#[derive(Args)]
pub(crate) struct Chat {
    /// The agent, as for -a
    url: Option<String>,

    #[command(flatten)]
    agent: AgentOptions,
}

impl Chat {
    pub(crate) async fn run(mut self) -> Result<(), Failure> {
        self.agent.agent_card = self.url.unwrap_or(self.agent.agent_card);
        let client = self.agent.in_time(self.agent.connect()).await?;
        let interactive = std::io::stdin().is_terminal();
        if let Some((card, interface)) = client.card().zip(client.interface()) {
            eprintln!(
                "{}",
                escape::line(&format!("{} ({}): {}", card.name, interface.protocol_binding, card.description))
            );
        }
        if interactive {
            eprintln!("{HELP}");
        }
        let mut talk = Talk {
            client,
            last: SendMessageResponse::new(),
            line_open: false,
            interrupts: interrupts(),
            leaving: false,
        };
        let mut lines = BufReader::new(tokio::io::stdin()).lines();
        while !talk.leaving {
            if interactive {
                eprint!("> ");
            }
            let line = tokio::select! {
                line = lines.next_line() => line?,
                () = talk.interrupts.notified() => None,
            };
            let result = match line.as_deref().map(|line| line.trim_start_matches('\u{feff}')) {
                None => return Ok(()),
                Some(line) if matches!(line.trim(), "/exit" | "/quit") => return Ok(()),
                Some(line) => self.agent.in_time(talk.take(line)).await,
            };
            talk.end_line()?;
            match result {
                // A person can try again; a script must not go on as if it had been heard.
                Err(failure @ Failure::Agent(_)) if interactive => drop(failure.report(false)),
                result => result?,
            }
        }
        Ok(())
    }
}

/// One listener for the whole chat, since a Ctrl-C that comes between two is lost.
fn interrupts() -> Arc<Notify> {
    let interrupts = Arc::new(Notify::new());
    let heard = interrupts.clone();
    tokio::spawn(async move {
        while ctrl_c().await.is_ok() {
            heard.notify_one();
        }
    });
    interrupts
}

struct Talk {
    client: Client,
    /// It decides what the next message continues.
    last: SendMessageResponse,
    line_open: bool,
    interrupts: Arc<Notify>,
    /// Ctrl-C came while no task was known that it could cancel.
    leaving: bool,
}

impl Talk {
    async fn take(&mut self, line: &str) -> Result<(), Failure> {
        match line.trim() {
            "" => {}
            "/help" => eprintln!("{HELP}"),
            "/new" => self.last = SendMessageResponse::new(),
            "/cancel" => match self.last.task().filter(|task| !task.state().is_terminal()) {
                Some(task) => {
                    self.last = SendMessageResponse::new().with_task(self.client.cancel_task(&task.id).await?);
                    self.show(&self.last.clone().into())?;
                }
                None => eprintln!("No task is waiting."),
            },
            _ if self.client.card().is_some_and(AgentCard::can_stream) => tokio::select! {
                events = self.client.stream(self.last.answer(line)) => self.last = self.follow(events?).await?,
                () = self.interrupts.notified() => self.leaving = true,
            },
            _ => tokio::select! {
                response = self.client.send(self.last.answer(line)) => {
                    self.last = response?;
                    self.show(&self.last.clone().into())?;
                }
                () = self.interrupts.notified() => self.leaving = true,
            },
        }
        Ok(())
    }

    /// Ctrl-C cancels the task, whose stream then says so and ends.
    async fn follow(&mut self, mut events: TaskStream) -> Result<SendMessageResponse, Failure> {
        loop {
            tokio::select! {
                event = events.next() => match event {
                    Some(event) => self.show(&event?)?,
                    None => return Ok(events.finish().await?),
                },
                () = self.interrupts.notified() => {
                    if let Some(task) = events.task() {
                        self.client.cancel_task(&task.id).await?;
                    }
                }
            }
        }
    }

    fn show(&mut self, event: &StreamResponse) -> std::io::Result<()> {
        match &event.payload {
            Some(Payload::Message(message)) => self.print(&message.parts, false)?,
            Some(Payload::ArtifactUpdate(update)) => {
                update.artifact.iter().try_for_each(|artifact| self.print(&artifact.parts, update.append))?;
            }
            Some(Payload::Task(task)) => {
                // The snapshot that opens a further turn repeats what was shown in the turns before.
                let shown = self.last.task().filter(|last| last.id == task.id && !task.state().is_settled());
                let mut news = task.artifacts.iter().skip(shown.map_or(0, |last| last.artifacts.len()));
                news.try_for_each(|artifact| self.print(&artifact.parts, false))?;
            }
            _ => {}
        }
        let Some(status) = event.status() else { return Ok(()) };
        match (&status.message, status.state().is_settled()) {
            (Some(said), true) => self.print(&said.parts, false)?,
            (Some(progress), false) => self.note(&progress.text())?,
            (None, _) => {}
        }
        if status.state().is_settled() && status.state() != TaskState::Completed {
            self.note(&status.state().to_string())?;
        }
        Ok(())
    }

    fn print(&mut self, parts: &[Part], continues: bool) -> std::io::Result<()> {
        for (index, part) in parts.iter().enumerate() {
            if index > 0 || !continues || part.as_text().is_none() {
                self.end_line()?;
            }
            match part.as_text() {
                Some("") => {}
                Some(text) => {
                    std::io::stdout().write_all(escape::block(text).as_bytes())?;
                    self.line_open = !text.ends_with('\n');
                }
                None => {
                    let mut out = Text::new();
                    out.part("Text", part).and_then(|()| out.close_block())?;
                }
            }
        }
        std::io::stdout().flush()
    }

    fn note(&mut self, text: &str) -> std::io::Result<()> {
        self.end_line()?;
        eprintln!("[{}]", escape::line(text));
        Ok(())
    }

    fn end_line(&mut self) -> std::io::Result<()> {
        if std::mem::take(&mut self.line_open) { writeln!(std::io::stdout()) } else { Ok(()) }
    }
}
