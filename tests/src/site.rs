//! Ports, and any routes on one of their own.

use std::net::SocketAddr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use tokio_util::task::AbortOnDropHandle;

/// A router that is served on loopback until this is dropped.
#[derive(Debug)]
pub struct Site {
    /// Its base URL.
    pub url: String,
    _serving: AbortOnDropHandle<()>,
}

impl Site {
    /// Serves the routes that are made for its URL.
    pub async fn start(routes: impl FnOnce(&str) -> axum::Router) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let app = routes(&url).into_make_service_with_connect_info::<SocketAddr>();
        let serving = tokio::spawn(async { axum::serve(listener, app).await.unwrap() });
        Self { url, _serving: AbortOnDropHandle::new(serving) }
    }
}

/// A free port for a server that will restart. It is below the range from which the system picks ports, so nothing
/// takes it by chance while that server is down.
pub fn steady_port() -> u16 {
    // Counted, so that no two tests of a process get the same.
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(fastrand::u32(..12_000)));
    let next = || 20_000 + (NEXT.fetch_add(1, Ordering::Relaxed) % 12_000) as u16;
    let mut ports = std::iter::repeat_with(next).take(1000);
    ports.find(|&port| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok()).expect("a free port")
}
