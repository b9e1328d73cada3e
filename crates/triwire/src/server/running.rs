use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use triwire_core::{AgentCard, Binding, Error, ErrorKind, Result};
use triwire_http::CARD_PATHS;
use triwire_server::Handler;

use super::address::{Base, reachable};
use super::front::Front;
use super::listener::{Connections, Listener};
use super::options::{LogFormat, Stopping};
use super::signals::Signals;
use super::telemetry;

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
    /// It stays open through a shutdown, which is when an operator watches.
    metrics: Option<(SocketAddr, Connections)>,
    stopping: Stopping,
    log_format: LogFormat,
}

impl Running {
    pub(super) fn new(
        front: Front,
        Ports { main, grpc, metrics }: Ports,
        tls: Option<TlsAcceptor>,
        stopping: Stopping,
        log_format: LogFormat,
    ) -> Self {
        let (front, address) = (Arc::new(front), main.address);
        let answering = front.clone();
        let connections = Connections::new(&front.handler.limits(), tls, move |request, ends| {
            answering.clone().handle(request, ends)
        });
        [Some(main), grpc].into_iter().flatten().for_each(|listener| connections.accept(listener));
        let metrics = metrics.map(|listener| {
            let (answering, address) = (front.clone(), listener.address);
            let connections =
                Connections::new(&front.handler.limits(), None, move |request, _| answering.on_metrics_port(request));
            connections.accept(listener);
            (address, connections)
        });
        Self { front, connections, address, metrics, stopping, log_format }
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
        self.drain(self.stopping).await;
    }

    /// Says where it listens on standard error, and shuts down on Ctrl-C or SIGTERM. A second signal cuts the wait.
    pub async fn until_signal(self) -> Result<()> {
        self.announce_until_signal(&self.to_string()).await
    }

    /// The same, with your own words. They are printed only once a signal would be handled.
    pub async fn announce_until_signal(&self, announcement: &str) -> Result<()> {
        let mut signals =
            Signals::new().map_err(|cause| Error::caused_by(ErrorKind::Setup, "cannot hear signals", &cause))?;
        telemetry::announce(self.log_format, announcement);
        signals.next().await;
        tokio::select! {
            () = self.drain(self.stopping) => {}
            () = signals.next() => self.drain(Stopping::default()).await,
        }
        Ok(())
    }

    async fn drain(&self, Stopping { delay, grace }: Stopping) {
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
        for tenant in self.handler().tenants() {
            let url = self.base().url(&format!("/{tenant}{}", CARD_PATHS[0]));
            write!(f, "\n  {:<10} {url} ({})", "Tenant", self.handler().card_of(tenant).name)?;
        }
        if let Some(path) = &self.front.addresses.inspector {
            write!(f, "\n  {:<10} {}", "Inspector", self.base().url(path))?;
        }
        self.metrics.iter().try_for_each(|_| write!(f, "\n  {:<10} {}", "Metrics", self.metrics_url()))
    }
}
