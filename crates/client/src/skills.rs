//! Calling a typed skill.

use std::borrow::Cow;

use serde::Serialize;
use serde::de::DeserializeOwned;
use triwire_core::{Error, ErrorKind, Message, Part, Result, Service, is_protocol_version};
use triwire_schema::SkillType;

use crate::Client;

impl Client {
    /// Sends a value to the skill with this id, waits for its task, and gives the result as a type of your own.
    ///
    /// ```no_run
    /// # async fn add(agent: triwire_client::Client) -> triwire_core::Result<()> {
    /// #[derive(serde::Deserialize)]
    /// struct Added {
    ///     sum: i64,
    /// }
    ///
    /// let Added { sum } = agent.call_skill("add", &serde_json::json!({ "a": 1, "b": 2 })).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`skill_message`](Self::skill_message) and [`send`](Self::send). [`ErrorKind::TaskNotCompleted`] if the task
    /// fails or asks a question, so send the message yourself to a skill that asks.
    pub async fn call_skill<T: DeserializeOwned>(&self, id: &str, input: &(impl Serialize + ?Sized)) -> Result<T> {
        let response = self.send(self.skill_message(id, input).await?).await?.completed()?;
        let unfit =
            |cause| Error::caused_by(ErrorKind::InvalidAgentResponse, "the result does not fit its type", &cause);
        SkillType::read_result(&response).map_err(unfit)
    }

    /// The message that calls the skill with this id, to send, submit or stream.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidParams`] if the card has no such skill with types, or the input does not fit its schema.
    pub async fn skill_message(&self, id: &str, input: &(impl Serialize + ?Sized)) -> Result<Message> {
        self.ready().await?;
        let card = self.card().map(Cow::Borrowed).or_else(|| self.local_card(self.tenant().unwrap_or_default()));
        let card = card.ok_or_else(|| Error::setup("a client with no card knows no skills"))?;
        let input = serde_json::to_value(input).map_err(|cause| Error::invalid("input", cause))?;
        let part = SkillType::find(&card, id)?.input_part(input)?;
        // Protocol 0.3 has no media types on data, so there the skill is named in words.
        let is_old = self.interface().is_some_and(|used| !is_protocol_version(&used.protocol_version));
        Ok(Message::user(is_old.then(|| Part::text(id)).into_iter().chain([part]).collect::<Vec<_>>()))
    }
}
