//! Noticing that an agent's source has changed.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tokio::sync::watch;
use tokio::task::spawn_blocking;
use walkdir::{DirEntry, WalkDir};

const INTERVAL: Duration = Duration::from_millis(500);
const SOURCE_EXTENSIONS: [&str; 6] = ["py", "js", "mjs", "cjs", "ts", "mts"];

/// Looks at the directory now, and gives the future that says when it differs.
pub(super) async fn watch(directory: PathBuf, changed: watch::Sender<()>) -> impl Future<Output = ()> {
    let look = move || {
        let directory = directory.clone();
        spawn_blocking(move || sources(&directory))
    };
    let mut before = look().await.unwrap_or_default();
    async move {
        loop {
            tokio::time::sleep(INTERVAL).await;
            let now = look().await.unwrap_or_default();
            if now != before {
                changed.send_replace(());
            }
            before = now;
        }
    }
}

fn sources(directory: &Path) -> Vec<(PathBuf, SystemTime)> {
    let is_source = |entry: &DirEntry| {
        entry.path().extension().is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|known| extension == *known))
    };
    let entries = WalkDir::new(directory).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| entry.depth() == 0 || !is_installed_or_hidden(entry)).flatten();
    let with_time = |entry: DirEntry| {
        let modified = entry.metadata().ok()?.modified().ok()?;
        Some((entry.into_path(), modified))
    };
    entries.filter(is_source).filter_map(with_time).collect()
}

fn is_installed_or_hidden(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_virtual_environment = entry.file_type().is_dir() && entry.path().join("pyvenv.cfg").exists();
    name.starts_with('.') || name == "node_modules" || is_virtual_environment
}
