//! The options for watching a server.

use std::str::FromStr;

use tracing_subscriber::filter::Targets;
use triwire_core::{Error, Result};

use super::Setting;

options! {
    /// The part of [`ServerOptions`](super::ServerOptions) about metrics and logs. Traces are exported as the `OTEL_*`
    /// variables say.
    #[derive(Clone, Debug, Default, clap::Args)]
    #[command(about = None, long_about = None)]
    #[non_exhaustive]
    pub struct MonitoringOptions {
        /// Move /metrics to this port, which also has /healthz and /readyz, and neither TLS nor credentials
        #[arg(long, env = "TRIWIRE_METRICS_PORT", value_name = "PORT", help_heading = MONITORING)]
        pub metrics_port: Option<u16>,

        /// What to log, such as info or warn,triwire=debug (default $RUST_LOG, or warn)
        #[arg(long, env = "TRIWIRE_LOG", value_name = "FILTER", help_heading = MONITORING)]
        pub log: Option<LogFilter>,

        /// How to write logs on standard error (default text)
        #[arg(long, env = "TRIWIRE_LOG_FORMAT", value_name = "FORMAT", help_heading = MONITORING)]
        pub log_format: Option<LogFormat>,
    }
}

const MONITORING: &str = "Metrics and logs";

/// The value of `--log`, such as `warn,triwire=debug`.
#[derive(Clone, Debug, PartialEq)]
pub struct LogFilter(pub(in crate::server) Targets);

impl FromStr for LogFilter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self).map_err(|error| Error::setup(error.to_string()))
    }
}

/// The value of `--log-format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum LogFormat {
    /// Lines for people
    #[default]
    Text,
    /// One object on each line
    Json,
}
