//! Callgrind's counts of what a server does in a send. Unlike times, they hardly depend on the machine or its load.

use std::collections::HashMap;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::process::Command;

use super::store::fill;
use crate::Result;
use crate::load::endpoint::Endpoint;
use crate::load::{Options, ensure};

/// The command that a server must run under. Without these sizes, callgrind would simulate this machine's caches.
pub const CALLGRIND: [&str; 6] =
    ["valgrind", "--tool=callgrind", "--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"];

const WARM_UP_SENDS: u64 = 500;

pub async fn send(options: &Options, endpoint: &Endpoint) -> Result<Value> {
    let pid = options.pid.ok_or("counting needs --pid")?;
    fill(options, endpoint, WARM_UP_SENDS).await?;
    tell_callgrind("--zero", pid).await?;
    fill(options, endpoint, options.count).await?;
    tell_callgrind("--dump", pid).await?;
    let dump = std::fs::read_to_string(format!("/proc/{pid}/cwd/callgrind.out.{pid}.1"))?;
    let totals = totals(&dump).ok_or("callgrind's dump has no totals")?;
    let per_send = |event| totals.get(event).map(|total| total / options.count as f64).ok_or("a count is missing");
    Ok(json!({
        "errors": 0,
        "instructions": per_send("Ir")?,
        "code_misses": per_send("I1mr")?,
        "data_misses": per_send("D1mr")? + per_send("D1mw")?,
    }))
}

async fn tell_callgrind(action: &str, pid: u32) -> Result<()> {
    let mut control = Command::new("callgrind_control");
    let status = control.args([action, &pid.to_string()]).stdout(Stdio::null()).stderr(Stdio::null()).status().await?;
    ensure(status.success(), "the server does not run under callgrind")
}

/// The total of each event, by callgrind's name for it.
fn totals(dump: &str) -> Option<HashMap<&str, f64>> {
    let words = |label| dump.lines().find_map(|line| line.strip_prefix(label)).map(str::split_whitespace);
    words("events:")?.zip(words("totals:")?).map(|(event, total)| Some((event, total.parse().ok()?))).collect()
}
