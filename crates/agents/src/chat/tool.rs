//! Tools that a chat model may call.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use triwire_core::{BoxFuture, read_json};
use triwire_server::{AgentError, Turn};

use super::completion::ToolCall;

const LONGEST_NAME: usize = 64;
/// How much of one result the model is shown.
const RESULT_BYTES: usize = 64 << 10;

type Function = dyn Fn(Value, Turn) -> BoxFuture<'static, Result<Value, AgentError>> + Send + Sync;

/// Something that a [`Chat`](super::Chat) model may call.
///
/// An error does not fail the task: the model is told, and may try something else. It reads the text of an
/// [`AgentError::public`]; any other goes only to the log.
///
/// ```
/// # use triwire_agents::Tool;
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Sum {
///     /// The numbers to add.
///     numbers: Vec<f64>,
/// }
///
/// let add = Tool::new("add", "Adds numbers", |sum: Sum, _turn| async move { Ok(sum.numbers.iter().sum::<f64>()) });
/// ```
#[derive(Clone)]
pub struct Tool {
    pub(super) name: String,
    /// Its name before that got a number.
    pub(super) first_name: String,
    description: String,
    parameters: Value,
    function: Arc<Function>,
}

impl Tool {
    /// A tool whose parameters are the fields of `A`, described by their doc comments.
    pub fn new<A, R, Run>(name: &str, description: &str, run: impl Fn(A, Turn) -> Run + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize,
        Run: Future<Output = Result<R, AgentError>> + Send + 'static,
    {
        // Not every server follows `$ref`.
        let generator = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
        Self::with_schema(name, description, generator.into_root_schema_for::<A>().into(), run)
    }

    /// A tool whose parameters have this JSON Schema. In its name, what the API does not allow becomes `_`, and a
    /// leading digit or dash gets `_` before it.
    pub fn with_schema<A, R, Run>(
        name: &str,
        description: &str,
        mut parameters: Value,
        run: impl Fn(A, Turn) -> Run + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned,
        R: Serialize,
        Run: Future<Output = Result<R, AgentError>> + Send + 'static,
    {
        spell_out_booleans(&mut parameters);
        if let Some(schema) = parameters.as_object_mut() {
            schema.remove("$schema");
            schema.entry("type").or_insert(json!("object"));
            schema.entry("properties").or_insert(json!({}));
        }
        let allowed = |each: char| if each.is_ascii_alphanumeric() || each == '-' { each } else { '_' };
        let function: Arc<Function> = Arc::new(move |arguments, turn| {
            let running = read_json(&arguments).map(|arguments| run(arguments, turn));
            Box::pin(async move {
                let running = running.map_err(|error| AgentError::public(format!("wrong arguments: {error}")))?;
                Ok(serde_json::to_value(running.await?)?)
            })
        });
        let mut name: String = name.chars().map(allowed).collect();
        if !name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
            name.insert(0, '_');
        }
        name.truncate(LONGEST_NAME);
        Self { first_name: name.clone(), name, description: description.into(), parameters, function }
    }

    /// The name by which the model calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn declaration(&self) -> Value {
        declaration(&self.name, &self.description, &self.parameters)
    }

    /// Runs it, and gives what the model is to be told.
    pub(super) async fn call(&self, call: &ToolCall, turn: &Turn, time_limit: Duration) -> String {
        let late = |_| AgentError::public(format!("the tool ran past its time limit of {time_limit:?}"));
        let run = async {
            tokio::time::timeout(time_limit, (self.function)(call.arguments()?, turn.clone())).await.map_err(late)?
        };
        let mut result = match run.await {
            Ok(Value::String(text)) => text,
            Ok(json) => json.to_string(),
            Err(error) if error.is_public() => format!("Error: {error}"),
            Err(error) => {
                tracing::warn!(tool = self.name, cause = ?error, "a tool failed");
                "Error: the tool failed.".into()
            }
        };
        cut(&mut result, RESULT_BYTES);
        result
    }

    /// Whether this is its name, or was before another tool of that name made it change.
    pub(super) fn is_named(&self, name: &str) -> bool {
        name == self.name || name == self.first_name
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Tool").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Cuts a result to this size, and tells the model so.
pub(super) fn cut(result: &mut String, bytes: usize) {
    if result.len() > bytes {
        result.truncate(result.floor_char_boundary(bytes));
        result.push_str("\n[The result was longer, and is cut here.]");
    }
}

/// Writes the schemas `true` and `false` as objects of the same meaning, since Ollama reads nothing else.
fn spell_out_booleans(schema: &mut Value) {
    match schema {
        Value::Bool(true) => *schema = json!({}),
        Value::Bool(false) => *schema = json!({ "not": {} }),
        Value::Array(schemas) => schemas.iter_mut().for_each(spell_out_booleans),
        Value::Object(keywords) => {
            for (keyword, value) in keywords {
                match (keyword.as_str(), value) {
                    ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(schemas)) => {
                        schemas.values_mut().for_each(spell_out_booleans);
                    }
                    // A boolean is the usual value of this one, and OpenAI's strict mode asks for it.
                    ("additionalProperties", Value::Bool(_)) => {}
                    ("additionalProperties" | "items" | "prefixItems" | "allOf" | "anyOf" | "oneOf", inner) => {
                        spell_out_booleans(inner);
                    }
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

pub(super) fn declaration(name: &str, description: &str, parameters: &Value) -> Value {
    json!({ "type": "function", "function": { "name": name, "description": description, "parameters": parameters } })
}
