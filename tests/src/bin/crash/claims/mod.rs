//! The claims example under load, with its two peers, which are killed as well.

mod check;
mod customers;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use axum::routing::post;
use fastrand::Rng;
use parking_lot::Mutex;
use triwire::log::Checkpoint;
use triwire_tests::Gate;

use crate::server::Victim;
use crate::{Options, Target, load, pause};

/// The key of the operator's API.
pub(crate) const ADMIN_KEY: &str = "crash-check";

/// A guarantee that the server is made to break, by forgetting what it rests on.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Forget {
    /// That a payment has begun
    Starts,
    /// That the fraud agent has taken the claim
    Results,
    /// What the customer was told
    Reports,
    /// That remote tasks are to be canceled
    Cancels,
}

impl Forget {
    pub(crate) fn covers(self, saved: &Checkpoint) -> bool {
        match self {
            Self::Starts => saved.value["stage"] == "started",
            Self::Results => saved.key == "triwire/step/fraud/send",
            Self::Reports => saved.key.starts_with("triwire/report/"),
            Self::Cancels => saved.value["stage"] == "deferred",
        }
    }
}

/// How often each account was paid. Each claim has accounts of its own.
type Books = Arc<Mutex<HashMap<String, u32>>>;

/// The two agents and the bank.
pub(crate) struct Others {
    peers: [Victim; 2],
    bank_port: u16,
    books: Books,
}

impl Others {
    pub(crate) async fn start(home: &Path) -> Result<Self> {
        let peer = |name: &str| {
            let store = format!("--store=sqlite:{}", home.join(name).display());
            Victim::start(None, &["--assess".into()], &[store])
        };
        let books = Books::default();
        let booked = books.clone();
        // It ignores the idempotency key, and is slow to say that it has paid.
        let pay = async move |account: String| {
            *booked.lock().entry(account).or_default() += 1;
            pause(fastrand::u64(..400)).await;
            "paid"
        };
        let bank = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let bank_port = bank.local_addr()?.port();
        tokio::spawn(axum::serve(bank, axum::Router::new().route("/", post(pay))).into_future());
        Ok(Self { peers: [peer("fraud.db")?, peer("cost.db")?], bank_port, books })
    }

    /// The arguments that make this program the claims agent.
    pub(crate) fn role(&self) -> String {
        format!("--claims={},{},{}", self.peers[0].port, self.peers[1].port, self.bank_port)
    }
}

/// Gives what was done, and the faults that were found.
pub(crate) async fn try_out(
    mut target: impl Target,
    mut others: Others,
    options: &Options,
) -> Result<(String, Vec<String>)> {
    let mut random = Rng::with_seed(options.seed);
    let clients = load::clients(target.port()).await?;
    let stop = Gate::new();
    let customers = customers::start(&clients, target.port(), &mut random, &stop)?;
    let mut peer_kills = 0;
    for kill in 0..options.kills {
        if options.moves_store_at(kill) {
            target.move_store(&mut random).await?;
        }
        if random.u8(..3) > 0 {
            target.strike(&mut random).await?;
            continue;
        }
        pause(random.u64(100..600)).await;
        let peer = &mut others.peers[random.usize(..2)];
        peer.kill().await?;
        pause(random.u64(..300)).await;
        peer.restart(&mut random)?;
        peer_kills += 1;
    }
    stop.cancel();

    let mut report = check::Report::default();
    let claims = report.check_claims(&clients[0], customers.join_all().await, &others.books).await?;
    for peer in &others.peers {
        report.check_peer(&load::clients(peer.port).await?[0], options.forget.is_empty()).await?;
    }
    let done = target.conclude(&mut report.faults).await?;
    report.check_logs(&*target.store().await?, &claims).await?;
    Ok((format!("{done}, {peer_kills} kills of a peer: {report}"), report.faults))
}
