//! The SQLite file: its format, and the files that are not it.

use std::path::{Path, PathBuf};

use triwire::{Client, ErrorKind, Handler, SqliteStore};

fn files_in(home: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = std::fs::read_dir(home).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect();
    files.sort();
    files
}

async fn assert_refused_untouched(path: &Path, words: &str) {
    let before = files_in(path.parent().unwrap());
    let error = SqliteStore::open(path).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Setup && error.message().contains(words), "{error:?}");
    assert!(error.message().contains(path.to_str().unwrap()) && before == files_in(path.parent().unwrap()));
}

#[tokio::test]
async fn a_file_that_is_not_ours_is_refused_untouched() {
    let home = tempfile::tempdir().unwrap();
    let (notes, other) = (home.path().join("notes.txt"), home.path().join("other.db"));
    std::fs::write(&notes, "my notes").unwrap();
    let db = rusqlite::Connection::open(&other).unwrap();
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA user_version = 1; CREATE TABLE tasks (id)").unwrap();
    for path in [notes, other] {
        assert_refused_untouched(&path, "not a Triwire task store").await;
    }
    assert!(
        SqliteStore::open(home.path().join("missing/tasks.db")).await.unwrap_err().message().contains("No such file")
    );
}

#[tokio::test]
async fn a_file_of_a_newer_format_is_refused_untouched() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("tasks.db");
    drop(SqliteStore::open(&path).await.unwrap());
    let newer = rusqlite::Connection::open(&path).unwrap();
    newer.pragma_update(None, "user_version", SqliteStore::FORMAT + 1).unwrap();
    // So far only the write-ahead log says so.
    assert!(SqliteStore::open(&path).await.unwrap_err().message().contains("newer Triwire"));
    drop(newer);
    assert_refused_untouched(&path, "newer Triwire").await;
}

#[tokio::test]
async fn one_server_has_the_file_at_a_time_and_only_its_user_can_read_it() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("tasks.db");
    let first = SqliteStore::open(&path).await.unwrap();
    assert_refused_untouched(&path, "another server").await;
    #[cfg(unix)]
    for (file, _) in files_in(home.path()) {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o077, 0, "{file:?}");
    }
    drop(first);
    SqliteStore::open(&path).await.unwrap();
}

#[tokio::test]
async fn a_backup_of_a_store_in_use_opens_whole() {
    let home = tempfile::tempdir().unwrap();
    let store = std::sync::Arc::new(SqliteStore::open(home.path().join("tasks.db")).await.unwrap());
    let builder = || Handler::builder(triwire_agents::Demo::card(), triwire_agents::Demo);
    let task =
        Client::new(builder().shared_store(store.clone()).build()).send("ask").await.unwrap().into_task().unwrap();
    let copy = home.path().join("copy.db");
    store.back_up(&copy).await.unwrap();
    assert!(store.back_up(&copy).await.unwrap_err().message().contains("exists"));
    let restored = Client::new(builder().store(SqliteStore::open(&copy).await.unwrap()).build());
    assert_eq!(restored.send(task.answer("blue")).await.unwrap().text(), "blue");
}

#[cfg(unix)]
#[tokio::test]
async fn a_backup_that_fails_leaves_no_file() {
    let home = tempfile::tempdir().unwrap();
    let (path, copy) = (home.path().join("tasks.db"), home.path().join("copy.db"));
    let store = SqliteStore::open(&path).await.unwrap();
    std::fs::remove_file(path).unwrap();
    assert!(store.back_up(&copy).await.is_err() && !copy.exists());
}
