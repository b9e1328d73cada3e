//! A program's standard error, as part of our log.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStderr;

const LOGGED_LINE_BYTES: u64 = 4096;
const LOGGED_BYTES: u64 = 1 << 20;

pub(super) async fn log(program: String, errors: ChildStderr) -> io::Result<u64> {
    let mut errors = BufReader::new(errors).take(LOGGED_BYTES);
    let mut line = Vec::new();
    while (&mut errors).take(LOGGED_LINE_BYTES).read_until(b'\n', &mut line).await? > 0 {
        tracing::warn!(target: "triwire_agents::program", program, stderr = ?String::from_utf8_lossy(line.trim_ascii_end()));
        line.clear();
    }
    tokio::io::copy(&mut errors.into_inner(), &mut tokio::io::sink()).await
}
