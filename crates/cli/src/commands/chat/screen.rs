//! What a chat shows: answers on standard output, and all else on standard error.

use std::io::{self, Write};

use console::style;
use triwire::schema::Form;
use triwire::{Change, Client, Part, TaskState, TaskStatus};

use crate::output::{Text, escape, readable_parts};

#[derive(Default)]
pub(super) struct Screen {
    line_open: bool,
}

impl Screen {
    /// Shows the card: in one line, or with its skills and this help.
    pub(super) fn introduce(&self, client: &Client, help: Option<&str>) {
        let Some((card, interface)) = client.card().zip(client.interface()) else { return };
        let bold = |text: &str| style(escape::line(text).into_owned()).bold().for_stderr();
        let about = format!("({}): {}", interface.protocol_binding, card.description);
        notice!("{} {}", bold(&card.name), escape::line(&about));
        let Some(help) = help else { return };
        for skill in &card.skills {
            let example = skill.examples.first().map(|text| format!(" Try: {text}")).unwrap_or_default();
            let example = style(escape::line(&example)).dim().for_stderr();
            notice!("  {}: {}{example}", bold(&skill.name), escape::line(&skill.description));
        }
        notice!("{}", style(help).dim().for_stderr());
    }

    pub(super) fn show(&mut self, change: &Change) -> io::Result<()> {
        match change {
            Change::Artifact { artifact, append, .. } => self.print(&artifact.parts, *append),
            Change::Message { message, append, .. } => self.print(&message.parts, *append),
            Change::Status(status) => self.show_status(status),
            _ => Ok(()),
        }
    }

    pub(super) fn show_status(&mut self, status: &TaskStatus) -> io::Result<()> {
        let state = status.state();
        let parts = status.message.as_ref().map_or(&[][..], |message| &message.parts);
        if !state.is_settled() {
            return parts.iter().try_for_each(|part| self.note_part(part));
        }
        match status.message.as_ref().and_then(|question| Some((question, Form::of(question)?))) {
            Some((question, form)) => {
                self.print(&readable_parts(question), false)?;
                form.asked_by().map_or(Ok(()), |name| self.note(&format!("said to be asked by {name}")))?;
            }
            None => self.print(parts, false)?,
        }
        if state == TaskState::Completed { Ok(()) } else { self.note(&state.to_string()) }
    }

    /// Shows what is no part of the answer: progress or a thought.
    fn note_part(&mut self, part: &Part) -> io::Result<()> {
        match part.as_text() {
            Some(text) if part.is_thought() => self.note(&format!("thought: {text}")),
            Some(text) => self.note(text),
            None => self.note(if part.as_data().is_some() { "data" } else { "a file" }),
        }
    }

    fn print(&mut self, parts: &[Part], continues: bool) -> io::Result<()> {
        for (index, part) in parts.iter().enumerate() {
            if index > 0 || !continues || part.as_text().is_none() {
                self.end_line()?;
            }
            match part.as_text() {
                _ if part.is_thought() => self.note_part(part)?,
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
        notice!("{}", style(format!("[{}]", escape::line(text))).yellow().for_stderr());
        Ok(())
    }

    pub(super) fn end_line(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.line_open) { writeln!(io::stdout()) } else { Ok(()) }
    }
}
