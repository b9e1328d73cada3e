//! Where a chat's lines come from.

use std::io;
use std::sync::Arc;

use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::sync::Notify;

pub(super) enum Input {
    /// Its history stays in memory, since what is said to an agent may be private.
    Terminal(Option<Box<DefaultEditor>>),
    Pipe(Lines<BufReader<Stdin>>, Arc<Notify>),
}

impl Input {
    pub(super) fn new(interactive: bool, interrupts: Arc<Notify>) -> io::Result<Self> {
        if !interactive {
            return Ok(Self::Pipe(BufReader::new(tokio::io::stdin()).lines(), interrupts));
        }
        let editor = DefaultEditor::with_config(Config::builder().auto_add_history(true).build());
        Ok(Self::Terminal(Some(Box::new(editor.map_err(io::Error::other)?))))
    }

    /// The next line, or `None` at the end.
    pub(super) async fn line(&mut self, prompt: &str) -> io::Result<Option<String>> {
        match self {
            Self::Pipe(lines, interrupts) => tokio::select! {
                line = lines.next_line() => line,
                () = interrupts.notified() => Ok(None),
            },
            Self::Terminal(slot) => {
                let Some(mut editor) = slot.take() else { return Ok(None) };
                let prompt = prompt.to_owned();
                let (line, editor) = tokio::task::spawn_blocking(move || (edit(&mut editor, &prompt), editor)).await?;
                *slot = Some(editor);
                line
            }
        }
    }
}

fn edit(editor: &mut DefaultEditor, prompt: &str) -> io::Result<Option<String>> {
    loop {
        match editor.readline(prompt) {
            Ok(line) => return Ok(Some(line)),
            Err(ReadlineError::Eof) => return Ok(None),
            Err(ReadlineError::Interrupted) => notice!("Ctrl-D or /exit leaves."),
            Err(error) => return Err(io::Error::other(error)),
        }
    }
}
