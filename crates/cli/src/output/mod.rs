//! What goes to standard output: the protocol's own JSON, or labelled text.

pub(crate) mod escape;
mod progress;
mod table;
mod text;

use std::io::{self, Write};

use clap::{ArgMatches, Args, ValueEnum};
pub(crate) use progress::{Progress, Transfer};
use serde::{Serialize, Serializer};
pub(crate) use text::{Show, Text, readable_parts};
use triwire::StreamResponse;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct OutputOptions {
    /// The format
    #[arg(short, long, env = "A2ACLI_OUTPUT", default_value = "text", ignore_case = true)]
    output: Format,

    /// Show events as they come; with -o json, one to a line
    #[arg(long)]
    pub(crate) stream: bool,

    /// In text, also show the history, and each part's media type and metadata
    #[arg(long, env = "A2ACLI_VERBOSE", value_parser = clap::builder::BoolishValueParser::new())]
    pub(crate) verbose: bool,
}

impl OutputOptions {
    pub(crate) fn is_json(&self) -> bool {
        self.output == Format::Json
    }

    pub(crate) fn text(&self) -> Text {
        Text::new().verbose(self.verbose)
    }

    pub(crate) fn print(&self, value: &(impl Serialize + Show)) -> io::Result<()> {
        match self.output {
            Format::Text => value.show(&mut self.text()),
            Format::Json if self.stream => json_line(value),
            Format::Json => json_document(value),
        }
    }

    pub(crate) fn event(&self, event: &StreamResponse, text: &mut Text) -> io::Result<()> {
        if self.is_json() { json_line(event) } else { event.show(text) }
    }
}

/// A result for which the protocol has no type. In JSON the labels are in lower case.
pub(crate) struct Fields(pub(crate) Vec<(&'static str, String)>);

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(label, value)| (label.to_lowercase(), value)))
    }
}

impl Show for Fields {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        self.0.iter().try_for_each(|(label, value)| out.field(label, value))
    }
}

pub(crate) fn json_line(value: &impl Serialize) -> io::Result<()> {
    write_json(&serde_json::to_string(value)?)
}

pub(crate) fn json_document(value: &impl Serialize) -> io::Result<()> {
    write_json(&serde_json::to_string_pretty(value)?)
}

fn write_json(json: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", escape::json(json))
}

/// Whether the command that was parsed prints JSON.
pub(crate) fn is_json(matches: &ArgMatches) -> bool {
    match matches.subcommand() {
        Some((_, inner)) => is_json(inner),
        None => matches
            .try_get_raw("output")
            .ok()
            .flatten()
            .is_some_and(|mut given| given.any(|format| format.eq_ignore_ascii_case("json"))),
    }
}

/// Whether a command line that could not be parsed asks for JSON. `in_file` is the format that a `.env` file sets.
pub(crate) fn was_json_requested(in_file: Option<&str>) -> bool {
    let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().to_lowercase()).collect();
    words.windows(2).any(|pair| matches!((&*pair[0], &*pair[1]), ("-o" | "--output", "json")))
        || words.iter().any(|word| matches!(&**word, "-ojson" | "-o=json" | "--output=json"))
        || std::env::var("A2ACLI_OUTPUT")
            .ok()
            .as_deref()
            .or(in_file)
            .is_some_and(|format| format.eq_ignore_ascii_case("json"))
}
