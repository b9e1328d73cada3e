//! Saving a task's artifacts. The agent suggests file names, but cannot choose the folder.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use triwire::part::Content;
use triwire::push::Fetcher;
use triwire::push::{Destination, PushPolicy};
use triwire::{Artifact, Client, FileStream, Part, Task};

use super::Invocation;
use crate::failure::Failure;
use crate::output::{Show, Text, Transfer};

/// File systems allow 255 bytes, and this leaves room for a number and an extension.
const LONGEST_NAME: usize = 200;

#[derive(Args)]
pub(crate) struct Download {
    /// The task's id
    id: String,

    /// The folder to save in; it is made if need be
    #[arg(long, default_value = ".")]
    dir: PathBuf,

    /// Also fetch links that are not the agent's own, from public addresses and without credentials
    #[arg(long)]
    fetch_links: bool,

    /// Let --fetch-links reach this private destination; repeatable
    #[arg(long, value_name = "HOST|CIDR", value_delimiter = ',', requires = "fetch_links")]
    fetch_allow: Vec<Destination>,
}

#[derive(Serialize)]
struct Saved {
    task: Task,
    files: Vec<String>,
    /// Files that are elsewhere. They are fetched only on request, since an agent could name any address.
    links: Vec<String>,
}

pub(super) async fn run(
    Invocation { args, agent, output }: &Invocation<Download>,
    client: Client,
) -> Result<(), Failure> {
    let mut task = client.get_joined(&args.id).await?;
    let mut artifacts = std::mem::take(&mut task.artifacts);
    // Some agents give their files in a message. Its text is shown with the task.
    let in_message = task.status_message().into_iter().flat_map(|message| &message.parts);
    artifacts
        .push(Artifact::new("", in_message.filter(|part| part.as_raw().is_some() || part.as_url().is_some()).cloned()));
    task.history.clear();
    let unwritable = |cause: io::Error| io::Error::other(format!("cannot save in {}: {cause}", args.dir.display()));
    std::fs::create_dir_all(&args.dir).map_err(unwritable)?;
    let mut policy = PushPolicy::default();
    policy.allow_private.clone_from(&args.fetch_allow);
    let fetcher = Fetcher::new(policy);
    let mut files = Vec::new();
    let mut links = Vec::new();
    let mut taken = HashMap::new();
    for artifact in &artifacts {
        for parts in artifact.parts.chunk_by(are_one_file).filter(|parts| is_saved(&parts[0])) {
            let content = match parts[0].as_url() {
                None => None,
                Some(_) if client.is_own_link(&parts[0]) => Some(client.download(&parts[0]).await?),
                Some(link) if args.fetch_links => Some(fetcher.get(link).await?),
                Some(link) => {
                    links.push(link.into());
                    continue;
                }
            };
            let (path, file) = create(&args.dir, &name(artifact, &parts[0]), &mut taken).map_err(unwritable)?;
            match content {
                Some(content) => receive(content, &path, file, unwritable).await?,
                None => write(file, parts).map_err(unwritable)?,
            }
            files.push(path.display().to_string());
        }
    }
    let saved = Saved { task, files, links };
    output.print(&saved)?;
    agent.advise(&saved.task);
    Ok(())
}

fn are_one_file(first: &Part, next: &Part) -> bool {
    let is_text = |part: &Part| part.as_text().is_some() && !part.is_thought();
    first.filename == next.filename && is_text(first) && is_text(next)
}

fn is_saved(part: &Part) -> bool {
    if part.is_thought() || part.content.is_none() {
        notice!("warning: not saving {}", if part.is_thought() { "a thought" } else { "a part of an unknown kind" });
        return false;
    }
    true
}

/// Fills a new file as its content comes. If that is cut short, even by Ctrl-C, no part of it is left.
async fn receive(
    content: FileStream,
    path: &Path,
    mut file: File,
    unwritable: impl Fn(io::Error) -> io::Error,
) -> Result<(), Failure> {
    let mut unfinished = Unfinished(Some(path));
    let (_bar, mut content) = Transfer::of(&path.file_name().unwrap_or_default().to_string_lossy(), content);
    while let Some(chunk) = content.chunk().await? {
        file.write_all(&chunk).map_err(&unwritable)?;
    }
    unfinished.0.take();
    Ok(())
}

/// Removes its file when it is dropped.
struct Unfinished<'a>(Option<&'a Path>);

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        let _the_first_error_matters_more = self.0.map(std::fs::remove_file);
    }
}

fn write(file: File, parts: &[Part]) -> io::Result<()> {
    let mut file = io::BufWriter::new(file);
    match &parts[0].content {
        Some(Content::Raw(bytes)) => file.write_all(bytes)?,
        Some(Content::Data(data)) => serde_json::to_writer_pretty(&mut file, data)?,
        _ => file.write_all(Artifact::new("", parts.to_vec()).text().as_bytes())?,
    }
    file.flush()
}

/// A safe file name for a part: no folders, no special characters, not hidden, and with an extension.
fn name(artifact: &Artifact, part: &Part) -> String {
    let given = if part.filename.is_empty() { &artifact.name } else { &part.filename };
    let last = given.rsplit(['/', '\\']).next().unwrap_or_default();
    let plain = last.replace(|each: char| !each.is_alphanumeric() && !" .-_+(),".contains(each), "_");
    let plain = plain.trim_matches(['.', ' ', '-']);
    let plain =
        plain[plain.ceil_char_boundary(plain.len().saturating_sub(LONGEST_NAME))..].trim_start_matches(['.', '-']);
    let extension = match &part.content {
        _ if plain.contains('.') || !part.filename.is_empty() && !plain.is_empty() => return plain.into(),
        Some(Content::Text(_)) if part.media_type == "text/markdown" => "md",
        Some(Content::Text(_)) => "txt",
        Some(Content::Data(_)) => "json",
        _ => {
            let known = mime_guess::get_mime_extensions_str(&part.media_type).unwrap_or_default();
            let matching = known.iter().find(|extension| part.media_type.ends_with(&format!("/{extension}")));
            match (matching, known) {
                (Some(extension), _) | (None, [extension]) => extension,
                _ => "bin",
            }
        }
    };
    format!("{}.{extension}", if plain.is_empty() { "artifact" } else { plain })
}

/// A new file under this name or a numbered one. It follows no link, and replaces nothing.
fn create(folder: &Path, name: &str, taken: &mut HashMap<String, u32>) -> io::Result<(PathBuf, File)> {
    let name = &if is_device(name) { format!("_{name}") } else { name.into() };
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    let count = taken.entry(name.clone()).or_default();
    loop {
        *count += 1;
        let path = folder.join(if *count == 1 { name.clone() } else { format!("{stem}-{count}{extension}") });
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            file => return Ok((path, file?)),
        }
    }
}

/// Whether Windows reserves this name for a device. Checked everywhere, since a folder may be copied to Windows.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    ["CON", "PRN", "AUX", "NUL"].contains(&&*stem)
        || stem.strip_suffix(char::is_numeric).is_some_and(|port| ["COM", "LPT"].contains(&port))
}

impl Show for Saved {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        self.task.show(out)?;
        self.files.iter().try_for_each(|file| out.field("Saved", file))?;
        self.links.iter().try_for_each(|link| out.field("Link", link))
    }
}
