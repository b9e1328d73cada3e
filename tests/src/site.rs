//! Any routes, on a port of their own.

use std::net::SocketAddr;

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
