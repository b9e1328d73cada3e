//! A server's settings, from flags, the environment and a file.

/// Declares options once. With the feature `options` they are also flags, and one set of them can be laid over another.
macro_rules! options {
    ($(#[$meta:meta])* pub struct $name:ident {$(
        $(#[doc = $doc:tt])*
        $(#[cfg $condition:tt])?
        $(#[arg $arg:tt])*
        $(#[command $command:tt])?
        pub $field:ident: $type:ty,
    )*}) => {
        $(#[$meta])*
        pub struct $name {$(
            $(#[doc = $doc])*
            $(#[cfg $condition])?
            $(#[cfg_attr(feature = "options", arg $arg)])*
            $(#[cfg_attr(feature = "options", command $command)])?
            pub $field: $type,
        )*}

        #[cfg(feature = "options")]
        impl $crate::server::options::parse::Setting for $name {
            fn over(self, fallback: Self) -> Self {
                use $crate::server::options::parse::Setting;
                Self { $($(#[cfg $condition])? $field: Setting::over(self.$field, fallback.$field),)* }
            }
        }
    };
}

#[cfg(feature = "options")]
mod file;
mod files;
#[cfg(feature = "options")]
mod keys;
#[cfg(feature = "logging")]
mod logging;
mod monitoring;
#[cfg(feature = "options")]
mod parse;
#[cfg(feature = "options")]
mod security;
#[cfg(feature = "options")]
mod store;

use std::time::Duration;

pub use files::FileOptions;
use ipnet::IpNet;
#[cfg(feature = "logging")]
pub use logging::{LogFilter, LogFormat};
pub use monitoring::MonitoringOptions;
use triwire_core::{Binding, Error, Limits, Result};
use triwire_server::HandlerBuilder;
use triwire_server::push::Destination;
#[cfg(feature = "options")]
use {
    clap::builder::BoolishValueParser,
    humantime::parse_duration,
    parse::{ADDRESSES, LIMITS, RUNS, STORE, WEBHOOKS, range, size},
};
#[cfg(feature = "options")]
pub use {file::ConfigFile, security::SecurityOptions, store::StoreOption};

const DEFAULT_PORT: u16 = 41241;

options! {
    /// Every option of `triwire demo-server`, for your own program. A flag wins over its `TRIWIRE_*` variable, and that
    /// over the file.
    ///
    /// Use [`from_args`](Self::from_args) or [`from_env`](Self::from_env), or put it in your own clap parser with
    /// `#[command(flatten)]`. Those need the feature `options`; without it, set the fields in code.
    #[derive(Clone, Debug, Default)]
    #[cfg_attr(feature = "options", derive(clap::Args), command(about = None, long_about = None))]
    #[non_exhaustive]
    pub struct ServerOptions {
        /// A TOML file of these options, named as the flags are
        #[cfg(feature = "options")]
        #[arg(long, env = "TRIWIRE_CONFIG", value_name = "FILE")]
        pub config: Option<std::path::PathBuf>,

        /// The address to listen at (default 127.0.0.1)
        #[arg(long, env = "TRIWIRE_HOST", help_heading = ADDRESSES)]
        pub host: Option<String>,

        /// The port for all three bindings (default $PORT, or 41241)
        #[arg(long, env = "TRIWIRE_PORT", help_heading = ADDRESSES)]
        pub port: Option<u16>,

        /// Serve and advertise only these, in this order: JSONRPC, REST, GRPC
        #[arg(long, env = "TRIWIRE_BINDINGS", value_delimiter = ',', help_heading = ADDRESSES)]
        pub bindings: Vec<Binding>,

        /// Serve and advertise only version 1.0 of the protocol, and not 0.3 beside it
        #[arg(long, env = "TRIWIRE_NO_V03", value_parser = BoolishValueParser::new())]
        #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
        #[arg(help_heading = ADDRESSES)]
        pub no_v03: Option<bool>,

        /// Serve a page at /inspector on which to try the agent (default: only demo-server does)
        #[arg(long, env = "TRIWIRE_INSPECTOR", value_parser = BoolishValueParser::new())]
        #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
        #[arg(help_heading = ADDRESSES)]
        pub inspector: Option<bool>,

        /// Also serve gRPC on a port of its own, and advertise that
        #[arg(long, env = "TRIWIRE_GRPC_PORT", value_name = "PORT", help_heading = ADDRESSES)]
        pub grpc_port: Option<u16>,

        /// The address that the card gives (default: the one that each request came to)
        #[arg(long, env = "TRIWIRE_PUBLIC_URL", value_name = "URL", help_heading = ADDRESSES)]
        pub public_url: Option<String>,

        /// The gRPC address that the card gives: HOST:PORT or a URL
        #[arg(long, env = "TRIWIRE_PUBLIC_GRPC_URL", value_name = "ADDRESS", help_heading = ADDRESSES)]
        pub public_grpc_url: Option<String>,

        /// A proxy whose forwarded headers count; repeatable
        #[arg(long, env = "TRIWIRE_TRUSTED_PROXY", value_name = "CIDR", value_delimiter = ',', value_parser = range)]
        #[arg(help_heading = ADDRESSES)]
        pub trusted_proxy: Vec<IpNet>,

        /// How long to go on serving after SIGTERM, while /readyz says no (default 0s)
        #[arg(long, env = "TRIWIRE_DRAIN_DELAY", value_name = "TIME", value_parser = parse_duration)]
        #[arg(help_heading = RUNS)]
        pub drain_delay: Option<Duration>,

        /// How long running tasks then have to end (default 25s)
        #[arg(long, env = "TRIWIRE_SHUTDOWN_GRACE", value_name = "TIME", value_parser = parse_duration)]
        #[arg(help_heading = RUNS)]
        pub shutdown_grace: Option<Duration>,

        /// Where tasks are kept: memory, memory:SIZE, sqlite:PATH or postgres://…
        #[cfg(feature = "options")]
        #[arg(long, env = "TRIWIRE_STORE", hide_env_values = true, help_heading = STORE)]
        pub store: Option<StoreOption>,

        /// Let an older release's store use the newest format; that release then cannot open it, so back it up first
        #[cfg(feature = "options")]
        #[arg(long, env = "TRIWIRE_UPGRADE_STORE", value_parser = BoolishValueParser::new())]
        #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
        #[arg(help_heading = STORE)]
        pub upgrade_store: Option<bool>,

        /// Encrypt the store and the files with the key in this file; repeatable, and the first one writes
        #[arg(long, env = "TRIWIRE_ENCRYPTION_KEY", value_name = "FILE", value_delimiter = ',', help_heading = STORE)]
        pub encryption_key: Vec<std::path::PathBuf>,

        /// How long after a replica on PostgreSQL dies its tasks are taken over (default 10s)
        #[cfg(feature = "options")]
        #[arg(long, env = "TRIWIRE_LEASE", value_name = "TIME", value_parser = parse_duration, help_heading = STORE)]
        pub lease: Option<Duration>,

        /// Let webhooks reach this private destination; repeatable
        #[arg(long, env = "TRIWIRE_PUSH_ALLOW", value_name = "HOST|CIDR", value_delimiter = ',')]
        #[arg(help_heading = WEBHOOKS)]
        pub push_allow: Vec<Destination>,

        /// Also serve calls that name this tenant; repeatable
        #[arg(long, env = "TRIWIRE_TENANT", value_name = "NAME", value_delimiter = ',', help_heading = ADDRESSES)]
        pub tenant: Vec<String>,

        /// Run a message again when it is sent again
        #[arg(long, env = "TRIWIRE_ALLOW_REPEATED_MESSAGES", value_parser = BoolishValueParser::new())]
        #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
        #[arg(help_heading = STORE)]
        pub allow_repeated_messages: Option<bool>,

        /// Delete a task this long after it ended (default: never)
        #[arg(long, env = "TRIWIRE_KEEP_FINISHED", value_name = "TIME", value_parser = parse_duration)]
        #[arg(help_heading = STORE)]
        pub keep_finished: Option<Duration>,

        /// Cancel a task whose question has had no answer for this long (default: never)
        #[arg(long, env = "TRIWIRE_EXPIRE_PAUSED", value_name = "TIME", value_parser = parse_duration)]
        #[arg(help_heading = STORE)]
        pub expire_paused: Option<Duration>,

        /// Fail a task when one run takes longer than this (default: never)
        #[arg(long, env = "TRIWIRE_MAX_RUN_TIME", value_name = "TIME", value_parser = parse_duration)]
        #[arg(help_heading = RUNS)]
        pub max_run_time: Option<Duration>,

        /// How often one turn is resumed after a crash before its task fails (default 5)
        #[arg(long, env = "TRIWIRE_RESUME_ATTEMPTS", value_name = "N", help_heading = RUNS)]
        pub resume_attempts: Option<u32>,

        /// How long a webhook that fails is tried before its events are dropped (default 1h)
        #[arg(long, env = "TRIWIRE_PUSH_GIVE_UP", value_name = "TIME", value_parser = parse_duration)]
        #[arg(help_heading = WEBHOOKS)]
        pub push_give_up: Option<Duration>,

        /// Who may call.
        #[cfg(feature = "options")]
        #[command(flatten)]
        pub security: SecurityOptions,

        /// Large files.
        #[command(flatten)]
        pub files: FileOptions,

        /// Metrics and logs.
        #[command(flatten)]
        pub monitoring: MonitoringOptions,

        /// The largest request (default 16MiB)
        #[arg(long, env = "TRIWIRE_MAX_REQUEST_SIZE", value_name = "SIZE", value_parser = size, help_heading = LIMITS)]
        pub max_request_size: Option<usize>,

        /// What all unfinished requests may hold together, and all unread replies again (default 256MiB)
        #[arg(long, env = "TRIWIRE_MAX_PENDING_BYTES", value_name = "SIZE", value_parser = size, help_heading = LIMITS)]
        pub max_pending_bytes: Option<usize>,

        /// The largest event of a stream; a larger artifact goes in chunks (default 16MiB)
        #[arg(long, env = "TRIWIRE_MAX_EVENT_SIZE", value_name = "SIZE", value_parser = size, help_heading = LIMITS)]
        pub max_event_size: Option<usize>,

        /// The most that one task may hold (default 128MiB)
        #[arg(long, env = "TRIWIRE_MAX_TASK_SIZE", value_name = "SIZE", value_parser = size, help_heading = LIMITS)]
        pub max_task_size: Option<usize>,

        /// The longest id (default 1KiB)
        #[arg(long, env = "TRIWIRE_MAX_ID_SIZE", value_name = "SIZE", value_parser = size, help_heading = LIMITS)]
        pub max_id_size: Option<usize>,

        /// The deepest nesting of data and metadata (default 30)
        #[arg(long, env = "TRIWIRE_MAX_NESTING", value_name = "N", help_heading = LIMITS)]
        pub max_nesting: Option<usize>,

        /// The most tasks that run at once (default 100000)
        #[arg(long, env = "TRIWIRE_MAX_RUNNING_TASKS", value_name = "N", help_heading = LIMITS)]
        pub max_running_tasks: Option<usize>,

        /// The most streams that are open at once (default 100000)
        #[arg(long, env = "TRIWIRE_MAX_OPEN_STREAMS", value_name = "N", help_heading = LIMITS)]
        pub max_open_streams: Option<usize>,

        /// The most webhooks on one task (default 16)
        #[arg(long, env = "TRIWIRE_MAX_WEBHOOKS", value_name = "N", help_heading = LIMITS)]
        pub max_webhooks: Option<usize>,

        /// The most calls that one caller makes in a second (default: no limit)
        #[arg(long, env = "TRIWIRE_MAX_CALLER_RATE", value_name = "N", help_heading = LIMITS)]
        pub max_caller_rate: Option<u32>,

        /// The most tasks that run at once for one caller (default: no limit)
        #[arg(long, env = "TRIWIRE_MAX_CALLER_TASKS", value_name = "N", help_heading = LIMITS)]
        pub max_caller_tasks: Option<usize>,

        /// The most streams that are open at once for one caller (default: no limit)
        #[arg(long, env = "TRIWIRE_MAX_CALLER_STREAMS", value_name = "N", help_heading = LIMITS)]
        pub max_caller_streams: Option<usize>,

        /// How long a connection may take to send its next headers (default 10s)
        #[arg(long, env = "TRIWIRE_HEADER_TIMEOUT", value_name = "TIME", value_parser = parse_duration)]
        #[arg(help_heading = LIMITS)]
        pub header_timeout: Option<Duration>,

        /// How long a request may take to send its body (default 60s)
        #[arg(long, env = "TRIWIRE_BODY_TIMEOUT", value_name = "TIME", value_parser = parse_duration)]
        #[arg(help_heading = LIMITS)]
        pub body_timeout: Option<Duration>,

        /// How long a connection may take none of what it is being sent (default 60s)
        #[arg(long, env = "TRIWIRE_WRITE_TIMEOUT", value_name = "TIME", value_parser = parse_duration)]
        #[arg(help_heading = LIMITS)]
        pub write_timeout: Option<Duration>,
    }
}

/// How long a server that is told to stop serves on, and how long its runs then have.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ShutdownTimes {
    pub(super) delay: Duration,
    pub(super) grace: Duration,
}

impl ServerOptions {
    pub(super) fn host(&self) -> &str {
        self.host.as_deref().unwrap_or("127.0.0.1").trim_matches(['[', ']'])
    }

    pub(super) fn port(&self) -> Result<u16> {
        match (self.port, std::env::var("PORT")) {
            (Some(port), _) => Ok(port),
            (None, Ok(port)) => {
                port.parse().map_err(|_| Error::setup(format!("PORT is {port:?}, which is not a port")))
            }
            (None, Err(_)) => Ok(DEFAULT_PORT),
        }
    }

    pub(super) fn bindings(&self) -> &[Binding] {
        if self.bindings.is_empty() { Binding::ALL } else { &self.bindings }
    }

    pub(super) fn shutdown_times(&self) -> ShutdownTimes {
        let grace = self.shutdown_grace.unwrap_or(Duration::from_secs(25));
        ShutdownTimes { delay: self.drain_delay.unwrap_or_default(), grace }
    }

    pub(super) async fn configure(&self, mut handler: HandlerBuilder) -> Result<HandlerBuilder> {
        #[cfg(feature = "options")]
        let named = match &self.store {
            Some(store) => Some(store.open_to_serve(self).await?),
            None => None,
        };
        #[cfg(not(feature = "options"))]
        let named = None;
        match named {
            Some(store) => handler = handler.shared_store(store),
            None if !self.encryption_key.is_empty() && handler.task_store().is_durable() => {
                return Err(Error::setup(
                    "--encryption-key needs --store; a store from code is opened with its own keys",
                ));
            }
            None => {}
        }
        if self.allow_repeated_messages == Some(true) {
            handler = handler.allow_repeated_messages();
        }
        for tenant in &self.tenant {
            handler = handler.tenant(tenant)?;
        }
        let handler = handler.push(|push| {
            push.allow_private.extend_from_slice(&self.push_allow);
            push.give_up_after = self.push_give_up.unwrap_or(push.give_up_after);
        });
        let handler = handler.lifetimes(|lifetimes| {
            lifetimes.finished = self.keep_finished.or(lifetimes.finished);
            lifetimes.paused = self.expire_paused.or(lifetimes.paused);
            lifetimes.run = self.max_run_time.or(lifetimes.run);
            lifetimes.resume_attempts = self.resume_attempts.unwrap_or(lifetimes.resume_attempts);
        });
        Ok(handler.limits(|limits| self.change_limits(limits)))
    }

    fn change_limits(&self, limits: &mut Limits) {
        limits.request_bytes = self.max_request_size.unwrap_or(limits.request_bytes);
        limits.pending_bytes = self.max_pending_bytes.unwrap_or(limits.pending_bytes);
        limits.event_bytes = self.max_event_size.unwrap_or(limits.event_bytes);
        limits.task_bytes = self.max_task_size.unwrap_or(limits.task_bytes);
        limits.id_bytes = self.max_id_size.unwrap_or(limits.id_bytes);
        limits.nesting = self.max_nesting.unwrap_or(limits.nesting);
        limits.running_tasks = self.max_running_tasks.unwrap_or(limits.running_tasks);
        limits.open_streams = self.max_open_streams.unwrap_or(limits.open_streams);
        limits.webhooks_per_task = self.max_webhooks.unwrap_or(limits.webhooks_per_task);
        limits.caller_rate = self.max_caller_rate.or(limits.caller_rate);
        limits.caller_running_tasks = self.max_caller_tasks.or(limits.caller_running_tasks);
        limits.caller_open_streams = self.max_caller_streams.or(limits.caller_open_streams);
        limits.header_timeout = self.header_timeout.unwrap_or(limits.header_timeout);
        limits.body_timeout = self.body_timeout.unwrap_or(limits.body_timeout);
        limits.write_timeout = self.write_timeout.unwrap_or(limits.write_timeout);
    }
}
