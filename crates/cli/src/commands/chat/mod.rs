//! A conversation, with a person at a terminal or with lines from a pipe.

mod filling;
mod input;
mod screen;

use std::io::IsTerminal;
use std::sync::Arc;

use clap::Args;
use filling::{Filling, Purpose};
use input::Input;
use screen::Screen;
use tokio::signal::ctrl_c;
use tokio::sync::Notify;
use triwire::schema::{AnsweredBy, Form, SkillType};
use triwire::{Client, Part, SendMessageResponse, TaskStream, Value};

use crate::agent::AgentOptions;
use crate::failure::Failure;

const HELP: &str = "/file PATH adds a file to the next message, /skill ID asks for a typed skill's input, /say TEXT \
    speaks in the midst of a form, /new begins a new conversation, /cancel cancels the waiting task, /exit leaves. Ctrl-C cancels a running task.";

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
        let interactive = std::io::stdin().is_terminal();
        if interactive && !std::io::stdout().is_terminal() {
            return Err(Failure::Usage("the output is not a terminal, so give chat its lines through a pipe".into()));
        }
        let client = self.agent.with_timeout(self.agent.connect()).await?;
        let mut session = Session {
            client,
            last: SendMessageResponse::new(),
            files: Vec::new(),
            screen: Screen::default(),
            interrupts: interrupts(),
            leaving: false,
            filling: None,
            author: if interactive { AnsweredBy::Person } else { AnsweredBy::Agent },
        };
        session.screen.introduce(&session.client, interactive.then_some(HELP));
        let mut input = Input::new(interactive, session.interrupts.clone())?;
        while !session.leaving {
            let result = match input.line(&session.prompt(interactive)?).await? {
                None => return Ok(()),
                Some(line) if matches!(line.trim(), "/exit" | "/quit") => return Ok(()),
                Some(line) => self.agent.with_timeout(session.handle_line(line.trim_start_matches('\u{feff}'))).await,
            };
            session.screen.end_line()?;
            if interactive {
                session.leaving = false;
            }
            match result {
                // At a terminal the person can try again. A script stops, since its later lines may depend on this one.
                Err(failure @ (Failure::Agent(..) | Failure::Usage(_))) if interactive => {
                    failure.report(false);
                }
                result => result?,
            }
        }
        Ok(())
    }
}

/// Listens for Ctrl-C through the whole chat. With a listener for each wait, one that came between two would be lost.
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

struct Session {
    client: Client,
    /// The last response, which decides the task or context that the next message continues.
    last: SendMessageResponse,
    /// The files to send with the next message.
    files: Vec<Part>,
    screen: Screen,
    interrupts: Arc<Notify>,
    /// Ctrl-C came while no task was known that it could cancel. That ends a script.
    leaving: bool,
    filling: Option<Filling>,
    /// Who answers forms. Lines from a pipe may be anybody's.
    author: AnsweredBy,
}

impl Session {
    fn prompt(&mut self, interactive: bool) -> std::io::Result<String> {
        let Some(filling) = &self.filling else {
            let is_asked = self.last.task().is_some_and(|task| task.state().is_paused());
            return Ok(if is_asked { "answer> " } else { "> " }.into());
        };
        match filling.field() {
            Some(field) if !interactive => self.screen.note(&field.to_string())?,
            Some(field) if !field.description.is_empty() => self.screen.note(&field.description)?,
            _ => {}
        }
        Ok(filling.prompt())
    }

    fn remember(&mut self, response: SendMessageResponse) {
        let form = response.task().and_then(Form::of_task);
        self.filling = form.map(|form| Filling::new(&form.schema().clone(), Purpose::Answer(form)));
        self.last = response;
    }

    async fn send(&mut self, mut parts: Vec<Part>) -> Result<(), Failure> {
        parts.append(&mut self.files);
        tokio::select! {
            events = self.client.stream(self.last.answer(parts)) => {
                let response = self.follow(events?).await?;
                self.remember(response);
            }
            () = self.interrupts.notified() => self.leaving = true,
        }
        Ok(())
    }

    fn begin_skill(&mut self, id: &str) -> Result<(), Failure> {
        if self.last.task().is_some_and(|task| task.state().is_paused()) {
            return Err(Failure::Usage("a task waits for your answer; /cancel or /new leaves it".into()));
        }
        let types = SkillType::find(self.client.card().unwrap_or(&Default::default()), id)?;
        self.filling = Some(Filling::new(types.input(), Purpose::Skill(id.into())));
        Ok(())
    }

    async fn send_filled(&mut self, value: Value) -> Result<(), Failure> {
        let parts = match self.filling.as_ref().map(|filling| &filling.purpose) {
            Some(Purpose::Answer(form)) if form.needs_person() && self.author != AnsweredBy::Person => {
                return Err(Failure::Usage("a person must answer this form, at a terminal".into()));
            }
            Some(Purpose::Answer(form)) => vec![form.answer(value, self.author)],
            Some(Purpose::Skill(id)) => self.client.skill_message(id, &value).await?.parts,
            None => return Ok(()),
        };
        self.send(parts).await
    }

    async fn handle_line(&mut self, line: &str) -> Result<(), Failure> {
        match line.trim().split_once(' ').unwrap_or((line.trim(), "")) {
            ("", _) if self.files.is_empty() && self.filling.is_none() => {}
            ("/skill", id) => self.begin_skill(id.trim())?,
            ("/say", text) if self.filling.is_some() => self.send(vec![Part::text(text)]).await?,
            ("/help", "") => notice!("{HELP}"),
            ("/new", "") => {
                self.remember(SendMessageResponse::new());
                self.files.clear();
            }
            ("/file", "" | "-") => return Err(Failure::Usage("/file needs a path or a URL".into())),
            ("/file", path) => {
                // A terminal puts quotes around a file that is dropped on it.
                self.files.push(crate::parts::file(path.trim().trim_matches(['\'', '"']))?);
                self.screen.note("it goes with the next message; an empty line sends it alone")?;
            }
            ("/cancel", "") => match self.last.task().filter(|task| !task.state().is_terminal()) {
                Some(task) => {
                    let canceled = self.client.cancel_task(&task.id).await?;
                    if let Some(status) = &canceled.status {
                        self.screen.show_status(status)?;
                    }
                    self.remember(SendMessageResponse::new().with_task(canceled));
                }
                None if self.filling.take().is_some() => {}
                None => notice!("No task is waiting."),
            },
            (first, _) => match &mut self.filling {
                Some(filling) => {
                    if let Some(value) = filling.take(line)? {
                        self.send_filled(value).await?;
                    }
                }
                None => self.send((!first.is_empty()).then(|| Part::text(line)).into_iter().collect()).await?,
            },
        }
        Ok(())
    }

    /// Ctrl-C cancels the task, whose stream then says so and ends. A second one stops waiting for that.
    async fn follow(&mut self, events: TaskStream) -> Result<SendMessageResponse, Failure> {
        let shown = self.last.task().filter(|task| task.state().is_paused()).map(|task| task.artifacts.clone());
        let mut events = events.changes().knowing(shown.unwrap_or_default());
        let mut canceled = None;
        loop {
            tokio::select! {
                event = events.next() => match event {
                    Some(event) => self.screen.show(&event?)?,
                    None => return Ok(events.finish().await?),
                },
                () = self.interrupts.notified() => match (canceled.take(), events.task()) {
                    (Some(task), _) => return Ok(SendMessageResponse::new().with_task(task)),
                    (None, Some(task)) => {
                        canceled = Some(tokio::select! {
                            answer = self.client.cancel_task(&task.id) => answer?,
                            () = self.interrupts.notified() => return Ok(SendMessageResponse::new().with_task(task.clone())),
                        });
                    }
                    (None, None) => {}
                },
            }
        }
    }
}
