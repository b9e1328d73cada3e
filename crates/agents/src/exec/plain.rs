//! A command's output as text.

use tokio::io::AsyncReadExt;
use tokio::process::ChildStdout;
use triwire_server::AgentError;

use super::Allowance;
use crate::text::Output;

pub(super) async fn relay(
    mut stdout: ChildStdout,
    mut allowance: Allowance,
    output: &mut Output,
) -> Result<(), AgentError> {
    let mut unsent = Vec::with_capacity(64 << 10);
    loop {
        let read = stdout.read_buf(&mut unsent).await?;
        allowance.spend(read)?;
        // What is not UTF-8 at the very end may be a character whose other bytes are still to come.
        let held = unsent.utf8_chunks().last().filter(|_| read > 0).map_or(0, |chunk| chunk.invalid().len());
        let ready = unsent.len() - held;
        output.write(String::from_utf8_lossy(&unsent[..ready]).into()).await?;
        unsent.drain(..ready);
        if read == 0 {
            return Ok(());
        }
    }
}
