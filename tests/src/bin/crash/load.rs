//! Callers that keep the server busy, and remember what it told them.

use std::time::Duration;

use tokio::task::JoinSet;
use triwire::log::Position;
use triwire::{
    Binding, Client, ClientFactory, Message, Result, SendMessageConfiguration, SendMessageRequest, StreamResponse,
    Task, TaskPushNotificationConfig, TaskState,
};
use triwire_tests::{Gate, PATIENCE, eventually};

/// One task, as its caller saw it.
pub(crate) struct Told {
    pub(crate) task: Task,
    pub(crate) expected: (TaskState, String),
    pub(crate) events: Vec<(Option<Position>, StreamResponse)>,
    pub(crate) has_webhook: bool,
}

/// One for each binding, once the server at this port answers.
pub(crate) async fn clients(port: u16) -> Result<Vec<Client>> {
    let (factory, address) = (ClientFactory::new(), format!("127.0.0.1:{port}"));
    let card = eventually("the server listens", async || factory.card(&address).await.ok()).await;
    Binding::ALL.iter().map(|&binding| factory.clone().prefer([binding]).client(card.clone())).collect()
}

pub(crate) fn start(
    clients: &[Client],
    webhook: TaskPushNotificationConfig,
    random: &mut fastrand::Rng,
    stop: &Gate,
) -> JoinSet<Vec<Result<Told>>> {
    let mut callers = JoinSet::new();
    for (client, kind) in clients.iter().flat_map(|client| (0..6).map(move |kind| (client, kind))) {
        let (client, webhook, mut random, stop) = (client.clone(), webhook.clone(), random.fork(), stop.clone());
        callers.spawn(async move {
            let mut told = Vec::new();
            while !stop.is_cancelled() {
                told.push(match kind {
                    0 => echo(&client, random.u64(..).to_string()).await,
                    1 => converse(&client, random.u64(..).to_string()).await,
                    2 => cancel(&client).await,
                    3 => stream(&client, random.usize(1..40), 2, Some(webhook.clone())).await,
                    _ => stream(&client, random.usize(1..300), random.u8(..3), None).await,
                });
                tokio::time::sleep(Duration::from_millis(random.u64(..30))).await;
            }
            told
        });
    }
    callers
}

/// The client gives up at once on a server that is down before a call begins. These calls are safe to repeat.
pub(crate) async fn patiently<T, F: Future<Output = Result<T>>>(call: impl Fn() -> F) -> Result<T> {
    let began = tokio::time::Instant::now();
    loop {
        match call().await {
            Err(error) if error.kind().is_retryable() && began.elapsed() < PATIENCE => {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            result => return result,
        }
    }
}

async fn send(client: &Client, request: impl Into<SendMessageRequest>) -> Result<Task> {
    let request = request.into();
    Ok(patiently(|| client.send(request.clone())).await?.into_task().unwrap_or_default())
}

fn plain(task: Task, state: TaskState, text: String) -> Told {
    Told { task, expected: (state, text), events: Vec::new(), has_webhook: false }
}

async fn echo(client: &Client, text: String) -> Result<Told> {
    Ok(plain(send(client, &text).await?, TaskState::Completed, text))
}

async fn converse(client: &Client, answer: String) -> Result<Told> {
    let paused = send(client, "ask").await?;
    Ok(plain(send(client, paused.answer(&answer)).await?, TaskState::Completed, answer))
}

async fn cancel(client: &Client) -> Result<Told> {
    let at_once = SendMessageConfiguration::new().with_return_immediately(true);
    let running = send(client, SendMessageRequest::new("sleep 600000").with_configuration(at_once)).await?;
    Ok(plain(patiently(|| client.cancel_task(&running.id)).await?, TaskState::Canceled, String::new()))
}

async fn stream(
    client: &Client,
    chunks: usize,
    pause: u8,
    webhook: Option<TaskPushNotificationConfig>,
) -> Result<Told> {
    let mut request = SendMessageRequest::new(Message::user(format!("stream {chunks} {pause}")));
    request.configuration.get_or_insert_default().task_push_notification_config = webhook.clone();
    let (mut stream, mut events) = (patiently(|| client.stream(request.clone())).await?, Vec::new());
    while let Some(event) = stream.next().await {
        events.push((stream.position(), event?));
    }
    let expected = (TaskState::Completed, (0..chunks).map(|index| format!("{index:016}")).collect());
    Ok(Told { task: stream.task().cloned().unwrap_or_default(), expected, events, has_webhook: webhook.is_some() })
}
