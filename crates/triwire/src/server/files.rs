//! A server's files: opening their store, and letting the requests for them in.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use http::request::Parts;
use triwire_core::{AgentCard, Caller, Error, ErrorKind, Result};
use triwire_files::{Access, FilePolicy, FileRoutes, FileStore, Files};
use triwire_http::files::FilesExtension;
use triwire_http::server::{self, Body, RequestBody};
use triwire_rest::RestServer;
use triwire_server::HandlerBuilder;
use triwire_server::files::LinkBase;
use triwire_server::store::Keyring;

use super::address::{Addresses, Base, ConnectionInfo};
use super::front::Front;
use super::gates::Refusal;
use super::options::FileOptions;

/// What the program's code has said about files.
#[derive(Debug, Default)]
pub(super) struct FileSettings {
    pub(super) store: Option<FileStore>,
    pub(super) policy: FilePolicy,
}

impl FileSettings {
    /// Lets the options win over the code.
    pub(super) fn apply(&mut self, options: &FileOptions, key_files: &[PathBuf]) -> Result<()> {
        if let Some(place) = &options.files {
            self.store = Some(place.parse().map_err(|cause| Error::caused_by(ErrorKind::Setup, "--files", &cause))?);
        }
        if !key_files.is_empty() {
            let keys = Keyring::from_files(key_files)?;
            self.store = self.store.take().map(|store| store.encrypted(keys));
        }
        options.change(&mut self.policy);
        Ok(())
    }

    pub(super) fn add_path(&self, addresses: &mut Addresses) {
        addresses.files = self.store.as_ref().map(|_| format!("{}/files", addresses.paths.card));
    }

    /// Opens the files, if there are any, and gives them to the handler.
    pub(super) async fn open(
        self,
        mut handler: HandlerBuilder,
        addresses: &Addresses,
        listening: Option<SocketAddr>,
    ) -> Result<(HandlerBuilder, Option<Arc<Files>>)> {
        let Some((store, path)) = self.store.zip(addresses.files.as_ref()) else { return Ok((handler, None)) };
        let base = addresses.local_base(listening).url(path);
        let files = Arc::new(Files::open(&store, self.policy, handler.task_store(), &base).await?);
        Ok((handler.extension(files.extension(path).declaration()).files(files.clone()), Some(files)))
    }
}

/// Gives the files in a card the address by which its reader reaches us.
pub(super) fn complete(card: &mut AgentCard, base: &Base) {
    let Some(mut files) = FilesExtension::of(card).filter(|files| files.url.starts_with('/')) else { return };
    files.url = base.url(&files.url);
    let extensions = card.capabilities.iter_mut().flat_map(|capabilities| &mut capabilities.extensions);
    for declared in extensions.filter(|declared| declared.uri == FilesExtension::URI) {
        *declared = files.declaration();
    }
}

impl Front {
    pub(super) fn with_files(mut self, files: Option<Arc<Files>>) -> Self {
        if let Some((files, path)) = files.zip(self.addresses.files.as_ref()) {
            self.files = Some(Arc::new(FileRoutes::new(path, files, self.handler.clone())));
        }
        self
    }

    /// Tells the handler by which address this request's caller reaches the files.
    pub(super) fn add_link_base<B>(&self, request: &mut http::Request<B>, connection: &ConnectionInfo) {
        if let Some(path) = &self.addresses.files {
            let base = self.addresses.base(request.headers(), request.uri().authority(), connection);
            request.extensions_mut().insert(LinkBase(base.url(path).into()));
        }
    }

    pub(super) async fn transfer(
        self: Arc<Self>,
        routes: Arc<FileRoutes>,
        mut request: http::Request<impl RequestBody>,
        connection: ConnectionInfo,
    ) -> http::Response<Body> {
        self.add_link_base(&mut request, &connection);
        let (mut head, body) = request.into_parts();
        if let Err(refusal) = self.admit_transfer(&routes, &mut head, &connection).await {
            server::discard(body);
            return refusal.respond(RestServer::refuse);
        }
        match routes.handle(http::Request::from_parts(head, body)).await {
            Ok(response) => response,
            Err(error) if error.kind() == ErrorKind::MethodNotFound => {
                server::method_not_allowed(RestServer::refuse(&error), "GET, HEAD, PUT")
            }
            Err(error) => RestServer::refuse(&error),
        }
    }

    async fn admit_transfer(
        &self,
        routes: &FileRoutes,
        head: &mut Parts,
        connection: &ConnectionInfo,
    ) -> Result<(), Refusal> {
        let access = routes.access(head);
        let admitted = match &access {
            Access::Signed => Ok(()),
            _ => self.guards.gates.admit(&FileRoutes::tenant(head), head, connection).await,
        };
        match access {
            Access::Invalid(why) if admitted.is_err() || head.extensions.get::<Caller>().is_none() => Err(why.into()),
            _ => admitted,
        }
    }
}
