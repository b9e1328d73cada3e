//! What the tests of files share.

use std::path::{Path, PathBuf};

use futures_util::{StreamExt, stream};
use triwire::{Client, FileStream, Part, Task};

use crate::{Gate, eventually};

/// The bytes of the demo agent's `file N`.
pub fn pattern(size: usize) -> Vec<u8> {
    (0..size).map(|index| (index % 251) as u8).collect()
}

/// A file that stops after this many bytes until the gate opens, and then ends.
pub fn held_at(size: usize, gate: &Gate) -> FileStream {
    let rest = gate.clone().cancelled_owned();
    let rest = stream::once(async {
        rest.await;
        Vec::new()
    });
    FileStream::new(stream::iter([pattern(size)]).chain(rest).map(Ok::<_, triwire::Error>))
}

/// The first part of a task's first artifact.
#[track_caller]
pub fn first_result(task: &Task) -> &Part {
    task.artifacts.first().map(|artifact| &artifact.parts[0]).unwrap_or_else(|| panic!("no result: {task:?}"))
}

/// All of a part's content, as this client gets it.
pub async fn downloaded(client: &Client, part: &Part) -> triwire::Result<Vec<u8>> {
    Ok(client.download(part).await?.bytes(usize::MAX).await?.into())
}

/// Everything in a folder of files but the key for links, at any depth.
pub fn objects_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let objects = entries.flat_map(|path| if path.is_file() { vec![path] } else { objects_in(&path) });
    objects.filter(|path| !path.ends_with("link-key")).collect()
}

/// How many whole files a folder of files has.
pub fn files_in(folder: &Path) -> usize {
    objects_in(folder).iter().filter(|path| path.ends_with("content")).count()
}

/// Waits until nothing is left of any file in a folder.
pub async fn until_empty(folder: &Path) {
    eventually("no file is left", async || objects_in(folder).is_empty().then_some(())).await;
}
