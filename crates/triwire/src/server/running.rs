use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio_rustls::TlsAcceptor;
use triwire_core::{AgentCard, Binding, Error, ErrorKind, Result};
use triwire_http::CARD_PATHS;
use triwire_server::Handler;

use super::address::{Base, reachable};
use super::front::Front;
use super::listener::{Connections, Listener};

/// A server that is listening. Dropping it cuts every connection; [`Running::shutdown`] is the gentle way.
///
/// It displays as a few lines that say where it can be reached.
#[derive(Debug)]
#[must_use = "the server stops when this is dropped"]
pub struct Running {
    front: Arc<Front>,
    connections: Connections,
    address: SocketAddr,
    drain_delay: Duration,
    grace: Duration,
}

impl Running {
    pub(super) fn new(
        front: Front,
        main: Listener,
        grpc: Option<Listener>,
        tls: Option<TlsAcceptor>,
        drain_delay: Duration,
        grace: Duration,
    ) -> Self {
        let (front, address) = (Arc::new(front), main.address);
        let answering = front.clone();
        let connections = Connections::new(&front.handler.limits(), tls, move |request, ends| {
            answering.clone().handle(request, ends)
        });
        [Some(main), grpc].into_iter().flatten().for_each(|listener| connections.accept(listener));
        Self { front, connections, address, drain_delay, grace }
    }

    /// The address that it listens at, with the port that the system chose for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL by which a client on this machine finds it.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.front.addresses.tls { "https" } else { "http" }, reachable(self.address))
    }

    /// The card, as a client on this machine gets it.
    pub fn card(&self) -> AgentCard {
        self.front.cards.public_at(&self.base())
    }

    /// The handler behind the bindings, to call in this process.
    pub fn handler(&self) -> &Handler {
        &self.front.handler
    }

    /// Serves on for the drain delay, stops listening, and gives running tasks the grace period to end.
    pub async fn shutdown(self) {
        self.drain(self.drain_delay, self.grace).await;
    }

    /// Says where it listens on standard error, and shuts down on Ctrl-C or SIGTERM. A second signal cuts the wait.
    pub async fn until_signal(self) -> Result<()> {
        self.announce_until_signal(&self.to_string()).await
    }

    /// The same, with your own words. They are printed only once a signal would be handled.
    pub async fn announce_until_signal(&self, announcement: &str) -> Result<()> {
        let mut signals =
            Signals::new().map_err(|cause| Error::caused_by(ErrorKind::Setup, "cannot hear signals", &cause))?;
        eprintln!("{announcement}");
        signals.next().await;
        tokio::select! {
            () = self.drain(self.drain_delay, self.grace) => {}
            () = signals.next() => self.drain(Duration::ZERO, Duration::ZERO).await,
        }
        Ok(())
    }

    async fn drain(&self, delay: Duration, grace: Duration) {
        tokio::time::sleep(delay).await;
        self.connections.close();
        self.handler().shutdown(grace).await;
        self.connections.closed().await;
    }

    fn base(&self) -> Base {
        self.front.addresses.local_base(Some(self.address))
    }
}

impl fmt::Display for Running {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let card = self.card();
        writeln!(f, "{} is listening at {}", card.name, self.address)?;
        write!(f, "  {:<10} {}", "Card", self.base().url(CARD_PATHS[0]))?;
        for interface in
            card.supported_interfaces.iter().filter(|each| !triwire_v03::is_version(&each.protocol_version))
        {
            write!(f, "\n  {:<10} {}", interface.protocol_binding, interface.url)?;
            if interface.protocol_binding == Binding::Grpc.name()
                && let Some((_, bare)) = interface.url.split_once("://")
            {
                write!(f, " (the JS and Python gRPC clients need --public-grpc-url {bare})")?;
            }
        }
        Ok(())
    }
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
