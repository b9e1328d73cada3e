//! The server: one handler behind every binding, on one port.
//!
//! A feature that the rest of this module calls into is one module, with a stand-in under `without/`.

pub(crate) mod address;
#[cfg(feature = "admin")]
mod admin;
#[cfg_attr(not(feature = "admin"), path = "without/audit.rs")]
mod audit;
mod bindings;
pub(crate) mod browser;
mod callers;
mod card;
mod catalog;
#[cfg(feature = "files")]
mod files;
mod front;
mod gates;
mod gather;
mod guards;
#[cfg(feature = "inspector")]
mod inspector;
pub(crate) mod listener;
mod monitor;
#[cfg(feature = "mount")]
pub(crate) mod mount;
pub(crate) mod options;
mod running;
#[cfg_attr(not(feature = "security"), path = "without/security.rs")]
pub(crate) mod security;
pub(crate) mod signals;
#[cfg_attr(not(feature = "logging"), path = "without/telemetry.rs")]
pub(crate) mod telemetry;
#[cfg_attr(not(feature = "v03"), path = "without/v03.rs")]
mod v03;
mod write_timeout;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use address::{Addresses, Paths};
use bindings::CustomBinding;
use front::Front;
use guards::{GuardSettings, Guards};
#[cfg(feature = "inspector")]
pub use inspector::RunningInspector;
use options::ServerOptions;
use running::Ports;
pub use running::Running;
use telemetry::Telemetry;
use tokio::net::ToSocketAddrs;
use triwire_core::{AgentCard, Binding, Caller, Error, Interceptor, Limits, Result};
use triwire_server::push::PushPolicy;
use triwire_server::{Agent, Extension, Handler, HandlerBuilder, Lifetimes, Store};

use crate::binding::ServerBinding;

/// Serves an agent over JSON-RPC, REST and gRPC, with a card that lists what is really switched on.
///
/// [`serve`](Self::serve) and [`run`](Self::run) take over the program until it is told to stop, and install
/// [`Telemetry`](crate::Telemetry).
/// [`bind`](Self::bind), [`start`](Self::start) and [`mount`](Self::mount) install nothing global.
///
/// ```
/// use triwire::prelude::*;
///
/// # #[tokio::main]
/// # async fn main() -> triwire::Result<()> {
/// let shout = |turn: Turn| async move { Ok(turn.text().to_uppercase()) };
/// let running = Server::new(AgentCard::new("Shouter", "Says it back, louder"), shout).bind("127.0.0.1:0").await?;
/// assert_eq!(triwire::connect(&running.url()).await?.send("hi").await?.text(), "HI");
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "a server does nothing until it is served, bound or mounted"]
pub struct Server {
    handler: HandlerBuilder,
    options: ServerOptions,
    #[cfg(feature = "options")]
    tenant_options: Vec<(String, crate::SecurityOptions)>,
    paths: Paths,
    guards: GuardSettings,
    custom_bindings: Vec<CustomBinding>,
    custom_metrics: monitor::CustomMetrics,
    #[cfg(feature = "files")]
    files: files::FileSettings,
    inspector: bool,
    catalog: Option<catalog::Listed>,
    pub(crate) has_bare_grpc: bool,
}

macro_rules! handler_settings {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[doc = concat!("See [`HandlerBuilder::", stringify!($name), "`].")]
        pub fn $name(mut self, $($argument: $type),*) -> Self {
            self.handler = self.handler.$name($($argument),*);
            self
        }
    )*};
}

impl Server {
    /// A server with the default settings and a memory store.
    pub fn new(card: AgentCard, agent: impl Agent) -> Self {
        Self {
            handler: Handler::builder(card, agent),
            options: ServerOptions::default(),
            #[cfg(feature = "options")]
            tenant_options: Vec::new(),
            paths: Paths::default(),
            guards: GuardSettings::default(),
            custom_bindings: Vec::new(),
            custom_metrics: monitor::CustomMetrics::default(),
            #[cfg(feature = "files")]
            files: files::FileSettings::default(),
            inspector: false,
            catalog: None,
            has_bare_grpc: false,
        }
    }

    /// Takes settings from a command line, the environment or a file. Those that are set win over the methods here.
    pub fn options(mut self, options: ServerOptions) -> Self {
        self.options = options;
        self
    }

    /// Puts JSON-RPC and REST under a path, such as `/a2a`. The card is then served there and at the root.
    pub fn prefix(mut self, prefix: &str) -> Self {
        let prefix = address::normal_path(prefix);
        self.paths = Paths { jsonrpc: prefix.clone(), rest: prefix.clone(), card: prefix };
        self
    }

    /// Puts the JSON-RPC endpoint alone at this path.
    pub fn jsonrpc_path(mut self, path: &str) -> Self {
        self.paths.jsonrpc = address::normal_path(path);
        self
    }

    /// Puts the REST routes alone under this path.
    pub fn rest_path(mut self, path: &str) -> Self {
        self.paths.rest = address::normal_path(path);
        self
    }

    /// Serves a binding of your own at this path and below it, and lists it in the card after the standard ones.
    ///
    /// It has the same guards, credentials, limits and metrics as they have. The path comes after any
    /// [prefix](Self::prefix), and a tenant goes between the two. The server does not start if another binding has the
    /// name, or the path overlaps with anything else that it serves.
    pub fn binding(mut self, path: &str, binding: impl ServerBinding) -> Self {
        self.custom_bindings.push(CustomBinding::new(address::normal_path(path), binding));
        self
    }

    /// Lets in the callers that meet this, and says so in the card. Call it again for an alternative. A server that
    /// accepts nothing in particular lets in everybody.
    #[cfg(feature = "security")]
    pub fn accept(mut self, auth: impl Into<crate::Auth>) -> Self {
        self.guards.security.accepted.push(auth.into());
        self
    }

    /// Lets in the callers that meet this to this tenant, in place of those that the server [accepts](Self::accept). Call it
    /// again for an alternative.
    #[cfg(feature = "security")]
    pub fn accept_for(mut self, tenant: impl Into<String>, auth: impl Into<crate::Auth>) -> Self {
        self.guards.security.accepted_by_tenant.entry(tenant.into()).or_default().push(auth.into());
        self
    }

    /// The same from options. If they name no kind of credential, they narrow the JWTs that the server's options accept.
    #[cfg(feature = "options")]
    pub fn options_for(mut self, tenant: impl Into<String>, options: crate::SecurityOptions) -> Self {
        self.tenant_options.push((tenant.into(), options));
        self
    }

    /// Switches on the operator's API under `/admin`, for those who meet this. Call it again for an alternative.
    /// They see and mend the tasks of every caller, as [`Admin`](crate::Admin) does. With the feature `inspector`, that
    /// path also has their console.
    #[cfg(feature = "admin")]
    pub fn admin(mut self, auth: impl Into<crate::Auth>) -> Self {
        self.guards.security.operators.push(auth.into());
        self
    }

    /// Lets those who meet this [signal](crate::Admin::signal_task) the task of any caller, and do nothing else.
    #[cfg(feature = "admin")]
    pub fn signalers(mut self, auth: impl Into<crate::Auth>) -> Self {
        self.guards.security.signalers.push(auth.into());
        self
    }

    /// Appends a line of JSON to this file for each call, refusal and operator's act. While the file cannot be written,
    /// calls are refused.
    #[cfg(feature = "admin")]
    pub fn audit(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.guards.audit = Some(path.into());
        self
    }

    /// How many failed logins a second one address may have, after a burst of 50: 5. With 0 none is slowed.
    #[cfg(feature = "security")]
    pub fn failed_login_rate(mut self, rate: u32) -> Self {
        self.guards.failed_login_rate = Some(rate);
        self
    }

    /// Serves TLS, and nothing else.
    #[cfg(feature = "security")]
    pub fn tls(mut self, tls: crate::Tls) -> Self {
        self.guards.security.tls = Some(tls);
        self
    }

    /// Signs the cards with this key, and serves its public half at `/.well-known/jwks.json`. Call it again while one
    /// key replaces another. The server needs a public URL, unless it listens on loopback.
    #[cfg(feature = "security")]
    pub fn sign_card(mut self, key: crate::SigningKey) -> Self {
        self.guards.security.signing_keys.push(key);
        self
    }

    /// Lets web pages at this origin call, or with `*` at any.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.guards.cors_origins.push(origin.into());
        self
    }

    /// Answers to this host name too while it listens on loopback, or with `*` to any.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.guards.hosts.push(host.into());
        self
    }

    /// Adds metrics of your own to `/metrics`. Call it again for each further source.
    ///
    /// `render` gives them in Prometheus's text format, from any library or by hand. It runs at each scrape, and must
    /// not block. Names that begin with `triwire_` are ours.
    pub fn metrics(mut self, render: impl Fn() -> String + Send + Sync + 'static) -> Self {
        self.custom_metrics.add(render);
        self
    }

    /// Keeps large files here, takes uploads at `/files`, and serves each file to its owner as a link.
    #[cfg(feature = "files")]
    pub fn files(mut self, store: crate::FileStore) -> Self {
        self.files.store = Some(store);
        self
    }

    /// Changes the limits on [files](Self::files), and whether their links are signed.
    #[cfg(feature = "files")]
    pub fn file_policy(mut self, change: impl FnOnce(&mut crate::FilePolicy)) -> Self {
        change(&mut self.files.policy);
        self
    }

    /// Serves a page at `/inspector` on which to try this agent. Its visitors need the same credentials as any caller.
    #[cfg(feature = "inspector")]
    pub fn inspector(self) -> Self {
        Self { inspector: true, ..self }
    }

    /// See [`HandlerBuilder::inbox`].
    #[cfg(feature = "steps")]
    pub fn inbox(self) -> Self {
        Self { handler: self.handler.inbox(), ..self }
    }

    /// See [`HandlerBuilder::tenant`].
    pub fn tenant(self, name: impl Into<String>) -> Result<Self> {
        Ok(Self { handler: self.handler.tenant(name)?, ..self })
    }

    /// Serves another agent on the same port, to the calls that name this tenant. Its card is at
    /// `/TENANT/.well-known/agent-card.json`. See [`HandlerBuilder::agent`].
    pub fn agent(self, tenant: impl Into<String>, card: AgentCard, agent: impl Agent) -> Result<Self> {
        Ok(Self { handler: self.handler.agent(tenant, card, agent)?, ..self })
    }

    handler_settings! {
        store(store: impl Store);
        shared_store(store: Arc<dyn Store>);
        limits(change: impl FnOnce(&mut Limits));
        lifetimes(change: impl FnOnce(&mut Lifetimes));
        resumable();
        push(change: impl FnOnce(&mut PushPolicy));
        extended_card(card: AgentCard);
        extended_card_for(change: impl Fn(&Caller, &mut AgentCard) + Send + Sync + 'static);
        owner(owner: impl Fn(&Caller) -> Option<String> + Send + Sync + 'static);
        extension(extension: impl Extension);
        interceptor(interceptor: impl Interceptor);
        allow_anonymous_extended_card();
        allow_repeated_messages();
        cancel_grace(grace: Duration);
    }

    /// Listens at this address, says so on standard error, and shuts down gracefully on Ctrl-C or SIGTERM.
    ///
    /// # Errors
    /// As [`Server::bind`].
    pub async fn serve(self, address: impl ToSocketAddrs) -> Result<()> {
        serve_until_signal(Telemetry::install(&self.options)?, self.bind(address)).await
    }

    /// [`Server::serve`] at the options' host and port.
    ///
    /// # Errors
    /// As [`Server::bind`].
    pub async fn run(self) -> Result<()> {
        serve_until_signal(Telemetry::install(&self.options)?, self.start()).await
    }

    /// Listens at this address, and serves in the background. A host or a port in the options wins over its own.
    ///
    /// # Errors
    ///
    /// If a port cannot be listened at, the store cannot be opened, or the settings do not fit together.
    pub async fn bind(mut self, address: impl ToSocketAddrs) -> Result<Running> {
        self.apply_options()?;
        let mut addresses = listener::resolve(address).await?;
        if self.options.host.is_some()
            && let Some(first) = addresses.first()
        {
            addresses = listener::resolve((self.options.host(), first.port())).await?;
        }
        if let Some(port) = self.options.port {
            for address in &mut addresses {
                address.set_port(port);
            }
        }
        let listener = listener::bind(&*addresses).await?;
        self.listen(listener).await
    }

    /// [`Server::bind`] at the options' host and port.
    pub async fn start(mut self) -> Result<Running> {
        self.apply_options()?;
        let listener = listener::bind((self.options.host(), self.options.port()?)).await?;
        self.listen(listener).await
    }

    /// Makes the agent ready to be part of your own axum or tonic server.
    ///
    /// # Errors
    /// If the store cannot be opened, or the settings do not fit together.
    #[cfg(feature = "mount")]
    pub async fn mount(mut self) -> Result<mount::Mounted> {
        self.apply_options()?;
        if self.options.monitoring.metrics_port.is_some() {
            return Err(Error::setup("--metrics-port: a mounted agent opens no port; serve `Mounted::monitoring`"));
        }
        let shutdown_times = self.options.shutdown_times();
        Ok(mount::Mounted::new(self.front(None).await?, shutdown_times))
    }

    async fn listen(mut self, main: listener::Listener) -> Result<Running> {
        let serves_grpc = self.options.bindings().contains(&Binding::Grpc);
        let grpc = if serves_grpc { bind_beside(&main, self.options.grpc_port).await? } else { None };
        let metrics = bind_beside(&main, self.options.monitoring.metrics_port).await?;
        self.options.grpc_port = grpc.as_ref().map(|grpc| grpc.address.port());
        let shutdown_times = self.options.shutdown_times();
        let monitoring = self.options.monitoring.clone();
        let tls = self.guards.security.acceptor()?;
        let front = self.front(Some(main.address)).await?;
        Ok(Running::new(front, Ports { main, grpc, metrics }, tls, shutdown_times, monitoring))
    }

    /// Reads the options' file, and adds what the options say to the settings from code.
    fn apply_options(&mut self) -> Result<()> {
        #[cfg(feature = "options")]
        {
            self.options = std::mem::take(&mut self.options).resolved()?;
            self.options.security.add_to(&mut self.guards.security, &self.options.trusted_proxy)?;
            for (tenant, own) in std::mem::take(&mut self.tenant_options) {
                let about =
                    |cause| Error::caused_by(triwire_core::ErrorKind::Setup, format!("the agent {tenant}"), &cause);
                for auth in own.for_tenant(&self.options.security, &self.options.trusted_proxy).map_err(about)? {
                    self.guards.security.accepted_by_tenant.entry(tenant.clone()).or_default().push(auth);
                }
            }
            self.guards.failed_login_rate = self.options.security.failed_login_rate.or(self.guards.failed_login_rate);
            self.guards.cors_origins.extend_from_slice(&self.options.security.cors_origin);
            self.guards.hosts.extend_from_slice(&self.options.security.allow_host);
        }
        self.guards.audit = self.options.monitoring.audit.clone().or(self.guards.audit.take());
        #[cfg(feature = "files")]
        self.files.apply(&self.options.files, &self.options.encryption_key)?;
        if self.options.files.files.is_some() && !cfg!(feature = "files") {
            return Err(Error::setup("--files: this program was built without triwire's feature `files`"));
        }
        if *self.options.inspector.get_or_insert(self.inspector) && !cfg!(feature = "inspector") {
            return Err(Error::setup("--inspector: this program was built without triwire's feature `inspector`"));
        }
        Ok(())
    }

    async fn front(self, listening: Option<SocketAddr>) -> Result<Front> {
        let mut addresses = Addresses::new(&self.options, self.paths, self.guards.security.has_tls())?;
        addresses.custom_bindings = self.custom_bindings.iter().map(|each| (each.name, each.path.clone())).collect();
        addresses.has_bare_grpc = self.has_bare_grpc;
        addresses.catalog = self.catalog;
        addresses.admin = self.guards.security.has_admin_api().then(|| format!("{}/admin", addresses.paths.card));
        #[cfg(feature = "files")]
        self.files.add_path(&mut addresses);
        let guards = Guards::new(self.guards, &mut addresses, listening)?;
        let handler = self.options.configure(v03::with_webhook_format(self.handler)).await?;
        #[cfg(feature = "admin")]
        let handler = if guards.operators.is_some() { handler.operated() } else { handler };
        #[cfg(feature = "files")]
        let (handler, files) = self.files.open(handler, &addresses, listening).await?;
        let front = Front::new(handler.build(), addresses, guards, self.custom_bindings, self.custom_metrics)?;
        #[cfg(feature = "files")]
        let front = front.with_files(files);
        #[cfg(feature = "admin")]
        let front = front.with_operator().await?;
        Ok(front)
    }
}

async fn serve_until_signal(telemetry: Telemetry, starting: impl Future<Output = Result<Running>>) -> Result<()> {
    let served = starting.await?.until_signal().await;
    telemetry.finish().await;
    served
}

/// Listens at another port of the same address.
async fn bind_beside(main: &listener::Listener, port: Option<u16>) -> Result<Option<listener::Listener>> {
    let Some(port) = port else { return Ok(None) };
    listener::bind((main.address.ip(), port)).await.map(Some)
}
