//! Watching, recording and replaying the traffic of an agent that somebody else wrote.
//!
//! ```no_run
//! use triwire::tap::{Recorder, Replay, RunningTap, Tap};
//!
//! # async fn record_and_replay() -> triwire::Result<()> {
//! let recorder = Recorder::open("agent.jsonl")?;
//! let tap = Tap::new("http://127.0.0.1:41241")?.watch(move |record| recorder.write(record).unwrap());
//! let tap = RunningTap::bind(tap, "127.0.0.1:0").await?;
//! triwire::connect(&tap.url()).await?.send("hello").await?;
//! tap.shutdown().await;
//!
//! let fake = triwire::Server::replaying(Replay::open("agent.jsonl")?).bind("127.0.0.1:0").await?;
//! triwire::connect(&fake.url()).await?.send("hello").await?;
//! # Ok(()) }
//! ```

use std::io::Write;
use std::net::SocketAddr;

use tokio::net::ToSocketAddrs;
use triwire_core::{Call, CallContext, Error, ErrorKind, Interceptor, Limits, Reply, Request, Response, Result};
use triwire_http::{HostKind, server};
use triwire_rest::RestServer;
pub use triwire_tap::*;

use crate::Server;
use crate::server::address::reachable;
use crate::server::browser::AllowedHosts;
use crate::server::listener::{self, Connections};
use crate::server::signals::Signals;

/// A [`Tap`] that listens until it is dropped.
#[derive(Debug)]
#[must_use = "the tap stops when this is dropped"]
pub struct RunningTap {
    address: SocketAddr,
    tap: Tap,
    connections: Connections,
}

impl RunningTap {
    /// Listens at this address. On loopback it answers only to the names of loopback, since the agent no longer sees
    /// the name that a web page may have rebound.
    ///
    /// # Errors
    ///
    /// If the port cannot be listened at.
    pub async fn bind(tap: Tap, address: impl ToSocketAddrs) -> Result<Self> {
        let listener = listener::bind(address).await?;
        let address = listener.address;
        let is_loopback = HostKind::of_address(address.ip()).names_loopback();
        let served = tap.clone();
        let connections = Connections::new(&Limits::default(), None, move |request, _| {
            if is_loopback && AllowedHosts(Vec::new()).check(&request).is_err() {
                server::discard(request.into_body());
                let error = Error::new(ErrorKind::Forbidden, "the tap answers only to the names of loopback");
                return Box::pin(std::future::ready(RestServer::refuse(&error)));
            }
            let tap = served.clone();
            Box::pin(async move { tap.handle(request).await })
        });
        connections.accept(listener);
        Ok(Self { address, tap, connections })
    }

    /// The address that it listens at, with the port that the system chose for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL to give a caller on this machine in place of the agent's.
    pub fn url(&self) -> String {
        format!("http://{}", reachable(self.address))
    }

    /// Prints this on standard error, and waits for Ctrl-C or SIGTERM.
    ///
    /// # Errors
    ///
    /// If signals cannot be heard.
    pub async fn announce_until_signal(&self, announcement: &str) -> Result<()> {
        let mut signals =
            Signals::new().map_err(|cause| Error::caused_by(ErrorKind::Setup, "cannot hear signals", &cause))?;
        let _nobody_reads = writeln!(std::io::stderr(), "{announcement}");
        signals.next().await;
        Ok(())
    }

    /// Cuts every connection, and waits until the watchers have had the last record.
    pub async fn shutdown(self) {
        drop(self.connections);
        self.tap.until_idle().await;
    }
}

impl Server {
    /// A server of this fake, with its recorded cards. Anybody may get the extended one.
    pub fn replaying(replay: Replay) -> Self {
        let mut server = Self::new(replay.card(), replay.clone());
        server.has_bare_grpc = replay.has_bare_grpc_address();
        let server = match replay.extended_card() {
            Some(card) => server.extended_card(card).allow_anonymous_extended_card(),
            None => server,
        };
        server.interceptor(ForTenant { tenant: String::new(), replay })
    }

    /// Serves this fake as [another agent](Server::agent), without its extended card.
    ///
    /// # Errors
    /// As [`Server::agent`].
    pub fn replaying_for(self, tenant: impl Into<String>, replay: Replay) -> Result<Self> {
        let tenant = tenant.into();
        Ok(self.agent(&tenant, replay.card(), replay.clone())?.interceptor(ForTenant { tenant, replay }))
    }
}

/// A fake's part in the calls of its own tenant.
struct ForTenant {
    tenant: String,
    replay: Replay,
}

/// Says whose fake has taken a call. It travels in the call's locals.
#[derive(Clone)]
struct TakenBy(String);

impl Interceptor for ForTenant {
    async fn before(&self, context: &mut CallContext, request: &mut Request) -> Result<Option<Response>> {
        if request.tenant() != self.tenant {
            return Ok(None);
        }
        context.locals.insert(TakenBy(self.tenant.clone()));
        self.replay.before(context, request).await
    }

    async fn after(&self, call: &Call, result: &mut Result<Reply>) {
        if call.context.locals.get().is_some_and(|TakenBy(tenant)| *tenant == self.tenant) {
            self.replay.after(call, result).await;
        }
    }
}
