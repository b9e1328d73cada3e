//! Passing this server's files on to another agent.

use triwire_client::Client;
use triwire_core::part::Content;
use triwire_core::{Error, SendMessageRequest};
use triwire_server::{AgentError, Turn};

/// A request whose files the other agent can read. Those that do not fit in it are uploaded if the agent takes uploads,
/// and are otherwise signed links. `refused` makes this turn's error of that agent's.
pub(crate) async fn exported(
    turn: &Turn,
    agent: &Client,
    mut request: SendMessageRequest,
    refused: impl Fn(Error) -> AgentError,
) -> Result<SendMessageRequest, AgentError> {
    let message = request.message.take().unwrap_or_default();
    let urls = Vec::from_iter(message.parts.iter().map(|part| part.as_url().map(String::from)));
    let mut message = turn.export_files(message).await?;
    for (part, url) in message.parts.iter_mut().zip(urls) {
        let Some(reference) = url.filter(|url| part.as_url().is_some_and(|link| link != url)) else { continue };
        agent.ready().await.map_err(&refused)?;
        if agent.uploads().is_none() {
            break;
        }
        // The same key gives the same file there, so a message that is sent again is still a repeat.
        let agent = agent.with_parameter("idempotency-key", &reference)?;
        let agent = if request.tenant.is_empty() { agent } else { agent.with_tenant(&request.tenant) };
        let upload = agent.upload(&part.filename, &part.media_type, turn.open_file(part).await?).await;
        let upload = upload.map_err(&refused)?;
        // A signature would change with time, and the other agent needs none for its own caller's file.
        let link = upload.as_url().and_then(|link| link.split('?').next()).unwrap_or_default();
        part.content = Some(Content::Url(link.into()));
    }
    Ok(request.with_message(message))
}
