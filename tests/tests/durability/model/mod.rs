//! Random callers, faults and restarts against the handler, on a fake clock. Whatever happens, all observers must
//! agree on one history.

mod oracle;
mod world;

use std::time::Duration;

use fastrand::Rng;
use tokio::task::JoinSet;
use tokio::time::sleep;
use triwire::{Client, Message, Result, SendMessageResponse, TaskStream};
use world::World;

use oracle::Seen;

const SEEDS: u64 = 40;
const STEPS: usize = 120;

#[test]
fn all_observers_agree_on_one_history() {
    let mut totals = std::collections::BTreeMap::new();
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
        runtime.block_on(play(Rng::with_seed(seed))).into_iter().for_each(|kind| *totals.entry(kind).or_insert(0) += 1);
    }
    // The seeds must reach every kind of turn that a task can take.
    for kind in ["answered", "canceled", "Crash", "Handover", "Signal", "Deadline", "gave up"] {
        assert!(totals.get(kind).is_some_and(|&count| count >= 3), "{kind}: {totals:?}");
    }
}

async fn play(mut random: Rng) -> Vec<String> {
    let (world, mut callers) = (World::start(), JoinSet::new());
    for _ in 0..STEPS {
        let (client, ids) = (world.client(), world.task_ids().await);
        let id = random.choice(ids.iter().take(8)).cloned().unwrap_or_default();
        let script = Message::user(*random.choice(&["3", "9", "40", "ask", "wait", "wait"]).unwrap());
        match random.u8(..20) {
            0..=1 => drop(callers.spawn(async move { sent(client.send(script).await) })),
            2..=4 => drop(callers.spawn(async move { observe(client.stream(script).await).await })),
            5..=6 => drop(callers.spawn(async move { sent(client.send(Message::user("4").with_task_id(id)).await) })),
            7 => drop(
                callers.spawn(async move { client.cancel_task(id).await.ok().map(|task| Seen::Task(task.into())) }),
            ),
            8..=9 => drop(callers.spawn(signal(world.handler(), id, random.u32(..)))),
            10..=11 => drop(callers.spawn(async move { observe(client.subscribe(id).await).await })),
            12 => drop(callers.spawn(replay(client, id))),
            13 => world.set_failing(random.u8(..3) == 0),
            14 => world.restart(random.bool()).await,
            _ => sleep(Duration::from_millis(random.u64(..1500))).await,
        }
        if random.bool() {
            tokio::task::yield_now().await;
        }
    }
    world.set_failing(false);
    world.let_all_end().await;
    let seen = tokio::time::timeout(Duration::from_secs(3600), callers.join_all()).await.expect("a caller hung");
    oracle::check(&world.logs().await, seen.into_iter().flatten())
}

fn sent(result: Result<SendMessageResponse>) -> Option<Seen> {
    result.ok()?.into_task().inspect(|task| assert!(task.state().is_settled())).map(|task| Seen::Task(task.into()))
}

async fn signal(handler: triwire::Handler, id: String, value: u32) -> Option<Seen> {
    (handler.signal(&id, value).await.ok()? > 0).then_some(Seen::Signaled(id, value))
}

async fn replay(client: Client, id: String) -> Option<Seen> {
    observe(client.subscribe_after(id, 0).await).await
}

/// Once a stream is open, nothing that happens to the server may break it.
async fn observe(stream: Result<TaskStream>) -> Option<Seen> {
    let (mut stream, mut events) = (stream.ok()?, Vec::new());
    while let Some(event) = stream.next().await {
        events.push((stream.position().unwrap(), event.unwrap()));
    }
    Some(Seen::Events(events))
}
