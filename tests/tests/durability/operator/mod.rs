//! What an operator finds, mends, erases, encrypts and copies.

mod copying;
mod encryption;
mod erasing;
mod finding;
mod mending;

use std::fmt::Debug;
use std::path::Path;

#[track_caller]
fn assert_says<T: Debug>(result: triwire::Result<T>, words: &str) {
    let error = result.unwrap_err();
    assert!(error.to_string().contains(words), "{error:?}");
}

/// Whether any file in or below this folder holds these bytes.
fn holds(folder: &Path, text: &str) -> bool {
    let has_text = |bytes: Vec<u8>| bytes.windows(text.len()).any(|window| window == text.as_bytes());
    triwire_tests::files::objects_in(folder).into_iter().filter_map(|path| std::fs::read(path).ok()).any(has_text)
}
