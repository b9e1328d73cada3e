//! The options that say who is calling.

use std::path::PathBuf;

use clap::Args;
use triwire::{ClientFactory, Credential, Error, OAuth2, Result, Secret, read_file};

#[derive(Args)]
#[command(next_help_heading = "Credentials")]
pub(super) struct CredentialOptions {
    /// A bearer token
    #[arg(long, env = "A2ACLI_BEARER", hide_env_values = true, value_name = "TOKEN", allow_hyphen_values = true)]
    bearer: Option<Secret>,

    /// An API key, sent where the card says
    #[arg(long, env = "A2ACLI_API_KEY", hide_env_values = true, value_name = "KEY", allow_hyphen_values = true)]
    api_key: Option<Secret>,

    /// A name and password for HTTP Basic
    #[arg(long, env = "A2ACLI_BASIC", hide_env_values = true, value_name = "NAME:PASSWORD")]
    basic: Option<Secret>,

    /// A command that prints a bearer token
    #[arg(long, env = "A2ACLI_TOKEN_COMMAND", hide_env_values = true, value_name = "COMMAND")]
    token_command: Option<String>,

    /// Get tokens as this OAuth 2 client
    #[arg(long, env = "A2ACLI_CLIENT_ID", value_name = "ID", requires = "client_secret")]
    client_id: Option<String>,

    /// The OAuth 2 client's secret
    #[arg(long, env = "A2ACLI_CLIENT_SECRET", hide_env_values = true, value_name = "SECRET")]
    #[arg(requires = "client_id", allow_hyphen_values = true)]
    client_secret: Option<Secret>,

    /// Where the OAuth 2 client gets tokens, if not where the card says
    #[arg(long, env = "A2ACLI_TOKEN_URL", value_name = "URL", requires = "client_id")]
    token_url: Option<String>,

    /// Call Google's Agent Engine, with Application Default Credentials
    #[arg(long, env = "A2ACLI_AGENT_ENGINE")]
    agent_engine: bool,

    /// Trust this PEM certificate authority as well
    #[arg(long, env = "A2ACLI_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,

    /// Show this PEM client certificate
    #[arg(long, env = "A2ACLI_CLIENT_CERT", value_name = "FILE")]
    client_cert: Option<PathBuf>,

    /// The client certificate's PEM key, if that is not in the same file
    #[arg(long, env = "A2ACLI_CLIENT_KEY", value_name = "FILE", requires = "client_cert")]
    client_key: Option<PathBuf>,

    /// Let credentials go to this origin too, if the card names it; repeatable
    #[arg(long, env = "A2ACLI_ALLOW_CREDENTIALS_AT", value_name = "URL", value_delimiter = ',')]
    allow_credentials_at: Vec<String>,
}

impl CredentialOptions {
    pub(super) fn add_to(&self, factory: ClientFactory) -> Result<ClientFactory> {
        let mut factory = self.credentials()?.into_iter().flatten().fold(factory, ClientFactory::credential);
        if let Some(path) = &self.ca_cert {
            factory = factory.trust_ca(read_file(path)?)?;
        }
        if let Some(path) = &self.client_cert {
            let key = self.client_key.as_ref().map(read_file).transpose()?;
            factory = factory.client_certificate(read_file(path)?, key.unwrap_or_default())?;
        }
        if self.agent_engine {
            factory = factory.agent_engine();
        }
        self.allow_credentials_at.iter().try_fold(factory, |factory, url| factory.allow_credentials_at(url))
    }

    fn credentials(&self) -> Result<[Option<Credential>; 5]> {
        let basic = |pair: &Secret| match pair.expose().split_once(':') {
            Some((name, password)) => Ok(Credential::basic(name, password)),
            None => Err(Error::setup("--basic: expected NAME:PASSWORD")),
        };
        let oauth2 = |(id, secret): (&String, &Secret)| {
            self.token_url.iter().try_fold(OAuth2::new(id, secret.clone()), |client, url| client.token_url(url))
        };
        // A secret that was read from a file often keeps its line ending.
        Ok([
            self.bearer.as_ref().map(|token| Credential::bearer(token.expose().trim())),
            self.api_key.as_ref().map(|key| Credential::api_key(key.expose().trim())),
            self.basic.as_ref().map(basic).transpose()?,
            self.token_command.as_deref().map(Credential::command).transpose()?,
            self.client_id.as_ref().zip(self.client_secret.as_ref()).map(oauth2).transpose()?.map(Into::into),
        ])
    }
}
