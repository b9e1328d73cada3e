//! The text format: one `Label: value` to a line, and blocks that end with an empty line.

use std::fmt::Display;
use std::io::{self, Write};

use triwire::part::Content;
use triwire::schema::{Form, Schema, SkillType};
use triwire::security_scheme::Scheme;
use triwire::stream_response::Payload;
use triwire::{
    AgentCard, Artifact, Change, ListTasksResponse, Message, Part, Role, SecurityRequirement, SendMessageResponse,
    StreamResponse, StringList, Struct, Task, TaskStatus,
};

use super::escape;

/// A value that can be printed in the text format.
pub(crate) trait Show {
    fn show(&self, out: &mut Text) -> io::Result<()>;
}

/// Writes the text format to standard output.
pub(crate) struct Text {
    out: io::Stdout,
    /// Whether a block is open, and if so whether its last line is ended.
    block: Option<bool>,
    /// Whose text the open block holds, so that the next chunk can go on in it.
    streaming: Option<Streaming>,
    has_mentioned_thoughts: bool,
    pub(super) verbose: bool,
}

#[derive(PartialEq)]
enum Streaming {
    Artifact(String),
    Message,
}

impl Text {
    pub(crate) fn new() -> Self {
        Self { out: io::stdout(), block: None, streaming: None, has_mentioned_thoughts: false, verbose: false }
    }

    pub(crate) fn verbose(self, verbose: bool) -> Self {
        Self { verbose, ..self }
    }

    fn metadata(&mut self, metadata: Option<&Struct>) -> io::Result<()> {
        match metadata {
            Some(metadata) if self.verbose => self.field("Metadata", serde_json::to_string(metadata)?),
            _ => Ok(()),
        }
    }

    /// Writes `Label: value`, or nothing if the value is empty.
    pub(crate) fn field(&mut self, label: &str, value: impl Display) -> io::Result<()> {
        let value = value.to_string();
        if value.is_empty() {
            return Ok(());
        }
        self.close_block()?;
        writeln!(self.out, "{label}: {}", escape::line(&value))
    }

    pub(crate) fn close_block(&mut self) -> io::Result<()> {
        self.streaming = None;
        match self.block.take() {
            Some(true) => self.out.write_all(b"\n"),
            Some(false) => self.out.write_all(b"\n\n"),
            None => Ok(()),
        }
    }

    pub(crate) fn open_block(&mut self, label: &str, content: &str) -> io::Result<()> {
        self.close_block()?;
        writeln!(self.out, "{label}:")?;
        self.block = Some(true);
        self.extend_block(content)
    }

    fn extend_block(&mut self, content: &str) -> io::Result<()> {
        if !content.is_empty() {
            self.block = Some(content.ends_with('\n'));
        }
        self.out.write_all(escape::block(content).as_bytes())?;
        self.out.flush()
    }

    pub(crate) fn part(&mut self, text_label: &str, part: &Part) -> io::Result<()> {
        let file = |location: String| {
            let fields = [part.filename.as_str(), &part.media_type, &location];
            fields.into_iter().filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(", ")
        };
        if self.verbose {
            self.field("Media type", &part.media_type)?;
            self.metadata(part.metadata.as_ref())?;
        }
        match &part.content {
            _ if part.is_thought() && !self.verbose => self.mention_thoughts(),
            Some(Content::Text(text)) if part.is_thought() => self.open_block("Thought", text),
            Some(Content::Text(text)) => self.open_block(text_label, text),
            Some(Content::Data(data)) => self.open_block("Data", &serde_json::to_string_pretty(data)?),
            Some(Content::Raw(bytes)) => self.field("File", file(format!("{} bytes", bytes.len()))),
            Some(Content::Url(url)) => self.field("File", file(url.clone())),
            _ => self.field("Part", "of a kind that this version does not know"),
        }
    }

    /// Says, only once, that thoughts are left out.
    fn mention_thoughts(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.has_mentioned_thoughts, true) {
            return Ok(());
        }
        self.field("Thoughts", "left out; --verbose shows them")
    }

    fn parts(&mut self, text_label: &str, parts: &[Part]) -> io::Result<()> {
        parts.iter().try_for_each(|part| self.part(text_label, part))?;
        self.close_block()
    }

    fn status(&mut self, task_id: &str, context_id: &str, status: Option<&TaskStatus>) -> io::Result<()> {
        self.field("Task", task_id)?;
        self.field("Context", context_id)?;
        self.field("State", status.map(TaskStatus::state).unwrap_or_default())?;
        match status.and_then(|status| status.message.as_ref()) {
            Some(message) => match Form::of(message).filter(|_| !self.verbose) {
                Some(form) => self.form(message, &form),
                None => self.parts("Message", &message.parts),
            },
            None => Ok(()),
        }
    }

    fn form(&mut self, question: &Message, form: &Form) -> io::Result<()> {
        self.parts("Message", &readable_parts(question))?;
        self.field("Asked by", form.asked_by().map(|name| format!("{name} (not verified)")).unwrap_or_default())?;
        self.field("Answer from", if form.needs_person() { "a person" } else { "" })?;
        self.fields("Field", form.schema())
    }

    fn fields(&mut self, label: &str, schema: &Schema) -> io::Result<()> {
        for field in schema.fields() {
            let colon = if field.description.is_empty() { "" } else { ": " };
            self.field(label, format_args!("{field}{colon}{}", field.description))?;
        }
        Ok(())
    }

    fn chunk(&mut self, chunk: &Artifact, append: bool) -> io::Result<()> {
        let name = if chunk.name.is_empty() { &chunk.artifact_id } else { &chunk.name };
        self.parts_under(
            ("Artifact", name),
            "Text",
            &chunk.parts,
            append,
            Streaming::Artifact(chunk.artifact_id.clone()),
        )
    }

    /// Shows parts under a heading, or goes on in the open block if their first text continues that.
    fn parts_under(
        &mut self,
        (label, heading): (&str, &str),
        text_label: &str,
        mut parts: &[Part],
        append: bool,
        owner: Streaming,
    ) -> io::Result<()> {
        let answer_text = |part: &Part| if part.is_thought() { None } else { part.as_text().map(str::to_owned) };
        let ends_in_text = parts.last().and_then(answer_text).is_some();
        match parts.first().map(answer_text) {
            None if append => return Ok(()),
            Some(_) if !self.verbose && parts.iter().all(Part::is_thought) => return self.mention_thoughts(),
            Some(Some(text)) if append && self.streaming.as_ref() == Some(&owner) => {
                self.extend_block(&text)?;
                parts = &parts[1..];
            }
            _ => self.field(label, heading)?,
        }
        parts.iter().try_for_each(|part| self.part(text_label, part))?;
        self.streaming = ends_in_text.then_some(owner);
        Ok(())
    }

    pub(crate) fn change(&mut self, change: &Change, task: Option<&Task>) -> io::Result<()> {
        match (change, task) {
            (Change::Status(status), Some(task)) => self.status(&task.id, &task.context_id, Some(status)),
            (Change::Artifact { artifact, append, .. }, _) => self.chunk(artifact, *append),
            (Change::Message { message, append, .. }, _) => self.parts_under(
                ("Context", &message.context_id),
                "Message",
                &message.parts,
                *append,
                Streaming::Message,
            ),
            _ => Ok(()),
        }
    }
}

/// What a person should see of a question with a form, beside its fields.
pub(crate) fn readable_parts(question: &Message) -> Vec<Part> {
    let others = question.parts.iter().filter(|part| part.as_text().is_none() && !Form::is_own_part(part));
    [Part::text(Form::explanation(question))].into_iter().chain(others.cloned()).collect()
}

impl Show for Task {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        out.status(&self.id, &self.context_id, self.status.as_ref())?;
        self.artifacts.iter().try_for_each(|artifact| out.chunk(artifact, false))?;
        out.metadata(self.metadata.as_ref())?;
        if out.verbose {
            self.history.show(out)?;
        }
        out.close_block()
    }
}

impl Show for Message {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        out.field("Context", &self.context_id)?;
        out.metadata(self.metadata.as_ref())?;
        out.parts("Message", &self.parts)
    }
}

/// A history.
impl Show for [Message] {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        self.iter().try_for_each(|message| {
            out.field("From", if message.role() == Role::User { "user" } else { "agent" })?;
            out.parts("Text", &message.parts)
        })
    }
}

impl Show for SendMessageResponse {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        if let Some(task) = self.task() {
            task.show(out)?;
        }
        if let Some(message) = self.message() {
            message.show(out)?;
        }
        Ok(())
    }
}

impl Show for StreamResponse {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        match &self.payload {
            Some(Payload::Task(task)) => task.show(out),
            Some(Payload::Message(message)) => message.show(out),
            Some(Payload::StatusUpdate(update)) => {
                out.status(&update.task_id, &update.context_id, update.status.as_ref())
            }
            Some(Payload::ArtifactUpdate(update)) => match &update.artifact {
                Some(chunk) => out.chunk(chunk, update.append),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }
}

impl Show for ListTasksResponse {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        for task in &self.tasks {
            task.show(out)?;
            if let Some(time) = task.status.as_ref().and_then(|status| status.timestamp) {
                out.field("Updated", time)?;
            }
            writeln!(out.out)?;
        }
        out.field("Total", self.total_size)?;
        out.field("Next page", &self.next_page_token)
    }
}

impl Show for AgentCard {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        let yes = |truth: bool| if truth { "yes" } else { "no" };
        out.field("Name", &self.name)?;
        out.field("Description", &self.description)?;
        out.field("Version", &self.version)?;
        if let Some(provider) = &self.provider {
            out.field("Provider", format_args!("{} {}", provider.organization, provider.url))?;
        }
        out.field("Documentation", self.documentation_url())?;
        for each in &self.supported_interfaces {
            out.field("Interface", format_args!("{} {} {}", each.protocol_binding, each.protocol_version, each.url))?;
        }
        out.field("Streaming", yes(self.can_stream()))?;
        out.field("Push notifications", yes(self.can_push()))?;
        out.field("Extended card", yes(self.has_extended_card()))?;
        for extension in self.capabilities.iter().flat_map(|capabilities| &capabilities.extensions) {
            out.field(
                "Extension",
                format_args!("{}{}", extension.uri, if extension.required { " (required)" } else { "" }),
            )?;
        }
        for (name, scheme) in &self.security_schemes {
            out.field("Security", format_args!("{name}: {}", describe(scheme.scheme.as_ref())))?;
        }
        out.field("Takes", self.default_input_modes.join(", "))?;
        out.field("Gives", self.default_output_modes.join(", "))?;
        let all_types = SkillType::all_in(self);
        for skill in &self.skills {
            out.field("Skill", format_args!("{}: {}", skill.name, skill.description))?;
            if let Some(types) = all_types.iter().find(|types| types.id() == skill.id) {
                out.field("Skill id", &skill.id)?;
                out.fields("Input", types.input())?;
                types.output().map_or(Ok(()), |output| out.fields("Output", output))?;
            }
            out.field(
                "Needs",
                skill.security_requirements.iter().map(describe_requirement).collect::<Vec<_>>().join(", or "),
            )?;
            skill.examples.iter().try_for_each(|example| out.field("Example", example))?;
        }
        Ok(())
    }
}

fn describe_requirement(requirement: &SecurityRequirement) -> String {
    let scheme = |(name, scopes): (&String, &StringList)| match &*scopes.list {
        [] => name.clone(),
        scopes => format!("{name} with {}", scopes.join(" ")),
    };
    let schemes: Vec<String> = requirement.schemes.iter().map(scheme).collect();
    if schemes.is_empty() { "nothing".into() } else { schemes.join(" and ") }
}

fn describe(scheme: Option<&Scheme>) -> String {
    match scheme {
        Some(Scheme::ApiKeySecurityScheme(key)) => format!("API key in the {} {}", key.location, key.name),
        Some(Scheme::HttpAuthSecurityScheme(http)) => format!("HTTP {}", http.scheme),
        Some(Scheme::Oauth2SecurityScheme(_)) => "OAuth 2".into(),
        Some(Scheme::OpenIdConnectSecurityScheme(oidc)) => format!("OpenID Connect {}", oidc.open_id_connect_url),
        Some(Scheme::MtlsSecurityScheme(_)) => "client certificate".into(),
        _ => "unknown".into(),
    }
}
