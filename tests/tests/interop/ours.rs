//! Our server, as the peers' clients meet it.

use anyhow::Result;
use triwire::{Auth, CallContext, Error, ErrorKind, Interceptor, Request, Response, Running, Server, ServerOptions};
use triwire_agents::Demo;

pub(crate) const TOKEN: &str = "open-sesame-0123456789";

pub(crate) struct Ours {
    pub(crate) url: String,
    _running: Running,
}

impl Ours {
    pub(crate) async fn open() -> Result<Self> {
        let extended = Demo::card().with_name("Extended");
        Self::start(Self::demo().extended_card(extended).allow_anonymous_extended_card().interceptor(Raise)).await
    }

    pub(crate) async fn guarded() -> Result<Self> {
        Self::start(Self::demo().accept(Auth::bearer([("ann", TOKEN)]))).await
    }

    fn demo() -> Server {
        Server::new(Demo::card(), Demo)
    }

    async fn start(server: Server) -> Result<Self> {
        // The gRPC clients of the JavaScript and Python SDKs dial only `host:port`, which a port of its own gives.
        let options = ServerOptions::parse(["--grpc-port", "0", "--push-allow", "127.0.0.1"])?;
        let running = server.options(options).bind("127.0.0.1:0").await?;
        Ok(Self { url: running.url(), _running: running })
    }
}

/// Raises the error that a task's id names, as the peers' agents do.
struct Raise;

impl Interceptor for Raise {
    async fn before(&self, _: &mut CallContext, request: &mut Request) -> triwire::Result<Option<Response>> {
        let named = ErrorKind::all().find(|kind| matches!(request, Request::GetTask(get) if get.id == kind.name()));
        named.map_or(Ok(None), |kind| Err(Error::new(kind, "Raised as asked")))
    }
}
