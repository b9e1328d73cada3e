//! Passing this server's files on to another agent.

use triwire_client::Client;
use triwire_core::{Result, SendMessageRequest};
use triwire_server::{AgentError, Turn};

/// A request whose files the other agent can read. Those that do not fit in it are uploaded if the agent takes uploads,
/// and are otherwise signed links. The outer error is this server's, and the inner one the other agent's.
pub(crate) async fn exported(
    turn: &Turn,
    agent: &Client,
    mut request: SendMessageRequest,
) -> Result<Result<SendMessageRequest>, AgentError> {
    let message = request.message.take().unwrap_or_default();
    let urls = Vec::from_iter(message.parts.iter().map(|part| part.as_url().map(String::from)));
    let mut message = turn.export_files(message).await?;
    for (part, url) in message.parts.iter_mut().zip(urls) {
        let Some(reference) = url.filter(|url| part.as_url().is_some_and(|link| link != url)) else { continue };
        if let Err(error) = agent.ready().await {
            return Ok(Err(error));
        }
        if agent.uploads().is_none() {
            break;
        }
        let agent = if request.tenant.is_empty() { agent.clone() } else { agent.with_tenant(&request.tenant) };
        let file = turn.open_file(part).await?;
        match agent.upload_once(&reference, &part.filename, &part.media_type, file).await {
            Ok(uploaded) => part.content = uploaded.content,
            Err(error) => return Ok(Err(error)),
        }
    }
    Ok(Ok(request.with_message(message)))
}
