//! A command's forms. No process runs until an answer fits.

use serde::Deserialize;
use triwire_core::{Message, Result, Value, new_id};
use triwire_schema::{Form, Schema};
use triwire_server::Turn;

/// The value of a line `form`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FormLine {
    question: String,
    schema: Value,
    #[serde(default)]
    person: bool,
}

impl FormLine {
    pub(super) fn into_question(self) -> Result<Message> {
        let form = Form::new(Schema::new(self.schema)).with_id(new_id());
        form.schema().check_usable()?;
        Ok(if self.person { form.for_person() } else { form }.ask(self.question))
    }
}

/// The answer, if the turn before this one ended with a form. If it does not fit, the error is the question again.
pub(super) fn answer(turn: &Turn) -> Result<Option<Value>, Box<Message>> {
    let [.., question, _] = &*turn.task().history else { return Ok(None) };
    let Some(form) = Form::of(question) else { return Ok(None) };
    form.read(turn.message()).map(Some).map_err(|misfit| Box::new(misfit.ask_again(question)))
}
