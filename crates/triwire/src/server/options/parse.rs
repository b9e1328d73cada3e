//! Reading the options from flags, the environment and a file.

use bytesize::ByteSize;
use ipnet::IpNet;
use triwire_core::{Error, Result};

use super::{ConfigFile, ServerOptions};

// The headings in `--help`.
pub(super) const ADDRESSES: &str = "Addresses";
pub(super) const STORE: &str = "The store";
pub(super) const RUNS: &str = "Runs and shutdown";
pub(super) const WEBHOOKS: &str = "Webhooks";
pub(super) const LIMITS: &str = "Limits";

/// An option, or a set of them, that may be unset.
pub(super) trait Setting {
    /// This if it is set, and otherwise the fallback.
    fn over(self, fallback: Self) -> Self;
}

impl<T> Setting for Option<T> {
    fn over(self, fallback: Self) -> Self {
        self.or(fallback)
    }
}

impl<T> Setting for Vec<T> {
    fn over(self, fallback: Self) -> Self {
        if self.is_empty() { fallback } else { self }
    }
}

/// A program that has these options and no others.
#[derive(clap::Parser)]
#[command(about = "Serves an A2A agent")]
struct Program {
    #[command(flatten)]
    options: ServerOptions,
}

impl ServerOptions {
    /// Reads the program's arguments and environment. On `--help` or a mistake, it prints and exits.
    pub fn from_args() -> Self {
        <Program as clap::Parser>::parse().options
    }

    /// Reads the `TRIWIRE_*` variables alone.
    pub fn from_env() -> Result<Self> {
        Self::parse(std::iter::empty::<String>())
    }

    /// Reads these flags, such as `["--port", "8080"]`, and the environment.
    ///
    /// # Errors
    ///
    /// If a flag is unknown, or a value does not fit its option.
    pub fn parse(flags: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let arguments = std::iter::once(String::new()).chain(flags.into_iter().map(Into::into));
        <Program as clap::Parser>::try_parse_from(arguments).map(|program| program.options).map_err(|error| {
            Error::setup(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
        })
    }

    /// These options with those of their file filled in, as a server would use them.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or holds what [`parse`](Self::parse) would refuse.
    pub fn resolved(mut self) -> Result<Self> {
        let Some(path) = self.config.take() else { return Ok(self) };
        self.with_file(ConfigFile::read(path)?)
    }

    /// These options with those of this file filled in, in place of the one that they name.
    ///
    /// # Errors
    ///
    /// If the file holds what [`parse`](Self::parse) would refuse.
    pub fn with_file(self, mut file: ConfigFile) -> Result<Self> {
        let flags = file.take_settings(|_| true)?.into_iter().map(|(flag, value)| format!("--{flag}={value}"));
        let in_file = Self::parse(flags).map_err(|cause| file.error(cause))?;
        Ok(Self { config: None, ..self.over(in_file) })
    }

    /// Reads a number of bytes as these options do, such as `16MiB`. It fits clap's `value_parser`.
    ///
    /// # Errors
    ///
    /// If the text is not a size.
    pub fn parse_size(text: &str) -> Result<usize> {
        size(text)
    }
}

pub(super) fn size(text: &str) -> Result<usize> {
    let bytes = text.parse::<ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok());
    bytes.ok_or_else(|| Error::setup("expected a size, such as 16MiB"))
}

/// A size that need not fit in memory.
pub(super) fn large_size(text: &str) -> Result<u64> {
    text.parse::<ByteSize>().map(|size| size.as_u64()).map_err(|_| Error::setup("expected a size, such as 10GiB"))
}

pub(super) fn range(text: &str) -> Result<IpNet> {
    let range = text.parse().or_else(|_| text.parse::<std::net::IpAddr>().map(IpNet::from));
    range.map_err(|_| Error::setup("expected an address or a CIDR range"))
}
