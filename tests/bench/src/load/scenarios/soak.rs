//! Every kind of call at once, on all three bindings, by callers of whom many just leave.

use std::time::{Duration, Instant};

use futures::future::try_join_all;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::calls::{converse, echo};
use super::streams::{Sleeper, snapshot, stream_chunks};
use crate::Result;
use crate::load::client::Client;
use crate::load::endpoint::{Binding, Endpoint};
use crate::load::measure::rss_mib;
use crate::load::{Options, TIMEOUT};

const SAMPLES: u32 = 10;

/// The first error ends it.
pub async fn soak(options: &Options) -> Result<Value> {
    let (began, length) = (Instant::now(), Duration::from_secs_f64(options.seconds));
    let caller = async |index: usize| {
        let endpoint = Endpoint::of([Binding::JsonRpc, Binding::Rest, Binding::Grpc][index % 3], options).await?;
        let mut rounds = 0_u64;
        while began.elapsed() < length {
            timeout(TIMEOUT, round(&endpoint)).await??;
            rounds += 1;
        }
        Result::Ok(rounds)
    };
    let sampling = async {
        let mut curve = Vec::new();
        for _ in 0..SAMPLES {
            sleep(length / SAMPLES).await;
            curve.push(rss_mib(options.pid).map(f64::round));
        }
        Result::Ok(curve)
    };
    let (rounds, curve) = tokio::try_join!(try_join_all((0..options.connections).map(caller)), sampling)?;
    let growth = curve[curve.len() - 1].zip(curve[curve.len() / 2 - 1]).map(|(end, half_way)| end - half_way);
    Ok(json!({ "errors": 0, "rounds": rounds.iter().sum::<u64>(), "rss_mib_by_time": curve, "late_mib": growth }))
}

async fn round(endpoint: &Endpoint) -> Result<()> {
    let mut client = Client::connect(endpoint).await?;
    for _ in 0..20 {
        echo(&mut client).await?;
    }
    converse(&mut client).await?;
    stream_chunks(&mut client, 100).await?;
    client.list(50).await?;
    Sleeper::open(endpoint).await?.cancel(&mut client).await?;
    // The connection is dropped in mid-stream. The pause keeps the system from running out of ports.
    snapshot(&mut client.stream("stream 20 2".into()).await?).await?;
    drop(client);
    sleep(Duration::from_millis(100)).await;
    Ok(())
}
