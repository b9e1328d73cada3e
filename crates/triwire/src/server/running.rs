//! A server that is listening, and how it stops.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use triwire_core::{AgentCard, Binding, Error, ErrorKind, Result};
use triwire_http::CARD_PATHS;
use triwire_server::Handler;

use super::address::{Base, reachable};
use super::front::Front;
use super::listener::{Connections, Listener};
use super::options::{MonitoringOptions, ShutdownTimes};
use super::security::Acceptor;
use super::signals::Signals;
use super::{telemetry, v03};

pub(super) struct Ports {
    pub(super) main: Listener,
    pub(super) grpc: Option<Listener>,
    pub(super) metrics: Option<Listener>,
}

/// A server that is listening. Dropping it cuts every connection; [`Running::shutdown`] is the gentle way.
///
/// It displays as a few lines that say where it can be reached.
#[derive(Debug)]
#[must_use = "the server stops when this is dropped"]
pub struct Running {
    front: Arc<Front>,
    connections: Connections,
    address: SocketAddr,
    /// The metrics' own port. It stays open through a shutdown, which is when an operator watches.
    metrics: Option<(SocketAddr, Connections)>,
    shutdown_times: ShutdownTimes,
    monitoring: MonitoringOptions,
}

impl Running {
    pub(super) fn new(
        front: Front,
        Ports { main, grpc, metrics }: Ports,
        tls: Option<Acceptor>,
        shutdown_times: ShutdownTimes,
        monitoring: MonitoringOptions,
    ) -> Self {
        let front = Arc::new(front);
        let limits = front.handler.limits();
        let address = main.address;
        let served = front.clone();
        let connections = Connections::new(&limits, tls, move |request, info| served.clone().handle(request, info));
        connections.accept(main);
        if let Some(grpc) = grpc {
            connections.accept(grpc);
        }
        let metrics = metrics.map(|listener| {
            let address = listener.address;
            let served = front.clone();
            let connections = Connections::new(&limits, None, move |request, _| served.on_metrics_port(request));
            connections.accept(listener);
            (address, connections)
        });
        Self { front, connections, address, metrics, shutdown_times, monitoring }
    }

    /// The address that it listens at, with the port that the system chose for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL by which a client on this machine finds it.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.front.addresses.tls { "https" } else { "http" }, reachable(self.address))
    }

    /// The URL at which a scraper on this machine finds its metrics.
    pub fn metrics_url(&self) -> String {
        let own = self.metrics.as_ref().map(|(address, _)| format!("http://{}", reachable(*address)));
        own.unwrap_or_else(|| self.url()) + "/metrics"
    }

    /// The card, as a client on this machine gets it.
    pub fn card(&self) -> AgentCard {
        self.front.cards.public_at(&self.base())
    }

    /// The handler behind the bindings, to call in this process.
    pub fn handler(&self) -> &Handler {
        &self.front.handler
    }

    /// Serves on, unready, for the drain delay, stops listening, and gives running tasks the grace period to end.
    pub async fn shutdown(self) {
        self.drain(self.shutdown_times).await;
    }

    /// Says where it listens on standard error, and shuts down on Ctrl-C or SIGTERM. A second signal cuts the wait.
    pub async fn until_signal(self) -> Result<()> {
        self.announce_until_signal(&self.to_string()).await
    }

    /// Does what [`until_signal`](Self::until_signal) does, with your own announcement. That is printed only once a signal would be handled.
    pub async fn announce_until_signal(&self, announcement: &str) -> Result<()> {
        let mut signals =
            Signals::new().map_err(|cause| Error::caused_by(ErrorKind::Setup, "cannot hear signals", &cause))?;
        telemetry::announce(&self.monitoring, announcement);
        signals.next().await;
        tokio::select! {
            () = self.drain(self.shutdown_times) => {}
            () = signals.next() => self.drain(ShutdownTimes::default()).await,
        }
        Ok(())
    }

    async fn drain(&self, ShutdownTimes { delay, grace }: ShutdownTimes) {
        self.front.monitor.draining.cancel();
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
        let is_older = |name: &str| v03::VERSIONS.iter().any(|version| version.is_named(name));
        for interface in card.supported_interfaces.iter().filter(|each| !is_older(&each.protocol_version)) {
            write!(f, "\n  {:<10} {}", interface.protocol_binding, interface.url)?;
            if interface.protocol_binding == Binding::Grpc.name()
                && let Some((_, bare)) = interface.url.split_once("://")
            {
                write!(f, " (the JS and Python gRPC clients need --public-grpc-url {bare})")?;
            }
        }
        for tenant in self.handler().tenants() {
            let url = self.base().url(&format!("/{tenant}{}", CARD_PATHS[0]));
            write!(f, "\n  {:<10} {url} ({})", "Tenant", self.handler().card_of(tenant).name)?;
        }
        if self.front.addresses.catalog.is_some() {
            write!(f, "\n  {:<10} {}", "Catalog", self.base().url(triwire_http::catalog::Catalog::PATH))?;
        }
        if let Some(path) = &self.front.addresses.inspector {
            write!(f, "\n  {:<10} {}", "Inspector", self.base().url(path))?;
        }
        if let Some(path) = &self.front.addresses.admin {
            write!(f, "\n  {:<10} {}", "Operators", self.base().url(path))?;
        }
        if let Some(path) = &self.front.addresses.files {
            write!(f, "\n  {:<10} {}", "Files", self.base().url(path))?;
        }
        if self.metrics.is_some() {
            write!(f, "\n  {:<10} {}", "Metrics", self.metrics_url())?;
        }
        Ok(())
    }
}
