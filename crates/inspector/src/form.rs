//! The fields of skills and forms, so that the page need not know how the drafts write them.

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use triwire_core::{AgentCard, Message, Part};
use triwire_schema::{AnsweredBy, Field, Form, SkillType};

use crate::lines::{Line, Lines};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TypedSkill {
    id: String,
    media_type: String,
    fields: Vec<Field>,
}

pub(crate) fn typed_skills(card: &AgentCard) -> Vec<TypedSkill> {
    let typed = |types: SkillType| TypedSkill {
        id: types.id().into(),
        media_type: types.input_media_type().into(),
        fields: types.input().fields(),
    };
    SkillType::all_in(card).into_iter().map(typed).collect()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FormParams {
    question: Message,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Blank {
    fields: Vec<Field>,
    asked_by: Option<String>,
    /// The part that answers, but for its data.
    answer: Part,
}

/// One line if the question has a form. Nothing is checked here, since any visitor can send a schema.
pub(crate) fn blank(FormParams { question }: FormParams) -> Lines {
    let blank = Form::of(&question).map(|form| Blank {
        fields: form.schema().fields(),
        asked_by: form.asked_by().map(str::to_owned),
        answer: form.answer(Value::Null, AnsweredBy::Person),
    });
    stream::iter(blank.map(|blank| Ok(Line::Form(Box::new(blank))))).boxed()
}
