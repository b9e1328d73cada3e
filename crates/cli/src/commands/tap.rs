//! `triwire tap`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use tokio::sync::mpsc;
use triwire::tap::{Record, Recorder, RunningTap, Step, Tap};
use triwire::{ClientFactory, Feed, HttpClient, Inspector, RunningInspector, Wire, read_file};

use crate::agent::DEFAULT_AGENT;
use crate::failure::Failure;
use crate::output::{self, Format, escape};

#[derive(Args)]
pub(crate) struct TapCommand {
    /// The agent: its URL or host, or its card's URL
    #[arg(default_value = DEFAULT_AGENT)]
    url: String,

    /// The port that callers use in place of the agent's; 0 is any that is free
    #[arg(long, default_value_t = 0)]
    port: u16,

    /// The address to listen at
    #[arg(long, default_value = "127.0.0.1")]
    host: String,

    /// The port of 127.0.0.1 for the inspector that shows the exchanges; 0 is any that is free
    #[arg(long, default_value_t = 0, value_name = "PORT")]
    inspector_port: u16,

    /// Add each exchange to this file, without credentials, for `serve --replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,

    /// Show only what breaks the specification
    #[arg(short, long)]
    quiet: bool,

    /// Trust this PEM certificate authority as well
    #[arg(long, env = "A2ACLI_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,

    /// Show the agent this PEM client certificate, with its key in the same file, on behalf of every caller
    #[arg(long, value_name = "FILE")]
    identity: Option<PathBuf>,

    /// Show the headers and bodies too
    #[arg(long, conflicts_with = "quiet")]
    verbose: bool,

    /// The format; json prints the lines of a recording
    #[arg(short, long, env = "A2ACLI_OUTPUT", default_value = "text", ignore_case = true)]
    output: Format,
}

impl TapCommand {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let http = self.http_client()?;
        let feed = Feed::new();
        let inspector = Inspector::new(ClientFactory::new().http_client(http.clone()), &self.url).feed(feed.clone());
        let mut tap = Tap::new(&self.url)?.http_client(http).watch(move |record| feed.push(record.exchange, record));
        let (failures, mut failed) = mpsc::channel::<Failure>(1);
        if let Some(path) = &self.record {
            let recorder = Recorder::open(path)?;
            let failures = failures.clone();
            tap = tap.watch(move |record| {
                if let Err(error) = recorder.write(record) {
                    let _one_is_enough = failures.try_send(io::Error::other(error).into());
                }
            });
        }
        let terminal =
            Terminal { is_json: self.output == Format::Json, is_verbose: self.verbose, is_quiet: self.quiet };
        tap = tap.watch(move |record| {
            // The traffic goes on when nobody reads, as after `| head`.
            let _nobody_reads = terminal.show(record);
        });
        let tap = RunningTap::bind(tap, (&*self.host, self.port)).await?;
        let inspector = RunningInspector::bind(inspector, self.inspector_port).await?;
        let announcement = format!(
            "The tap is listening at {}\n  Call       {}\n  Inspector  {}",
            tap.address(),
            tap.url(),
            inspector.url()
        );
        // A recording with holes would be worse than none.
        let ended = tokio::select! {
            stopped = tap.announce_until_signal(&announcement) => stopped.map_err(Failure::from),
            Some(failure) = failed.recv() => Err(failure),
        };
        tap.shutdown().await;
        ended
    }

    fn http_client(&self) -> Result<HttpClient, Failure> {
        let mut http = HttpClient::new();
        if let Some(path) = &self.ca_cert {
            http = http.with_ca(&read_file(path)?)?;
        }
        if let Some(path) = &self.identity {
            http = http.with_identity(&read_file(path)?, &[])?;
        }
        Ok(http)
    }
}

struct Terminal {
    is_json: bool,
    is_verbose: bool,
    is_quiet: bool,
}

impl Terminal {
    fn show(&self, record: &Record) -> io::Result<()> {
        let number = record.exchange;
        let text = match &record.step {
            step if self.is_quiet && !matches!(step, Step::Finding(_)) => return Ok(()),
            _ if self.is_json => return output::json_line(record),
            Step::Wire(wire) if self.is_verbose => {
                let lines = wire.to_string();
                return lines.lines().try_for_each(|line| writeln!(io::stdout(), "#{number} {}", escape::line(line)));
            }
            Step::Wire(Wire::Request { method, url, .. }) => format!("#{number} > {method} {url}"),
            Step::Wire(Wire::Reply { status, .. }) if *status != 200 => format!("#{number} < HTTP {status}"),
            Step::Wire(_) => return Ok(()),
            _ => record.to_string(),
        };
        writeln!(io::stdout(), "{}", escape::line(&text))
    }
}
