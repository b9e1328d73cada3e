//! One skill: a function with typed input and output, and who may call it.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use triwire_core::{
    AgentSkill, Artifact, BoxFuture, Caller, Error, ErrorKind, Part, Result, SecurityRequirement, StringList,
};
use triwire_schema::{JsonSchema, Schema, SkillType, Violation};

use crate::{AgentError, Outcome, Turn};

/// The name of the artifact that holds what a skill's function gives.
const RESULT: &str = "result";

type Function = dyn Fn(Turn, &Value, SkillType) -> BoxFuture<'static, Result<Outcome, AgentError>> + Send + Sync;
type Rule = dyn Fn(&Caller) -> bool + Send + Sync;

/// One thing that an agent can do, for [`Skills`](crate::Skills).
///
/// ```
/// use triwire_server::{AgentError, Skill, Turn};
///
/// async fn refund(_: Turn, order: u64) -> Result<String, AgentError> {
///     if order == 0 {
///         return Err(Skill::rejection("There is no such order."));
///     }
///     Ok(format!("Order {order} is refunded."))
/// }
///
/// let skill = Skill::new("refund", "Refunds an order.", refund).example(1042).scope("orders:refund");
/// ```
#[derive(Clone)]
#[must_use]
pub struct Skill {
    entry: AgentSkill,
    pub(super) types: SkillType,
    pub(super) has_inbox: bool,
    scopes: Vec<String>,
    rules: Vec<Arc<Rule>>,
    violations: fn(&Schema, &Value) -> Vec<Violation>,
    function: Arc<Function>,
}

/// What a skill's function may give: any type that is `Serialize` and `JsonSchema`, or an [`Outcome`], which declares no type.
///
/// A `String` becomes text, `()` nothing, and any other value a data part with the skill's output type.
pub trait SkillOutput: Send + 'static {
    #[doc(hidden)]
    fn schema() -> Option<Schema>;

    #[doc(hidden)]
    fn into_outcome(self, types: &SkillType) -> Result<Outcome, AgentError>;
}

impl<T: Serialize + JsonSchema + Send + 'static> SkillOutput for T {
    fn schema() -> Option<Schema> {
        Some(Schema::of_output::<T>()).filter(|schema| !schema.is_any_text() && schema.json()["type"] != "null")
    }

    fn into_outcome(self, types: &SkillType) -> Result<Outcome, AgentError> {
        let part = match (serde_json::to_value(self)?, types.output()) {
            (Value::Null, None) => return Ok(Outcome::completed()),
            (Value::String(text), None) => Part::text(text),
            (data, _) => types.output_part(data)?,
        };
        Ok(Artifact::named(RESULT, part).into())
    }
}

impl SkillOutput for Outcome {
    fn schema() -> Option<Schema> {
        None
    }

    fn into_outcome(self, _: &SkillType) -> Result<Outcome, AgentError> {
        Ok(self)
    }
}

/// The cause of an error that rejects its task.
#[derive(Debug)]
struct Rejection(String);

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Rejection {}

impl Skill {
    /// The skill that this function is. Its schemas come from its types, and their descriptions from doc comments.
    pub fn new<Input, Output, Run>(
        id: &str,
        description: &str,
        function: impl Fn(Turn, Input) -> Run + Send + Sync + 'static,
    ) -> Self
    where
        Input: DeserializeOwned + JsonSchema,
        Output: SkillOutput,
        Run: Future<Output = Result<Output, AgentError>> + Send + 'static,
    {
        Self::with_types(SkillType::new(id, Schema::of::<Input>(), Output::schema()), description, function)
    }

    /// The same with schemas or media types of your own.
    pub fn with_types<Input, Output, Run>(
        types: SkillType,
        description: &str,
        function: impl Fn(Turn, Input) -> Run + Send + Sync + 'static,
    ) -> Self
    where
        Input: DeserializeOwned,
        Output: SkillOutput,
        Run: Future<Output = Result<Output, AgentError>> + Send + 'static,
    {
        let function: Arc<Function> = Arc::new(move |turn, input, types| {
            // A deploy may have changed the type since the input was checked.
            let input = types.input().read(input).map_err(|violations| Violation::to_error(&violations, "input"));
            let running = input.map(|input| function(turn, input));
            Box::pin(async move { running?.await?.into_outcome(&types) })
        });
        Self {
            entry: AgentSkill::new(types.id(), types.id(), description, [types.id()]),
            types,
            has_inbox: false,
            scopes: Vec::new(),
            rules: Vec::new(),
            violations: |schema, input| schema.read::<Input>(input).err().unwrap_or_default(),
            function,
        }
    }

    /// Gives it a name for people, in place of its id.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.entry.name = name.into();
        self
    }

    /// Gives it these tags in the card, in place of its id.
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.entry.tags = tags.into_iter().map(Into::into).collect();
        self
    }

    /// Adds an example of its input to the card.
    pub fn example(mut self, input: impl Into<Value>) -> Self {
        let input = input.into();
        self.entry.examples.push(input.as_str().map_or_else(|| input.to_string(), str::to_owned));
        self
    }

    /// Is only for callers who [meet this scope](Caller::meets_scope), and says so in the card. Call it again for a
    /// further one. Each later message to the task needs it too.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.scopes.push(scope.into());
        self
    }

    /// Is only for authenticated callers of whom this is true. The card says only that it needs credentials.
    pub fn only_if(mut self, rule: impl Fn(&Caller) -> bool + Send + Sync + 'static) -> Self {
        self.rules.push(Arc::new(rule));
        self
    }

    /// Lets its tasks take further messages while they work or wait, for [`Turn::next_message`].
    pub fn inbox(self) -> Self {
        Self { has_inbox: true, ..self }
    }

    /// An error by which a skill's function rejects its task, with a reason for the caller. Give it outside any step.
    pub fn rejection(reason: impl Into<String>) -> AgentError {
        AgentError::from(Rejection(reason.into())).into_final()
    }

    pub(super) fn id(&self) -> &str {
        self.types.id()
    }

    pub(super) fn description(&self) -> &str {
        &self.entry.description
    }

    fn is_guarded(&self) -> bool {
        !self.scopes.is_empty() || !self.rules.is_empty()
    }

    pub(super) fn card_entry(&self) -> AgentSkill {
        let mut entry = self.entry.clone();
        entry.input_modes = [self.types.input_media_type(), "application/json", "text/plain"].map(String::from).into();
        entry.output_modes =
            self.types.output_media_type().into_iter().chain(["text/plain"]).map(String::from).collect();
        if self.is_guarded() {
            let mut requirement = SecurityRequirement::new();
            requirement
                .schemes
                .insert(SecurityRequirement::ANY_SCHEME.into(), StringList::new().with_list(&self.scopes));
            entry.security_requirements.push(requirement);
        }
        entry
    }

    pub(super) fn authorize(&self, caller: Option<&Caller>) -> Result<()> {
        let refuse = |kind, why: &str| Err(Error::new(kind, format!("the skill {:?} {why}", self.id())));
        let Some(caller) = caller else {
            return if self.is_guarded() { refuse(ErrorKind::Unauthenticated, "needs credentials") } else { Ok(()) };
        };
        if let Some(scope) = self.scopes.iter().find(|scope| !caller.meets_scope(scope)) {
            return refuse(ErrorKind::Forbidden, &format!("needs the scope {scope:?}"));
        }
        if self.rules.iter().all(|rule| rule(caller)) {
            Ok(())
        } else {
            refuse(ErrorKind::Forbidden, "is not for this caller")
        }
    }

    pub(super) fn violations(&self, input: &Value) -> Vec<Violation> {
        (self.violations)(self.types.input(), input)
    }

    pub(super) async fn run(&self, turn: Turn, input: &Value) -> Result<Outcome, AgentError> {
        (self.function)(turn, input, self.types.clone()).await.or_else(|error| match error.cause().downcast_ref() {
            Some(Rejection(reason)) => Ok(Outcome::rejected(reason.as_str())),
            None => Err(error),
        })
    }
}

impl fmt::Debug for Skill {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Skill").field("id", &self.id()).finish_non_exhaustive()
    }
}
