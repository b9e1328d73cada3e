//! Accepting connections, and speaking HTTP/1.1 or HTTP/2 on each as its first bytes ask.

use std::convert::Infallible;
use std::io::ErrorKind::{ConnectionAborted, ConnectionReset};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream, ToSocketAddrs};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use triwire_core::{BoxFuture, Error, ErrorKind, Limits, Result};
use triwire_http::server::Body;

use super::address::ConnectionInfo;
use super::gather::Gathering;
use super::security::Acceptor;
use super::write_timeout::WriteTimeout;

/// How long a connection that is told to close has to finish what it is sending.
const CLOSING_TIME: Duration = Duration::from_secs(2);
/// The default of 128 drops connections that arrive in a burst. The system may lower this.
const BACKLOG: u32 = 4096;
/// Each running task and each open stream may have a connection of its own. These are for all other calls.
const SPARE_CONNECTIONS: usize = 10_000;

type Respond =
    dyn Fn(http::Request<Incoming>, &ConnectionInfo) -> BoxFuture<'static, http::Response<Body>> + Send + Sync;

#[derive(Debug)]
pub(crate) struct Listener {
    socket: TcpListener,
    pub(crate) address: SocketAddr,
}

pub(crate) async fn bind(address: impl ToSocketAddrs) -> Result<Listener> {
    let mut failure = Error::setup("no address to listen at");
    for address in resolve(address).await? {
        match listen(address) {
            Ok(listener) => return Ok(listener),
            Err(cause) => failure = Error::caused_by(ErrorKind::Setup, format!("cannot listen at {address}"), &cause),
        }
    }
    Err(failure)
}

pub(crate) async fn resolve(address: impl ToSocketAddrs) -> Result<Vec<SocketAddr>> {
    let unusable = |cause| Error::caused_by(ErrorKind::Setup, "cannot listen at that address", &cause);
    Ok(tokio::net::lookup_host(address).await.map_err(unusable)?.collect())
}

fn listen(address: SocketAddr) -> std::io::Result<Listener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let another program take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let socket = socket.listen(BACKLOG)?;
    Ok(Listener { address: socket.local_addr()?, socket })
}

/// The connections of one server. Dropping it cuts them all.
pub(crate) struct Connections {
    shared: Arc<Shared>,
}

struct Shared {
    respond: Box<Respond>,
    http: auto::Builder<TokioExecutor>,
    header_timeout: Duration,
    write_timeout: Duration,
    tls: Option<Acceptor>,
    tasks: TaskTracker,
    /// One for each connection that may be open.
    places: Arc<Semaphore>,
    /// Stops listening, and asks connections to close. It is a child of `cut`.
    closing: CancellationToken,
    /// Ends every connection at once.
    cut: CancellationToken,
}

impl Connections {
    pub(crate) fn new(
        limits: &Limits,
        tls: Option<Acceptor>,
        respond: impl Fn(http::Request<Incoming>, &ConnectionInfo) -> BoxFuture<'static, http::Response<Body>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http1().timer(TokioTimer::new()).header_read_timeout(limits.header_timeout);
        // The handler limits streams with an error that says so; at HTTP/2's own limit a client would only stall.
        let streams = u32::try_from(limits.open_streams).unwrap_or(u32::MAX).saturating_add(1000);
        http.http2()
            .timer(TokioTimer::new())
            .max_concurrent_streams(streams)
            .keep_alive_interval(Duration::from_secs(60));
        let places = limits.running_tasks.saturating_add(limits.open_streams).saturating_add(SPARE_CONNECTIONS);
        let cut = CancellationToken::new();
        let shared = Shared {
            respond: Box::new(respond),
            http,
            header_timeout: limits.header_timeout,
            write_timeout: limits.write_timeout,
            tls,
            tasks: TaskTracker::new(),
            places: Arc::new(Semaphore::new(places.min(Semaphore::MAX_PERMITS))),
            closing: cut.child_token(),
            cut,
        };
        Self { shared: Arc::new(shared) }
    }

    pub(crate) fn accept(&self, listener: Listener) {
        let shared = self.shared.clone();
        self.shared.tasks.spawn(async move {
            while let Some(accepted) = shared.closing.run_until_cancelled(listener.socket.accept()).await {
                match accepted {
                    Ok((socket, peer)) => {
                        // While there is no place, later connections wait in the system's backlog.
                        let waiting = shared.closing.run_until_cancelled(shared.places.clone().acquire_owned());
                        let Some(Ok(place)) = waiting.await else { return };
                        shared.open(socket, peer, place);
                    }
                    Err(error) if matches!(error.kind(), ConnectionAborted | ConnectionReset) => {}
                    Err(error) => {
                        // Most likely no file descriptor is left, and trying again at once would only spin.
                        tracing::error!(%error, "cannot accept a connection");
                        sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        });
    }

    /// Stops listening, and closes each connection once its requests are answered.
    pub(crate) fn close(&self) {
        self.shared.closing.cancel();
        self.shared.tasks.close();
    }

    /// Gives the last responses a moment to leave.
    pub(crate) async fn closed(&self) {
        // Some callers never read theirs.
        let _ = timeout(CLOSING_TIME, self.shared.tasks.wait()).await;
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        self.shared.cut.cancel();
    }
}

impl std::fmt::Debug for Connections {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Connections")
    }
}

impl Shared {
    fn open(self: &Arc<Self>, socket: TcpStream, peer: SocketAddr, place: OwnedSemaphorePermit) {
        // The connection works without this, only slower.
        let _ = socket.set_nodelay(true);
        let info = ConnectionInfo { peer: Some(peer), local: socket.local_addr().ok(), certificate: None };
        match &self.tls {
            Some(_) => self.tasks.spawn(self.clone().serve_tls(socket, info).map(|()| drop(place))),
            None => self.tasks.spawn(self.clone().serve(socket, info).map(|()| drop(place))),
        };
    }

    async fn serve_tls(self: Arc<Self>, socket: TcpStream, mut info: ConnectionInfo) {
        let Some(tls) = self.tls.clone() else { return };
        match self.closing.run_until_cancelled(timeout(self.header_timeout, tls.accept(socket))).await {
            Some(Ok(Ok((socket, certificate)))) => {
                info.certificate = certificate;
                self.serve(socket, info).await;
            }
            Some(Ok(Err(error))) => tracing::debug!(%error, peer = ?info.peer, "a TLS handshake failed"),
            _ => {}
        }
    }

    async fn serve(self: Arc<Self>, socket: impl AsyncRead + AsyncWrite + Unpin + 'static, info: ConnectionInfo) {
        let had_request = AtomicBool::new(false);
        let socket = Gathering::new(WriteTimeout::new(socket, self.write_timeout));
        let service = hyper::service::service_fn(|request: http::Request<Incoming>| {
            if !had_request.swap(true, Ordering::Relaxed) && request.version() == http::Version::HTTP_2 {
                socket.start_gathering();
            }
            (self.respond)(request, &info).map(Ok::<_, Infallible>)
        });
        let mut connection = pin!(self.http.serve_connection(TokioIo::new(socket.share()), service));
        // hyper times only HTTP/1.1 headers, and only once it knows the version.
        let silent = async {
            sleep(self.header_timeout).await;
            if had_request.load(Ordering::Relaxed) {
                std::future::pending().await
            }
        };
        // A token of its own, because each wake-up locks it.
        let closing = self.closing.child_token();
        let was_silent = tokio::select! {
            biased;
            () = socket.drive(connection.as_mut()) => return,
            () = closing.cancelled() => false,
            () = silent => true,
        };
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            biased;
            () = self.cut.cancelled() => {}
            () = socket.drive(connection) => {}
            () = Box::pin(sleep(CLOSING_TIME)), if was_silent => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_connection_past_the_limit_is_served_only_when_another_has_closed() {
        let mut limits = Limits::default();
        limits.running_tasks = 1;
        limits.open_streams = 1;
        limits.header_timeout = Duration::from_secs(3600);
        let connections = Connections::new(&limits, None, |_, _| Box::pin(async { http::Response::default() }));
        connections.shared.places.forget_permits(SPARE_CONNECTIONS);
        let listener = bind("127.0.0.1:0").await.unwrap();
        let address = listener.address;
        connections.accept(listener);

        let request = b"GET / HTTP/1.1\r\nhost: localhost\r\n\r\n";
        let mut sockets = Vec::new();
        for _ in 0..3 {
            let mut socket = TcpStream::connect(address).await.unwrap();
            socket.write_all(request).await.unwrap();
            sockets.push(socket);
        }
        let mut waiting = sockets.pop().unwrap();
        // The others have many answers meanwhile.
        for _ in 0..10 {
            for socket in &mut sockets {
                assert_ne!(socket.read(&mut [0; 1024]).await.unwrap(), 0);
                socket.write_all(request).await.unwrap();
            }
        }
        assert!(waiting.try_read(&mut [0]).is_err());
        sockets.pop();
        assert_eq!(waiting.read_u8().await.unwrap(), b'H');
    }
}
