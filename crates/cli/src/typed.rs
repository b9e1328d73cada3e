//! A message for a typed skill, or for a form.

use triwire::schema::{AnsweredBy, Form, SkillType};
use triwire::{Client, GetTaskRequest, Message, Part, SendMessageRequest, Value};

use crate::failure::Failure;

/// Makes the message's input a call of this skill, or its data the answer to the form that its task waits for.
pub(crate) async fn prepare(
    client: &Client,
    mut request: SendMessageRequest,
    skill: Option<&str>,
    is_by_person: bool,
) -> Result<SendMessageRequest, Failure> {
    let message = request.message.get_or_insert_default();
    let data = message.parts.iter().position(|part| part.as_data().is_some());
    if let Some(id) = skill {
        let input = data.or_else(|| message.parts.iter().position(|part| part.as_text().is_some()));
        let input = input.map(|index| message.parts.remove(index));
        let input = input.map_or_else(|| Value::Object(Default::default()), |part| value_of(&part, client, id));
        message.parts.splice(..0, client.skill_message(id, &input).await?.parts);
    } else if is_by_person {
        let form = pending_form(client, message).await?.filter(|_| data.is_some());
        let form =
            form.ok_or_else(|| Failure::Usage("--by-person needs --data, and a task that waits with a form".into()))?;
        form.mark_answer(message, AnsweredBy::Person);
    } else if data.is_some() && asks_with_forms(client) && !message.task_id.is_empty() {
        // If the task cannot be got, the send itself will say why.
        if let Ok(Some(form)) = pending_form(client, message).await {
            if form.needs_person() {
                return Err(Failure::Usage("a person must answer this form; if you are one, add --by-person".into()));
            }
            form.mark_answer(message, AnsweredBy::Agent);
        }
    }
    Ok(request)
}

fn value_of(part: &Part, client: &Client, skill: &str) -> Value {
    let Some(text) = part.as_text() else { return part.as_data().cloned().unwrap_or_default() };
    // A skill that is unknown is refused next.
    let types = client.card().and_then(|card| SkillType::find(card, skill).ok());
    types.and_then(|types| types.input().value_in(text)).unwrap_or_else(|| text.into())
}

fn asks_with_forms(client: &Client) -> bool {
    client.card().is_some_and(|card| card.extension(&Form::extension().uri).is_some())
}

async fn pending_form(client: &Client, answer: &Message) -> triwire::Result<Option<Form>> {
    Ok(Form::of_task(&client.get_task(GetTaskRequest::new(&answer.task_id).with_history_length(0)).await?))
}
