//! Networks for webhooks, neither of which sends a packet off this machine.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use parking_lot::Mutex;
use tokio::net::TcpStream;
use triwire::async_trait;
use triwire::push::Network;

/// Knows the name `localhost` alone, and dials loopback alone.
#[derive(Clone, Copy, Debug)]
pub struct LoopbackNetwork;

#[async_trait]
impl Network for LoopbackNetwork {
    async fn resolve(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        Ok(if host == "localhost" { vec![Ipv4Addr::LOCALHOST.into()] } else { Vec::new() })
    }

    async fn dial(&self, address: SocketAddr) -> io::Result<TcpStream> {
        if !address.ip().is_loopback() {
            return Err(io::ErrorKind::NetworkUnreachable.into());
        }
        TcpStream::connect(address).await
    }
}

/// Resolves the names that it is given, records what it is asked, and connects every dial to one local socket.
#[derive(Debug)]
pub struct FakeNetwork {
    destination: SocketAddr,
    names: Mutex<HashMap<String, Vec<IpAddr>>>,
    resolved: Mutex<Vec<String>>,
    dialled: Mutex<Vec<SocketAddr>>,
}

impl FakeNetwork {
    /// A network in which every address leads to this one.
    pub fn leading_to(destination: SocketAddr) -> Self {
        Self { destination, names: Mutex::default(), resolved: Mutex::default(), dialled: Mutex::default() }
    }

    /// Makes a name resolve to these addresses from now on.
    pub fn name(&self, host: &str, addresses: &[&str]) {
        self.names.lock().insert(host.into(), addresses.iter().map(|address| address.parse().unwrap()).collect());
    }

    /// The names that were looked up.
    pub fn resolved(&self) -> Vec<String> {
        self.resolved.lock().clone()
    }

    /// The addresses that the server meant to dial.
    pub fn dialled(&self) -> Vec<SocketAddr> {
        self.dialled.lock().clone()
    }
}

#[async_trait]
impl Network for FakeNetwork {
    async fn resolve(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        self.resolved.lock().push(host.into());
        self.names.lock().get(host).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    async fn dial(&self, address: SocketAddr) -> io::Result<TcpStream> {
        self.dialled.lock().push(address);
        LoopbackNetwork.dial(self.destination).await
    }
}
