//! A message's parts, from the command line and in its order.

use std::io::Read;
use std::path::Path;

use clap::{ArgMatches, Args};
use triwire::{Part, Value, from_json};

use crate::failure::Failure;
use crate::upload::LocalFile;

#[derive(Args)]
pub(crate) struct PartOptions {
    /// What to say, or - to read it from standard input
    #[arg(value_name = "TEXT")]
    words: Vec<String>,

    /// Add a text part
    #[arg(long, visible_alias = "text-part", allow_hyphen_values = true)]
    text: Vec<String>,

    /// Add a file: a path or standard input (-) is sent as bytes or uploaded, and a URL as a link
    #[arg(long, visible_alias = "file-part", value_name = "PATH|-|URL")]
    file: Vec<String>,

    /// Add JSON: from a file, from standard input (-), or written out
    #[arg(long, visible_alias = "data-part", value_name = "PATH|-|JSON")]
    data: Vec<String>,

    /// The media type of the part before it
    #[arg(long, value_name = "TYPE")]
    media_type: Vec<String>,
}

impl PartOptions {
    /// The parts, and the local files that some of them have yet to be filled from.
    pub(crate) fn read(&self, matches: &ArgMatches) -> Result<(Vec<Part>, Vec<LocalFile>), Failure> {
        let sentence = [self.words.join(" ")];
        let flags: [(&str, &[String]); 5] = [
            ("words", &sentence),
            ("text", &self.text),
            ("file", &self.file),
            ("data", &self.data),
            ("media_type", &self.media_type),
        ];
        // clap groups values by flag, so sort them back into the order in which they were typed.
        let mut given = Vec::new();
        for (flag, values) in flags {
            given.extend(
                matches
                    .indices_of(flag)
                    .into_iter()
                    .flatten()
                    .zip(values)
                    .map(|(position, value)| (position, flag, value)),
            );
        }
        given.sort_unstable();

        if given.iter().filter(|(_, flag, value)| *value == "-" && *flag != "text").count() > 1 {
            return Err(Failure::Usage("only one part can come from standard input".into()));
        }

        let mut parts: Vec<Part> = Vec::new();
        let mut files = Vec::new();
        for (_, flag, value) in given {
            match (flag, parts.last_mut()) {
                ("media_type", Some(part)) => part.media_type.clone_from(value),
                ("media_type", None) => return Err(Failure::Usage("--media-type must follow a part".into())),
                ("file", _) if value.contains("://") => parts.push(file(value)?),
                ("file", _) => {
                    files.push(LocalFile::open(parts.len(), value)?);
                    parts.push(local_file(value, Vec::new()));
                }
                ("data", _) => parts.push(data(value)?),
                ("words", _) if value == "-" => {
                    let text = std::io::read_to_string(std::io::stdin()).map_err(|cause| unreadable(value, cause))?;
                    parts.push(Part::text(text.trim_start_matches('\u{feff}')));
                }
                _ => parts.push(Part::text(value)),
            }
        }
        if parts.is_empty() {
            return Err(Failure::Usage("nothing to send: give some text, --file or --data".into()));
        }
        Ok((parts, files))
    }
}

pub(crate) fn unreadable(source: &str, cause: impl std::fmt::Display) -> Failure {
    Failure::Usage(format!("cannot read {source}: {cause}"))
}

/// A link, or the whole of a local file.
pub(crate) fn file(source: &str) -> Result<Part, Failure> {
    if source.contains("://") {
        return Ok(Part::url(source).with_media_type(mime_guess::from_path(source).first_raw().unwrap_or_default()));
    }
    Ok(local_file(source, std::fs::read(source).map_err(|cause| unreadable(source, cause))?))
}

fn local_file(source: &str, bytes: Vec<u8>) -> Part {
    let name = Path::new(source).file_name().filter(|_| source != "-").unwrap_or_default().to_string_lossy();
    Part::file(name, mime_guess::from_path(source).first_raw().unwrap_or("application/octet-stream"), bytes)
}

fn data(source: &str) -> Result<Part, Failure> {
    let mut json = Vec::new();
    let read = match source {
        "-" => std::io::stdin().read_to_end(&mut json),
        _ if source.trim_start().starts_with(['{', '[']) => source.as_bytes().read_to_end(&mut json),
        _ => std::fs::File::open(source).and_then(|mut file| file.read_to_end(&mut json)),
    };
    read.map_err(|cause| unreadable(source, cause))?;
    from_json::<Value>(&json).map(Part::data).map_err(|cause| unreadable(source, cause))
}
