use std::net::{IpAddr, SocketAddr};
use std::{fmt, io};

use async_trait::async_trait;
use tokio::net::TcpStream;

/// The two steps from a webhook's host to a connection. The guard stands between them, so an address is dialled only
/// after it has been checked, whatever a name resolves to the next time.
#[async_trait]
pub trait Network: fmt::Debug + Send + Sync + 'static {
    /// The addresses of a host name.
    async fn resolve(&self, host: &str) -> io::Result<Vec<IpAddr>>;

    /// Connects to an address that the guard has passed.
    async fn dial(&self, address: SocketAddr) -> io::Result<TcpStream>;
}

/// The system's resolver, and direct connections. No proxy is used, since the guard could not see past one.
#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::exhaustive_structs, reason = "it has no settings")]
pub struct SystemNetwork;

#[async_trait]
impl Network for SystemNetwork {
    async fn resolve(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        Ok(tokio::net::lookup_host((host, 0)).await?.map(|address| address.ip()).collect())
    }

    async fn dial(&self, address: SocketAddr) -> io::Result<TcpStream> {
        TcpStream::connect(address).await
    }
}
