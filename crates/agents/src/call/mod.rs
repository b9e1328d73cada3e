//! A step on another agent.

mod remote;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use remote::{Begun, Remote, Seen};
use serde::Serialize;
use serde::de::DeserializeOwned;
use triwire_client::{Client, FileStream};
use triwire_core::{BoxFuture, Message, Part, SendMessageRequest, SendMessageResponse, Value};
use triwire_schema::{AnsweredBy, Form, Relay, SkillType};
use triwire_server::{AgentError, Step, Turn};

use crate::delegate::for_caller_of;

/// The pauses between looks at a remote task that has gone quiet.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONG_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
/// An agent that keeps asking may not like its answers, so further questions go to our caller.
const MOST_OWN_ANSWERS: u32 = 10;

/// Gives a [`Turn`] its calls of other agents.
pub trait Calls: sealed::Sealed {
    /// Has another agent do something, as a [step](Turn::step), and gives its result as a `T`: its last data, or else its text.
    /// The input goes as text if it is a string, and otherwise as data.
    ///
    /// - The other agent gets the message once, if it recognises repeats, and is tried again while it is down.
    /// - Its task is followed by a stream while that is lively, and then by timers that hold no run.
    /// - Its questions go to our caller. Nothing else does, unless the call is [relayed](RemoteCall::relay).
    /// - If our task ends first, for any reason, its task is canceled.
    ///
    /// ```no_run
    /// use triwire_agents::Calls;
    /// use triwire_client::Client;
    /// use triwire_server::{AgentError, Turn};
    ///
    /// async fn quote(turn: Turn, pricing: Client) -> Result<String, AgentError> {
    ///     let price: f64 = turn.call("price", &pricing, &turn.text()).await?;
    ///     Ok(format!("That will be {:.2}.", price * 1.2))
    /// }
    /// ```
    ///
    /// # Errors
    /// If its task does not complete, its result is not a `T`, or it cannot be reached in 10 attempts. Our caller sees
    /// none of these texts.
    fn call<T: DeserializeOwned>(
        &self,
        name: &str,
        agent: &Client,
        input: &(impl Serialize + ?Sized),
    ) -> RemoteCall<'_, T>;

    /// [`Calls::call`] for any message. It gives the other agent's reply, or its task in whatever state that ended,
    /// without the history.
    fn send(
        &self,
        name: &str,
        agent: &Client,
        message: impl Into<SendMessageRequest>,
    ) -> RemoteCall<'_, SendMessageResponse>;

    /// The content of a file that the other agent has given, as [`Client::download`] reads it for this task's caller.
    /// It is no step, so use it in one.
    ///
    /// # Errors
    /// If the part links to anywhere but that agent, or the agent refuses it or is down.
    fn download(&self, agent: &Client, part: &Part) -> impl Future<Output = Result<FileStream, AgentError>> + Send;
}

mod sealed {
    #[expect(unnameable_types, reason = "only a turn makes calls")]
    pub trait Sealed {}

    impl Sealed for triwire_server::Turn {}
}

impl Calls for Turn {
    fn call<T: DeserializeOwned>(
        &self,
        name: &str,
        agent: &Client,
        input: &(impl Serialize + ?Sized),
    ) -> RemoteCall<'_, T> {
        let request = serde_json::to_value(input).map_err(AgentError::from).map(|input| match input {
            Value::String(text) => text.into(),
            data => data.into(),
        });
        RemoteCall { plan: Plan::new(self, name, agent), request, read: result_of }
    }

    fn send(
        &self,
        name: &str,
        agent: &Client,
        message: impl Into<SendMessageRequest>,
    ) -> RemoteCall<'_, SendMessageResponse> {
        RemoteCall { plan: Plan::new(self, name, agent), request: Ok(message.into()), read: Ok }
    }

    async fn download(&self, agent: &Client, part: &Part) -> Result<FileStream, AgentError> {
        for_caller_of(self, agent).download(part).await.map_err(remote::for_step)
    }
}

/// A call that has yet to be awaited, from [`Calls::call`].
#[must_use = "a call is made only when it is awaited"]
pub struct RemoteCall<'a, T> {
    plan: Plan<'a>,
    request: Result<SendMessageRequest, AgentError>,
    read: fn(SendMessageResponse) -> Result<T, String>,
}

type Answerer<'a> = Box<dyn Fn(&Message) -> Option<Message> + Send + Sync + 'a>;

struct Plan<'a> {
    turn: &'a Turn,
    name: String,
    agent: Client,
    skill: Option<String>,
    relays: bool,
    answerer: Option<Answerer<'a>>,
    attempts: Option<u32>,
    parks: bool,
}

impl<'a, T> RemoteCall<'a, T> {
    /// Sends the input to the other agent's typed skill with this id. Input that does not fit it ends the call.
    pub fn skill(mut self, id: impl Into<String>) -> Self {
        self.plan.skill = Some(id.into());
        self
    }

    /// Sends this file beside the input. A part of text or data ends the call, since it would be taken for input.
    pub fn attach(mut self, file: Part) -> Self {
        if file.as_raw().is_none() && file.as_url().is_none() {
            self.request = Err(AgentError::from("only a file can be attached to a call").into_final());
        } else if let Ok(request) = &mut self.request {
            request.message.get_or_insert_default().parts.push(file);
        }
        self
    }

    /// Shows our caller the other agent's progress and artifacts. The ids of those begin with the call's name and `/`.
    pub fn relay(mut self) -> Self {
        self.plan.relays = true;
        self
    }

    /// Answers the other agent's questions by this function. Those for which it gives `None` go to our caller, and so
    /// do all after the tenth, and forms that need a person.
    pub fn answer_with<M: Into<Message>>(mut self, answer: impl Fn(&Message) -> Option<M> + Send + Sync + 'a) -> Self {
        self.plan.answerer = Some(Box::new(move |question| answer(question).map(Into::into)));
        self
    }

    /// How often each of its steps is tried; see [`Step::attempts`].
    pub fn attempts(mut self, attempts: u32) -> Self {
        self.plan.attempts = Some(attempts);
        self
    }

    /// Then the task waits for an operator, instead of failing; see [`Step::or_park`].
    pub fn or_park(mut self) -> Self {
        self.plan.parks = true;
        self
    }
}

impl<'a, T: 'a> IntoFuture for RemoteCall<'a, T> {
    type Output = Result<T, AgentError>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { plan, request, read } = self;
        Box::pin(async move {
            let response = plan.carry_out(request?).await?;
            read(response).map_err(|why| AgentError::from(format!("the call {:?} {why}", plan.name)).into_final())
        })
    }
}

impl<T> fmt::Debug for RemoteCall<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("RemoteCall").field("name", &self.plan.name).finish_non_exhaustive()
    }
}

impl<'a> Plan<'a> {
    fn new(turn: &'a Turn, name: &str, agent: &Client) -> Self {
        Self {
            turn,
            name: name.into(),
            agent: agent.clone(),
            skill: None,
            relays: false,
            answerer: None,
            attempts: None,
            parks: false,
        }
    }

    async fn carry_out(&self, request: SendMessageRequest) -> Result<SendMessageResponse, AgentError> {
        let Self { turn, name, .. } = self;
        let steps = turn.group(name)?;
        let mut remote = Remote::new(turn, name, &self.agent, request, self.relays, steps.is_reopened());
        remote.skill.clone_from(&self.skill);
        let remote = Arc::new(remote);
        let for_the_end = remote.clone();
        let cancel =
            turn.defer(&format!("{name}/cancel-remote-task"), move |turn| for_the_end.clone().cancel(turn)).await?;
        let response = match self.patient(turn.step(&remote.first_step, |key| remote.begin(turn, key))).await? {
            Begun::Reply(reply) => SendMessageResponse::new().with_message(*reply),
            Begun::Task { id, context_id, .. } => self.follow(&remote, &id, &context_id).await?,
        };
        cancel.dismiss();
        steps.finish();
        Ok(response)
    }

    async fn follow(&self, remote: &Remote, id: &str, context_id: &str) -> Result<SendMessageResponse, AgentError> {
        let Self { turn, name, .. } = self;
        let mut last = None;
        let mut pause = FIRST_PAUSE;
        let mut own_answers = 0;
        let mut refusal: Option<String> = None;
        let mut look = 0_u64;
        loop {
            look += 1;
            let step = turn.step(format!("{name}/follow/{look}"), |_| remote.follow(turn, id, last.as_ref()));
            match self.patient(step).await? {
                Seen::Ended(task) => return Ok(SendMessageResponse::new().with_task(*task)),
                Seen::Asked { mut question, needs_auth } => {
                    let form = Form::of(&question);
                    let may_answer = own_answers < MOST_OWN_ANSWERS
                        && refusal.is_none()
                        && !form.as_ref().is_some_and(Form::needs_person);
                    let answer =
                        match self.answerer.as_ref().filter(|_| may_answer).and_then(|answer| answer(&question)) {
                            Some(mut answer) => {
                                own_answers += 1;
                                if let Some(form) = &form {
                                    form.mark_answer(&mut answer, AnsweredBy::Agent);
                                }
                                answer
                            }
                            None => {
                                question
                                    .parts
                                    .splice(..0, refusal.map(|why| Part::text(format!("That does not fit: {why}"))));
                                self.ask_caller(look, *question, needs_auth).await?
                            }
                        };
                    let answer = crate::delegate::content(&answer).with_task_id(id).with_context_id(context_id);
                    refusal = self
                        .patient(turn.step(format!("{name}/answer/{look}"), |key| remote.answer(turn, key, &answer)))
                        .await?;
                }
                Seen::Quiet(now) => {
                    pause = if last.as_ref() == Some(&now) { longer(pause) } else { FIRST_PAUSE };
                    last = Some(now);
                    turn.sleep(&format!("{name}/pause/{look}"), pause).await?;
                }
            }
        }
    }

    async fn ask_caller(&self, look: u64, mut question: Message, needs_auth: bool) -> Result<Message, AgentError> {
        let Self { turn, name, .. } = self;
        let prefix = format!("{}/", turn.idempotency_key(name));
        let relay = Relay::new(&prefix);
        relay.up(&mut question, None);
        let asking = format!("{name}/question/{look}");
        let mut answer = if needs_auth {
            turn.ask_for_auth(&asking, question).await?
        } else {
            turn.ask_message(&asking, question).await?
        };
        relay.down(&mut answer);
        Ok(answer)
    }

    fn patient<'s, F>(&self, step: Step<'s, F>) -> Step<'s, F> {
        let step = if self.parks { step.or_park() } else { step };
        match self.attempts {
            Some(attempts) => step.attempts(attempts),
            None => step,
        }
    }
}

/// Each look is stored and replayed, so long pauses grow on, and stay near a fiftieth of the time so far.
fn longer(pause: Duration) -> Duration {
    if pause < LONG_PAUSE { pause * 3 / 2 } else { (pause * 51 / 50).min(LONGEST_PAUSE) }
}

fn result_of<T: DeserializeOwned>(response: SendMessageResponse) -> Result<T, String> {
    let response = response.completed().map_err(|error| format!("failed: {}", error.message()))?;
    SkillType::read_result(&response)
        .map_err(|error| format!("has a result that does not fit its type: {}", error.message()))
}
