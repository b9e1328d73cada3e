//! The demo agent.

use std::sync::LazyLock;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use triwire_core::{AgentCard, AgentSkill, Caller, Message, Part, Task, Value, json};
use triwire_server::{Agent, AgentError, FileStream, Incoming, Outcome, Skill, Skills, Turn};

/// An agent to try clients on. The first text part of a new task picks what it does:
///
/// | Text | Behaviour |
/// |---|---|
/// | `stream N [MS]` | N chunks of one artifact, MS milliseconds apart; chunk `i`, from 0, is `i` in 16 digits |
/// | `sleep MS` | waits, then gives one artifact |
/// | `ask` | asks a question, and echoes the answer |
/// | `reply TEXT` | answers with a message, and makes no task |
/// | `fail`, `panic`, `reject`, `auth` | fails, fails, is rejected, needs authorization |
/// | `steps N [MS]` | N steps that each take MS and give their number, with one progress message each; gives their sum |
/// | `approve MS` | waits up to MS for the signal `approval`, and gives its value as data; is rejected at the deadline |
/// | `listen` | stays working, and adds the text of each further message to one artifact, until one says `done` |
/// | `form` | asks for a `name` and at least 1 of `nights` until it gets them, and gives them back as data |
/// | the skill `add` | takes the integers `a` and `b`, and gives their `sum` |
/// | `file N` | one file of N bytes, in which byte `i` is `i mod 251` |
/// | `whoami` | gives the caller's name |
/// | anything else | echoes the message's parts |
///
/// It is resumable: after a crash, a stream goes on from its last stored chunk.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::exhaustive_structs, reason = "it has no settings")]
pub struct Demo;

impl Demo {
    /// Its card.
    pub fn card() -> AgentCard {
        let skill = |id: &str, description: &str, example: &str| {
            AgentSkill::new(id, id, description, ["demo"]).with_examples([example])
        };
        let mut card =
            AgentCard::new("Triwire demo", "Echoes, streams, sleeps, asks or fails, as the first words tell it.")
                .with_version(env!("CARGO_PKG_VERSION"))
                .with_skills([
                    skill("echo", "Returns the message's parts as an artifact.", "hello"),
                    skill("stream", "Streams N chunks, MS milliseconds apart.", "stream 5 200"),
                    skill("sleep", "Works for MS milliseconds, and can be canceled.", "sleep 5000"),
                    skill("ask", "Asks a question, and echoes the answer.", "ask"),
                    skill("reply", "Answers with a message, and makes no task.", "reply hello"),
                    skill("steps", "Takes N durable steps of MS milliseconds, and gives their sum.", "steps 5 200"),
                    skill("approve", "Waits MS milliseconds for the signal `approval`.", "approve 60000"),
                    skill("listen", "Collects further messages, until one says `done`.", "listen"),
                    skill("form", "Asks for a name and a number of nights, with a form.", "form"),
                    skill("file", "Gives one file of N bytes.", "file 5000000"),
                    skill("whoami", "Says who is calling.", "whoami"),
                    skill("outcomes", "Ends otherwise: fail, panic, reject or auth.", "fail"),
                ]);
        // Not in `Agent::describe`, so that a card of the program's own stays as it was given.
        SKILLS.describe(&mut card);
        card
    }
}

/// Its typed skill, before its commands.
static SKILLS: LazyLock<Skills<Commands>> = LazyLock::new(|| {
    let add = Skill::new("add", "Adds two integers.", add).example(json!({ "a": 1, "b": 2 }));
    Skills::new().skill(add).otherwise(Commands)
});

impl Agent for Demo {
    async fn reply(&self, incoming: &Incoming) -> Result<Option<Message>, AgentError> {
        if may_add(incoming.message()) {
            Box::pin(SKILLS.reply(incoming)).await
        } else {
            Commands.reply(incoming).await
        }
    }

    fn is_resumable(&self) -> bool {
        true
    }

    fn takes_messages(&self, task: &Task) -> bool {
        task.history.first().is_some_and(|first| command(first) == "listen")
    }

    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        if may_add(turn.message()) { Box::pin(SKILLS.run(turn)).await } else { Commands.run(turn).await }
    }
}

/// Plain words skip the routing, since the benchmark's peers have none.
fn may_add(message: &Message) -> bool {
    message.parts.iter().any(|part| part.as_data().is_some() || part.media_type.ends_with("+json"))
        || command(message).ends_with('}')
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Numbers {
    a: i64,
    b: i64,
}

#[derive(JsonSchema, Serialize)]
struct Sum {
    sum: i64,
}

async fn add(_: Turn, Numbers { a, b }: Numbers) -> Result<Sum, AgentError> {
    Ok(Sum { sum: a.checked_add(b).ok_or_else(|| Skill::rejection("The sum is too large."))? })
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct Stay {
    /// Who is coming.
    name: String,
    /// How long they stay.
    #[schemars(range(min = 1))]
    nights: u64,
}

struct Commands;

impl Agent for Commands {
    async fn reply(&self, incoming: &Incoming) -> Result<Option<Message>, AgentError> {
        Ok(command(incoming.message()).strip_prefix("reply ").map(Message::agent))
    }

    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        let mut words = if turn.is_first() { command(turn.message()) } else { "" }.split(' ');
        let name = words.next().unwrap_or_default();
        let numbers: Option<Vec<u64>> = words.take(3).map(|word| word.parse().ok()).collect();
        Ok(match (name, numbers.as_deref()) {
            ("stream", Some(&[count])) => stream(&turn, count, Duration::ZERO).await?,
            ("stream", Some(&[count, millis])) => stream(&turn, count, Duration::from_millis(millis)).await?,
            ("sleep", Some(&[millis])) => {
                turn.cancellation().run_until_cancelled(sleep(Duration::from_millis(millis))).await;
                format!("Slept {millis} ms.").into()
            }
            ("steps", Some(&[count])) => Box::pin(steps(&turn, count, Duration::ZERO)).await?,
            ("steps", Some(&[count, millis])) => Box::pin(steps(&turn, count, Duration::from_millis(millis))).await?,
            ("approve", Some(&[millis])) => Box::pin(approve(&turn, Duration::from_millis(millis))).await?,
            ("listen", Some([])) => Box::pin(listen(&turn)).await?,
            ("form", Some([])) => {
                json!(Box::pin(turn.ask::<Stay>("stay", "Who stays, and for how long?")).await?).into()
            }
            ("file", Some(&[size])) => Box::pin(file(&turn, size)).await?,
            ("ask", Some([])) => Outcome::input_required("What should I echo?"),
            ("fail", Some([])) => return Err(AgentError::public("Failed, as asked.")),
            ("panic", Some([])) => panic!("the demo agent was asked to panic"),
            ("reject", Some([])) => Outcome::rejected("Rejected, as asked."),
            ("auth", Some([])) => Outcome::auth_required("Send any message to this task to go on."),
            ("whoami", Some([])) => turn.caller().map_or("anonymous", Caller::name).into(),
            _ => turn.message().parts.clone().into(),
        })
    }
}

fn command(message: &Message) -> &str {
    message.parts.iter().find_map(Part::as_text).unwrap_or_default().trim()
}

async fn stream(turn: &Turn, count: u64, pause: Duration) -> Result<Outcome, AgentError> {
    // Each chunk is 16 digits, so a resumed run can count those that are stored.
    let stored = turn.task().artifacts.first().map_or(0, |artifact| artifact.text().len() as u64 / 16);
    let Some(last) = count.checked_sub(1).filter(|&last| stored <= last) else { return Ok(Outcome::completed()) };
    let mut chunks = turn.more_chunks("stream");
    for index in stored..last {
        chunks.send(format!("{index:016}")).await?;
        if !pause.is_zero() {
            sleep(pause).await;
        }
    }
    chunks.finish(format!("{last:016}")).await?;
    Ok(Outcome::completed())
}

async fn steps(turn: &Turn, count: u64, time: Duration) -> Result<Outcome, AgentError> {
    let mut sum = 0;
    for number in 0..count {
        turn.progress(format!("Step {number}")).await?;
        let work = async |_| {
            if !time.is_zero() {
                sleep(time).await;
            }
            Ok(number)
        };
        sum += turn.step(format!("step {number}"), work).await?;
    }
    Ok(sum.to_string().into())
}

async fn approve(turn: &Turn, time: Duration) -> Result<Outcome, AgentError> {
    match turn.wait_for::<Value>("approval", time).await {
        Err(error) if error.is_timeout() => Ok(Outcome::rejected("Nobody approved it in time.")),
        approval => Ok(approval?.into()),
    }
}

async fn listen(turn: &Turn) -> Result<Outcome, AgentError> {
    let mut heard = turn.chunks("heard");
    loop {
        match turn.next_message().await?.text() {
            text if text.trim() == "done" => return heard.finish("").await.map(Outcome::from),
            text => heard.send(text).await?,
        }
    }
}

async fn file(turn: &Turn, size: u64) -> Result<Outcome, AgentError> {
    // Whole periods of the pattern, so that each chunk begins as the first does.
    let pattern = (0..251).collect::<Vec<u8>>().repeat(1024);
    let chunks = (0..size).step_by(pattern.len()).map(move |offset| {
        let length = (size - offset).min(pattern.len() as u64);
        Ok::<_, std::convert::Infallible>(pattern[..length as usize].to_vec())
    });
    let content = FileStream::new(futures_util::stream::iter(chunks)).with_size(size);
    let part = turn.write_file("file.bin", "application/octet-stream", content).await?;
    Ok(triwire_core::Artifact::named("file", part).into())
}
