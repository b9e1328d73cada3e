//! A disk that keeps only what was synced.
//!
//! A program that links this has its `fsync` and `fdatasync`, and so has the SQLite inside it. Each sync of a watched file
//! copies that file to an image. After a kill, [`cut_power`] puts the images in the files' places.

#![cfg(target_os = "linux")]

use std::ffi::c_int;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::{fs, io};

static DISK: OnceLock<Disk> = OnceLock::new();

struct Disk {
    files: [PathBuf; 2],
    is_honest: bool,
    copying: Mutex<()>,
}

/// From now on, notes what this process syncs of a SQLite database. A disk that is not honest never keeps its
/// write-ahead log, and says that it has.
pub fn watch(database: &Path, is_honest: bool) {
    DISK.get_or_init(|| Disk { files: files_of(database), is_honest, copying: Mutex::new(()) });
}

/// Drops all that was written to the database since it was last synced. No process may have it open.
pub fn cut_power(database: &Path) -> io::Result<()> {
    for file in files_of(database).into_iter().chain([with_suffix(database, "-shm")]) {
        if file.exists() {
            fs::remove_file(&file)?;
        }
        if image_of(&file).exists() {
            fs::copy(image_of(&file), &file)?;
        }
    }
    Ok(())
}

fn files_of(database: &Path) -> [PathBuf; 2] {
    [database.into(), with_suffix(database, "-wal")]
}

fn image_of(file: &Path) -> PathBuf {
    with_suffix(file, ".synced")
}

fn with_suffix(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl Disk {
    fn keep(&self, descriptor: c_int) -> io::Result<()> {
        let file = fs::read_link(format!("/proc/self/fd/{descriptor}"))?;
        if file == self.files[0] || file == self.files[1] && self.is_honest {
            let _one_at_a_time = self.copying.lock();
            // By way of another name, so that a kill leaves the old image or the new.
            let partial = with_suffix(&file, ".partial");
            fs::copy(&file, &partial)?;
            fs::rename(partial, image_of(&file))?;
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn fsync(descriptor: c_int) -> c_int {
    let synced = match DISK.get() {
        Some(disk) => disk.keep(descriptor),
        // SAFETY: whoever calls `fsync` keeps the descriptor open until that returns.
        None => rustix::fs::fsync(unsafe { BorrowedFd::borrow_raw(descriptor) }).map_err(io::Error::from),
    };
    if synced.is_ok() { 0 } else { -1 }
}

#[unsafe(no_mangle)]
extern "C" fn fdatasync(descriptor: c_int) -> c_int {
    fsync(descriptor)
}
