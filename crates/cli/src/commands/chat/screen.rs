//! What a chat shows: answers on standard output, and all else on standard error.

use std::collections::HashMap;
use std::io::{self, Write};

use console::style;
use triwire::stream_response::Payload;
use triwire::{Artifact, Client, Part, StreamResponse, TaskState};

use crate::output::{Text, escape};

#[derive(Default)]
pub(super) struct Screen {
    line_open: bool,
    task: String,
    /// How much of each of that task's artifacts was shown, since a snapshot repeats it.
    shown: HashMap<String, usize>,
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
                    *shown = chunk.parts.iter().map(length).sum::<usize>() + if update.append { *shown } else { 0 };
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

    /// Prints what this whole artifact has beyond what was shown.
    fn catch_up(&mut self, artifact: &Artifact) -> io::Result<()> {
        let whole = artifact.parts.iter().map(length).sum();
        let mut skipped = self.shown.insert(artifact.artifact_id.clone(), whole).unwrap_or_default();
        let mut continues = skipped > 0;
        for part in &artifact.parts {
            if skipped < length(part) {
                let rest = part.as_text().map(|text| Part::text(&text[text.floor_char_boundary(skipped)..]));
                self.print(std::slice::from_ref(rest.as_ref().unwrap_or(part)), continues)?;
                continues = true;
            }
            skipped = skipped.saturating_sub(length(part));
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

/// The bytes of a text, and 1 for any other part.
fn length(part: &Part) -> usize {
    part.as_text().map_or(1, str::len)
}
