//! What a SQLite store costs as it grows tenfold.

use super::server::{Peer, Server};
use super::{run, shown};
use crate::Result;

pub async fn print(seconds: f64) -> Result<()> {
    let home = tempfile::tempdir_in("target")?;
    let store = [format!("--store=sqlite:{}", std::path::absolute(home.path().join("tasks.db"))?.display())];
    println!("\n| Tasks | File, MiB | Start-up, ms | Get, ms | First page, ms | Memory, MiB |\n|{}", "--:|".repeat(6));
    for (more, stored) in [(100_000, 100_000), (900_000, 1_000_000)] {
        let server = Server::start(Peer::Triwire, &[], &store, &[]).await?;
        let memory = run(&server, "memory", [format!("--count={more}")]).await?["rss_mib"].clone();
        server.kill().await?;
        let mut start_ups = Vec::new();
        for _ in 0..5 {
            let server = Server::start(Peer::Triwire, &[], &store, &[]).await?;
            // The port opens before the store does, so the first answer is what counts.
            let began = std::time::Instant::now();
            triwire_client::ClientFactory::new().card(&server.url).await?;
            start_ups.push((server.start_up + began.elapsed()).as_secs_f64() * 1e3);
            server.kill().await?;
        }
        start_ups.sort_by(f64::total_cmp);
        let server = Server::start(Peer::Triwire, &[], &store, &[]).await?;
        let flags = || [format!("--seconds={seconds}"), "--count=0".into(), "--connections=1".into()];
        let (list, get) = (run(&server, "list", flags()).await?, run(&server, "get", flags()).await?);
        server.kill().await?;
        let file = home.path().join("tasks.db").metadata()?.len() as f64 / 1_048_576.0;
        let figures =
            [Some(file), Some(start_ups[2]), get["p50_ms"].as_f64(), list["p50_ms"].as_f64(), memory.as_f64()];
        println!("| {stored} | {} |", figures.map(|figure| figure.map(shown).unwrap_or_default()).join(" | "));
    }
    Ok(())
}
