//! What a chat shows: answers on standard output, and all else on standard error.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Write};

use console::style;
use triwire::stream_response::Payload;
use triwire::{Artifact, Client, Part, StreamResponse, TaskState, json};

use crate::output::{Text, escape};

#[derive(Default)]
pub(super) struct Screen {
    line_open: bool,
    task: String,
    /// What was shown of each of that task's artifacts, since a snapshot repeats it.
    shown: HashMap<String, String>,
    last_said: Option<triwire::Message>,
}

impl Screen {
    /// Shows the card: in one line, or with its skills and this help.
    pub(super) fn introduce(&self, client: &Client, help: Option<&str>) {
        let Some((card, interface)) = client.card().zip(client.interface()) else { return };
        let bold = |text: &str| style(escape::line(text).into_owned()).bold().for_stderr();
        let about = format!("({}): {}", interface.protocol_binding, card.description);
        tell!("{} {}", bold(&card.name), escape::line(&about));
        let Some(help) = help else { return };
        for skill in &card.skills {
            let example = skill.examples.first().map(|text| format!(" Try: {text}")).unwrap_or_default();
            let example = style(escape::line(&example)).dim().for_stderr();
            tell!("  {}: {}{example}", bold(&skill.name), escape::line(&skill.description));
        }
        tell!("{}", style(help).dim().for_stderr());
    }

    pub(super) fn show(&mut self, event: &StreamResponse) -> io::Result<()> {
        if let Some(id) = event.task_id().filter(|id| *id != self.task) {
            (self.task, self.shown, self.last_said) = (id.into(), HashMap::new(), None);
        }
        match &event.payload {
            Some(Payload::Message(message)) => self.print(&message.parts, false)?,
            Some(Payload::ArtifactUpdate(update)) => {
                if let Some(chunk) = &update.artifact {
                    let shown = self.shown.entry(chunk.artifact_id.clone()).or_default();
                    if !update.append {
                        shown.clear();
                    }
                    shown.extend(chunk.parts.iter().map(content));
                    self.print(&chunk.parts, update.append)?;
                }
            }
            Some(Payload::Task(task)) => task.artifacts.iter().try_for_each(|artifact| self.catch_up(artifact))?,
            _ => {}
        }
        let Some(status) = event.status() else { return Ok(()) };
        if let Some(said) = status.message.as_ref().filter(|said| self.last_said.as_ref() != Some(said)) {
            self.last_said = Some(said.clone());
            if status.state().is_settled() { self.print(&said.parts, false) } else { self.note(&said.text()) }?;
        }
        if status.state().is_settled() && status.state() != TaskState::Completed {
            self.note(&status.state().to_string())?;
        }
        Ok(())
    }

    /// Prints what this whole artifact has beyond what was shown, or all of it if it replaced that.
    fn catch_up(&mut self, artifact: &Artifact) -> io::Result<()> {
        let whole: String = artifact.parts.iter().map(content).collect();
        let shown = self.shown.entry(artifact.artifact_id.clone()).or_default();
        let mut skipped = if whole.starts_with(&**shown) { shown.len() } else { 0 };
        *shown = whole;
        let mut continues = skipped > 0;
        for part in &artifact.parts {
            let length = content(part).len();
            if skipped < length {
                let rest = part.as_text().map(|text| Part::text(&text[skipped..]));
                self.print(std::slice::from_ref(rest.as_ref().unwrap_or(part)), continues)?;
                continues = true;
            }
            skipped = skipped.saturating_sub(length);
        }
        Ok(())
    }

    fn print(&mut self, parts: &[Part], continues: bool) -> io::Result<()> {
        for (index, part) in parts.iter().enumerate() {
            if index > 0 || !continues || part.as_text().is_none() {
                self.end_line()?;
            }
            match part.as_text() {
                Some("") => {}
                Some(text) => {
                    io::stdout().write_all(escape::block(text).as_bytes())?;
                    self.line_open = !text.ends_with('\n');
                }
                None => {
                    let mut out = Text::new();
                    out.part("Text", part).and_then(|()| out.close_block())?;
                }
            }
        }
        io::stdout().flush()
    }

    pub(super) fn note(&mut self, text: &str) -> io::Result<()> {
        self.end_line()?;
        tell!("{}", style(format!("[{}]", escape::line(text))).yellow().for_stderr());
        Ok(())
    }

    pub(super) fn end_line(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.line_open) { writeln!(io::stdout()) } else { Ok(()) }
    }
}

/// A text as it is, since a snapshot may join chunks, and any other part as JSON.
fn content(part: &Part) -> Cow<'_, str> {
    part.as_text().map_or_else(|| json!(part).to_string().into(), Cow::from)
}
