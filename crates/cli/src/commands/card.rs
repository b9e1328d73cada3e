//! `triwire card`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use triwire::{CardSigner, Catalog, Error, ErrorKind, FoundCard, SigningKey};
use triwire_conformance::{Finding, Verdict, check_card};

use crate::agent::{AgentOptions, read_card_file};
use crate::failure::Failure;
use crate::output::{self, OutputOptions, Show, Text, escape};

#[derive(Subcommand)]
pub(crate) enum Card {
    /// Fetch a card and show it
    Get(Box<Get>),
    /// List the agents in a server's catalog
    List(Box<List>),
    /// Print a card file with signatures
    Sign {
        /// The card
        file: PathBuf,

        /// A PEM private key; repeat it while one key replaces another
        #[arg(long, value_name = "FILE", required = true)]
        key: Vec<PathBuf>,

        /// Say in each signature that the public keys are here
        #[arg(long, value_name = "URL")]
        key_url: Option<String>,
    },
    /// Make a P-256 key to sign cards with, and print its public half as a JWKS
    Keygen {
        /// Where the private key goes; it must not exist
        file: PathBuf,
    },
}

#[derive(Args)]
pub(crate) struct Get {
    /// Fail if the card breaks a rule of the specification
    #[arg(long)]
    validate: bool,

    /// Get the card that authenticated callers see
    #[arg(long)]
    extended: bool,

    #[command(flatten)]
    agent: AgentOptions,

    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Args)]
pub(crate) struct List {
    #[command(flatten)]
    agent: AgentOptions,

    #[command(flatten)]
    output: OutputOptions,
}

impl List {
    async fn run(&self) -> Result<(), Failure> {
        let address = &self.agent.agent_card;
        Ok(self.output.print(&self.agent.calling.factory(address)?.catalog(address).await?)?)
    }
}

impl Show for Catalog {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        for agent in self.agents() {
            out.field("Agent", &agent.display_name)?;
            out.field("  Description", &agent.description)?;
            out.field("  Card", agent.url.as_deref().unwrap_or("has no URL"))?;
        }
        let others = self.entries.len() - self.agents().count();
        if others > 0 { out.field("Other entries", others) } else { Ok(()) }
    }
}

impl Card {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Get(get) => get.agent.with_timeout(get.run()).await,
            Self::List(list) => list.agent.with_timeout(list.run()).await,
            Self::Sign { file, key, key_url } => {
                let keys = key.iter().map(SigningKey::from_file).collect::<Result<Vec<_>, _>>()?;
                let mut card = read_card_file(&file)?.card;
                let mut signer = CardSigner::new(keys);
                if let Some(url) = key_url {
                    signer = signer.with_key_url(url);
                }
                signer.sign(&mut card)?;
                Ok(output::json_document(&card)?)
            }
            Self::Keygen { file } => {
                let pem = SigningKey::generate_pem()?;
                let unwritten = |cause| Failure::Usage(format!("cannot write {}: {cause}", file.display()));
                write_private(&file, pem.expose()).map_err(unwritten)?;
                Ok(output::json_document(&CardSigner::new([SigningKey::from_pem(pem.expose())?]).jwks())?)
            }
        }
    }
}

fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)?.write_all(text.as_bytes())
}

fn validate(found: &FoundCard) -> Result<(), Error> {
    let failed = check_card(found).into_iter().filter(|finding| finding.verdict == Verdict::Failed);
    let (breaches, warnings): (Vec<_>, Vec<_>) = failed.partition(Finding::is_breach);
    let describe = |finding: &Finding| format!("{} (§{}): {}", finding.rule, finding.section, finding.detail);
    for finding in &warnings {
        notice!("warning: {}", escape::line(&describe(finding)));
    }
    if breaches.is_empty() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::InvalidCard, breaches.iter().map(describe).collect::<Vec<_>>().join("; ")))
}

impl Get {
    async fn run(&self) -> Result<(), Failure> {
        let found = if self.extended {
            let client = self.agent.connect().await?;
            if client.card().is_some_and(|card| !card.has_extended_card()) {
                return Err(Error::new(ErrorKind::UnsupportedOperation, "the card offers no extended card").into());
            }
            let found = client.extended_card().await?.into();
            self.agent.calling.anonymous_factory()?.verify(&found).await?;
            found
        } else {
            self.agent.card().await?
        };
        if self.validate {
            validate(&found)?;
        }
        self.output.print(&found.card)?;
        // With --verify, a card that no trusted key signed does not get this far.
        let signature = match (self.agent.calling.verify.is_some(), found.card.signatures.is_empty()) {
            (true, _) => "verified",
            (false, true) => "absent",
            (false, false) => "unverifiable without --verify",
        };
        if self.output.is_json() {
            notice!("Signature: {signature}");
            return Ok(());
        }
        Ok(Text::new().field("Signature", signature)?)
    }
}
