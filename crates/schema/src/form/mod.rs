//! A question that wants data.

mod relay;
mod wire;

pub use relay::Relay;
use serde::de::DeserializeOwned;
use serde_json::Value;
use triwire_core::{AgentExtension, Message, Part, Task, TaskState};
use wire::{PERSON, Role, Tag};

use crate::{FieldKind, Schema, Violation};

/// Begins the text that a repeated question gets before it.
const MISFIT: &str = "That does not fit: ";

/// A question whose answer must fit a schema. The task pauses, and is asked again until one does.
///
/// An agent puts it [in a question](Self::ask) and [reads the answer](Self::read). A client finds it
/// [in the task](Self::of_task) and [answers](Self::answer):
///
/// ```
/// use serde_json::json;
/// use triwire_core::Message;
/// use triwire_schema::{AnsweredBy, Form, Schema};
///
/// let form = Form::new(Schema::of::<u32>()).with_id("nights");
/// let question = form.ask("For how many nights?");
///
/// let answer = Form::of(&question).unwrap().answer(json!(2), AnsweredBy::Person);
/// assert_eq!(form.read::<u32>(&Message::user(answer)), Ok(2));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Form {
    schema: Schema,
    tag: Tag,
}

/// Who gave an answer. The agent cannot verify it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AnsweredBy {
    /// A person gave or confirmed it, in response to this very question.
    Person,
    /// A rule that a person set up beforehand.
    Policy,
    /// A program or a model.
    Agent,
}

/// Why a message is not the answer to a form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit {
    reason: String,
    violations: Vec<Violation>,
}

impl Form {
    /// A form for data of this schema.
    pub fn new(schema: Schema) -> Self {
        Self { schema, tag: Tag::new(Role::InputSchema) }
    }

    /// Gives it an id that no other question of its task has, so that a late answer to another is not taken for its.
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.tag.id = Some(id.into());
        self
    }

    /// Takes only an answer that is said to come from a person. A client that does not know forms cannot give one.
    pub fn for_person(mut self) -> Self {
        self.tag.answer_from = Some(PERSON.into());
        self
    }

    /// The extension by which a card says that its agent may ask with forms.
    pub fn extension() -> AgentExtension {
        wire::extension()
    }

    /// The form in this question, if it has one.
    pub fn of(question: &Message) -> Option<Self> {
        let (tag, schema) = question.parts.iter().find_map(|part| Tag::of(part, Role::InputSchema))?;
        Some(Self { schema: Schema::new(schema.clone()), tag })
    }

    /// The form that this task waits for, if it does.
    pub fn of_task(task: &Task) -> Option<Self> {
        Self::of(task.status_message().filter(|_| task.state() == TaskState::InputRequired)?)
    }

    /// Whether a part is a form's schema or its list of errors, and so nothing to show a person as it is.
    pub fn is_own_part(part: &Part) -> bool {
        [Role::InputSchema, Role::ValidationError].into_iter().any(|role| Tag::of(part, role).is_some())
    }

    /// What a person should read of a question: its text, after any errors in the last answer that this does not give.
    pub fn explanation(question: &Message) -> String {
        let text = question.text();
        let violations = question.parts.iter().flat_map(wire::violations_in);
        let mut lines: Vec<String> =
            violations.filter(|each| !text.contains(&each.message)).map(|each| each.to_string()).collect();
        lines.extend((!text.is_empty()).then_some(text));
        lines.join("\n")
    }

    /// What the answer must fit.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Whether a program or a model must not answer it by itself.
    pub fn needs_person(&self) -> bool {
        self.tag.answer_from.is_some()
    }

    /// The agent that an intermediary says it asks for. Nobody has verified that.
    pub fn asked_by(&self) -> Option<&str> {
        self.tag.asked_by.as_deref()
    }

    /// This question, with the form in it.
    pub fn ask(&self, question: impl Into<Message>) -> Message {
        let mut question = question.into();
        question.parts.push(self.tag.on(self.schema.json().clone()));
        question
    }

    /// The part that answers it. The data is not checked.
    pub fn answer(&self, data: Value, by: AnsweredBy) -> Part {
        let by = match by {
            AnsweredBy::Person => PERSON,
            AnsweredBy::Policy => "policy",
            AnsweredBy::Agent => "agent",
        };
        Tag { id: self.tag.id.clone(), answered_by: Some(by.into()), ..Tag::new(Role::StructuredInput) }.on(data)
    }

    /// Makes a message's only data part [an answer](Self::answer) to it, unless that is one already.
    pub fn mark_answer(&self, message: &mut Message, by: AnsweredBy) {
        let mut data = message.parts.iter_mut().filter(|part| part.as_data().is_some());
        if let (Some(only), None) = (data.next(), data.next())
            && Tag::of(only, Role::StructuredInput).is_none()
        {
            *only = self.answer(only.as_data().cloned().unwrap_or_default(), by);
        }
    }

    /// The answer in a caller's message. From a client that does not know forms, that is the only data part, or else
    /// text that is the whole message.
    ///
    /// # Errors
    ///
    /// If it has none, answers another question, is not from a person where it must be, or does not fit.
    pub fn read<T: DeserializeOwned>(&self, message: &Message) -> Result<T, Misfit> {
        let answers: Vec<_> = message.parts.iter().filter_map(|part| Tag::of(part, Role::StructuredInput)).collect();
        let is_by_person = |tag: &Tag| tag.answered_by.as_deref() == Some(PERSON);
        match &*answers {
            _ if message.parts.iter().any(Tag::is_garbled_on) => Err(Misfit::because("its metadata cannot be read")),
            [_, _, ..] => Err(Misfit::because("the message has more than one answer")),
            [(tag, _)] if tag.id.is_some() && tag.id != self.tag.id => {
                Err(Misfit::because("it answers another question"))
            }
            [(tag, data)] if !self.needs_person() || is_by_person(tag) => self.schema.read(data).map_err(Misfit::from),
            _ if self.needs_person() => Err(Misfit::because("a person must answer this, with a client that says so")),
            _ => self.read_unmarked(message),
        }
    }

    fn read_unmarked<T: DeserializeOwned>(&self, message: &Message) -> Result<T, Misfit> {
        let data: Vec<&Value> = message.parts.iter().filter_map(Part::as_data).collect();
        match (&*data, &*message.parts) {
            ([only], _) => self.schema.read(only).map_err(Misfit::from),
            ([], [only]) if only.as_text().is_some() => self.schema.read(&self.typed(message)?).map_err(Misfit::from),
            _ => Err(Misfit::because("the answer must be the message's only data part")),
        }
    }

    /// What a person means by a message of text: the value of a form with one field, or else JSON.
    fn typed(&self, message: &Message) -> Result<Value, Misfit> {
        match &*self.schema.fields() {
            [whole] if whole.path.is_empty() && whole.kind != FieldKind::Json => {
                whole.parse(&message.text()).map_err(|takes| Misfit::because(format!("expected {takes}")))
            }
            _ => message.data().map_err(|_| Misfit::because("the answer must be JSON")),
        }
    }
}

impl Misfit {
    fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), violations: Vec::new() }
    }

    /// The question again, with what was wrong this time in place of what was wrong before.
    pub fn ask_again(&self, question: &Message) -> Message {
        let is_feedback = |part: &&Part| {
            part.as_text().is_some_and(|text| text.starts_with(MISFIT))
                || Tag::of(part, Role::ValidationError).is_some()
        };
        let mut parts = vec![Part::text(format!("{MISFIT}{}", self.reason))];
        parts.extend(question.parts.iter().filter(|part| !is_feedback(part)).cloned());
        parts.extend((!self.violations.is_empty()).then(|| wire::violations_part(&self.violations)));
        let mut again = Message::agent(parts);
        again.metadata.clone_from(&question.metadata);
        again
    }
}

impl From<Vec<Violation>> for Misfit {
    fn from(violations: Vec<Violation>) -> Self {
        Self { reason: violations.iter().map(Violation::to_string).collect::<Vec<_>>().join("; "), violations }
    }
}

impl std::fmt::Display for Misfit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Misfit {}
