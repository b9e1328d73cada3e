//! The options that say who is calling.

use std::path::PathBuf;

use clap::Args;
use triwire::{ClientFactory, Credential, Error, OAuth2, Result, Secret, read_file};

#[derive(Args)]
#[command(next_help_heading = "Credentials")]
pub(crate) struct CredentialOptions {
    /// A bearer token. Other users can see a flag's value, and shells remember it, so prefer the variables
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
    #[arg(long, env = "A2ACLI_CLIENT_ID", value_name = "ID")]
    pub(crate) client_id: Option<String>,

    /// The OAuth 2 client's secret
    #[arg(long, env = "A2ACLI_CLIENT_SECRET", hide_env_values = true, value_name = "SECRET")]
    #[arg(allow_hyphen_values = true)]
    pub(crate) client_secret: Option<Secret>,

    /// Where the OAuth 2 client gets tokens, if not where the card says
    #[arg(long, env = "A2ACLI_TOKEN_URL", value_name = "URL")]
    pub(crate) token_url: Option<String>,

    /// Call Google's Agent Engine, with Application Default Credentials
    #[arg(long, env = "A2ACLI_AGENT_ENGINE", value_parser = clap::builder::BoolishValueParser::new())]
    agent_engine: bool,

    /// Trust this PEM certificate authority as well
    #[arg(long, env = "A2ACLI_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,

    /// Show this PEM client certificate
    #[arg(long, env = "A2ACLI_CLIENT_CERT", value_name = "FILE")]
    client_cert: Option<PathBuf>,

    /// The client certificate's PEM key, if that is not in the same file
    #[arg(long, env = "A2ACLI_CLIENT_KEY", value_name = "FILE")]
    client_key: Option<PathBuf>,

    /// Let credentials go to this origin too, if the card names it; repeatable
    #[arg(long, env = "A2ACLI_ALLOW_CREDENTIALS_AT", value_name = "URL", value_delimiter = ',')]
    pub(crate) allow_credentials_at: Vec<String>,
}

impl CredentialOptions {
    /// Whether one was given that takes the place of a kept login.
    pub(super) fn any(&self) -> bool {
        let secrets = [&self.bearer, &self.api_key, &self.basic, &self.client_secret];
        secrets.iter().any(|secret| secret.is_some()) || self.token_command.is_some() || self.agent_engine
    }

    pub(super) fn identify(&self) -> bool {
        self.any() || self.client_cert.is_some()
    }

    pub(super) fn add_to(&self, factory: ClientFactory) -> Result<ClientFactory> {
        if self.client_secret.is_some() && self.client_id.is_none() {
            return Err(Error::setup("--client-secret needs --client-id"));
        }
        let factory = self.credentials()?.into_iter().flatten().fold(factory, ClientFactory::credential);
        let factory = if self.agent_engine { factory.agent_engine() } else { factory };
        self.allow_credentials_at.iter().try_fold(factory, |factory, url| factory.allow_credentials_at(url))
    }

    pub(super) fn add_tls(&self, mut factory: ClientFactory) -> Result<ClientFactory> {
        if let Some(path) = &self.ca_cert {
            factory = factory.trust_ca(read_file(path)?)?;
        }
        match (&self.client_cert, self.client_key.as_ref().map(read_file).transpose()?) {
            (Some(path), key) => factory.client_certificate(read_file(path)?, key.unwrap_or_default()),
            (None, Some(_)) => Err(Error::setup("--client-key needs --client-cert")),
            (None, None) => Ok(factory),
        }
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
