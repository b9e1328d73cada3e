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

    /// The OpenID Connect issuer that gives the client its tokens, if not the card's
    #[arg(long, env = "A2ACLI_ISSUER", value_name = "URL")]
    pub(crate) token_issuer: Option<String>,

    /// Ask for tokens with this scope, and not the card's; repeatable
    #[arg(long, env = "A2ACLI_SCOPE", value_delimiter = ' ')]
    pub(crate) scope: Vec<String>,

    /// Ask for tokens for this audience, as Auth0 needs
    #[arg(long, env = "A2ACLI_AUDIENCE", value_name = "AUDIENCE")]
    token_audience: Option<String>,

    /// Ask for tokens for this resource (RFC 8707); repeatable
    #[arg(long, env = "A2ACLI_RESOURCE", value_name = "URI", value_delimiter = ' ')]
    resource: Vec<String>,

    /// Send the client's secret in the request's body, and not by HTTP Basic
    #[arg(long, env = "A2ACLI_SECRET_IN_BODY", value_parser = clap::builder::BoolishValueParser::new())]
    pub(crate) secret_in_body: bool,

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
    /// Whether a credential was given that takes the place of a saved login.
    pub(super) fn replace_login(&self) -> bool {
        let secrets = [&self.bearer, &self.api_key, &self.basic, &self.client_secret];
        secrets.iter().any(|secret| secret.is_some()) || self.token_command.is_some() || self.agent_engine
    }

    pub(super) fn identify_caller(&self) -> bool {
        self.replace_login() || self.client_cert.is_some()
    }

    pub(crate) fn add_to(&self, mut factory: ClientFactory) -> Result<ClientFactory> {
        if self.client_secret.is_some() && self.client_id.is_none() {
            return Err(Error::setup("--client-secret needs --client-id"));
        }
        for credential in self.credentials()?.into_iter().flatten() {
            factory = factory.credential(credential);
        }
        if self.agent_engine {
            factory = factory.agent_engine();
        }
        for url in &self.allow_credentials_at {
            factory = factory.allow_credentials_at(url)?;
        }
        Ok(factory)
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

    /// What each request for a token says beside its scopes.
    pub(crate) fn token_parameters(&self) -> Vec<(String, String)> {
        let audience = self.token_audience.iter().map(|audience| ("audience".into(), audience.clone()));
        audience.chain(self.resource.iter().map(|resource| ("resource".into(), resource.clone()))).collect()
    }

    /// The OAuth 2 client, if one was given.
    pub(crate) fn client(&self) -> Result<Option<OAuth2>> {
        self.client_id.as_ref().zip(self.client_secret.as_ref()).map(|(id, secret)| self.oauth2(id, secret)).transpose()
    }

    fn oauth2(&self, id: &str, secret: &Secret) -> Result<OAuth2> {
        let mut client = OAuth2::new(id, secret.clone());
        for (name, value) in self.token_parameters() {
            client = client.parameter(name, value);
        }
        if self.scope.iter().any(|scope| !scope.is_empty()) {
            client = client.parameter("scope", self.scope.join(" "));
        }
        if self.secret_in_body {
            client = client.secret_in_body();
        }
        match (&self.token_url, &self.token_issuer) {
            (Some(url), _) => client.token_url(url),
            (None, Some(issuer)) => client.issuer(issuer),
            (None, None) => Ok(client),
        }
    }

    fn credentials(&self) -> Result<[Option<Credential>; 5]> {
        let basic = |pair: &Secret| match pair.expose().split_once(':') {
            Some((name, password)) => Ok(Credential::basic(name, password)),
            None => Err(Error::setup("--basic: expected NAME:PASSWORD")),
        };
        // A secret that was read from a file often keeps its line ending.
        Ok([
            self.bearer.as_ref().map(|token| Credential::bearer(token.expose().trim())),
            self.api_key.as_ref().map(|key| Credential::api_key(key.expose().trim())),
            self.basic.as_ref().map(basic).transpose()?,
            self.token_command.as_deref().map(Credential::command).transpose()?,
            self.client()?.map(Into::into),
        ])
    }
}
