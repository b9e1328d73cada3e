//! The options for watching a server.

#[cfg(feature = "logging")]
use super::logging::{LogFilter, LogFormat};

options! {
    /// The part of [`ServerOptions`](super::ServerOptions) about metrics and logs. Traces are exported as the `OTEL_*`
    /// variables say.
    #[derive(Clone, Debug, Default)]
    #[cfg_attr(feature = "options", derive(clap::Args), command(about = None, long_about = None))]
    #[non_exhaustive]
    pub struct MonitoringOptions {
        /// Move /metrics to this port, which also has /healthz and /readyz, and neither TLS nor credentials
        #[arg(long, env = "TRIWIRE_METRICS_PORT", value_name = "PORT", help_heading = MONITORING)]
        pub metrics_port: Option<u16>,

        /// Append a line of JSON here for each call, refusal and operator's act; calls are refused while that fails
        #[arg(long, env = "TRIWIRE_AUDIT", value_name = "FILE", help_heading = MONITORING)]
        pub audit: Option<std::path::PathBuf>,

        /// What to log, such as info or warn,triwire=debug (default $RUST_LOG, or warn)
        #[cfg(feature = "logging")]
        #[arg(long, env = "TRIWIRE_LOG", value_name = "FILTER", help_heading = MONITORING)]
        pub log: Option<LogFilter>,

        /// How to write logs on standard error (default text)
        #[cfg(feature = "logging")]
        #[arg(long, env = "TRIWIRE_LOG_FORMAT", value_name = "FORMAT", help_heading = MONITORING)]
        pub log_format: Option<LogFormat>,
    }
}

#[cfg(feature = "options")]
const MONITORING: &str = "Metrics and logs";
