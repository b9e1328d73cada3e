//! The options that make a client, whichever agent it is for.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::BoolishValueParser;
use triwire::{
    Binding, CallContext, Client, ClientFactory, Error, Interceptor, Keys, Request, Response, ServiceParameters,
};

use super::card::find_card;
use super::credentials::CredentialOptions;
use super::debug::DebugLog;
use super::logins::LoginFile;
use crate::failure::Failure;

#[derive(Args)]
#[command(next_help_heading = "Agent")]
pub(crate) struct CallOptions {
    /// JSONRPC, REST (or HTTP+JSON) or GRPC; repeat it, favourite first
    #[arg(long, env = "A2ACLI_TRANSPORT", value_name = "BINDING", value_delimiter = ',')]
    pub(crate) transport: Vec<Binding>,

    /// Where the card is under the agent's URL, if not at the well-known path
    #[arg(long, env = "A2ACLI_CARD_PATH", value_name = "PATH")]
    card_path: Option<String>,

    /// Refuse a card that none of these public keys signed
    #[arg(long, env = "A2ACLI_VERIFY", value_name = "JWKS")]
    pub(crate) verify: Option<String>,

    /// Call this address, whatever the card says
    #[arg(long, env = "A2ACLI_ENDPOINT", value_name = "URL")]
    endpoint: Option<String>,

    /// Call for this tenant, whatever the card says
    #[arg(id = "agent_tenant", long = "agent-tenant", env = "A2ACLI_AGENT_TENANT", value_name = "NAME")]
    tenant: Option<String>,

    /// The protocol version to name in each request
    #[arg(long, env = "A2ACLI_A2A_VERSION", value_name = "VERSION")]
    a2a_version: Option<String>,

    /// Ask for the extension with this URI; repeatable
    #[arg(long, env = "A2ACLI_EXTENSION", value_name = "URI", value_delimiter = ',')]
    extension: Vec<String>,

    /// Add a service parameter: a header, or gRPC metadata; repeatable
    #[arg(long, env = "A2ACLI_SVC_PARAM", hide_env_values = true, value_name = "K:V")]
    svc_param: Vec<String>,

    /// How long to try to get a broken stream back
    #[arg(long, env = "A2ACLI_PATIENCE", value_name = "TIME", default_value = "1m")]
    #[arg(value_parser = humantime::parse_duration)]
    patience: Duration,

    /// Do not check TLS certificates; only for development
    #[arg(long, env = "A2ACLI_INSECURE", value_parser = BoolishValueParser::new())]
    insecure: bool,

    /// Show each call, its time and its wire traffic on standard error, without secrets
    #[arg(long, env = "A2ACLI_DEBUG", value_parser = BoolishValueParser::new())]
    debug: bool,

    #[command(flatten)]
    pub(crate) credentials: CredentialOptions,
}

impl CallOptions {
    /// A client of the agent at this URL or host, or with this card URL or card file.
    pub(crate) async fn connect(&self, reference: &str) -> Result<Client, Failure> {
        self.connect_with(&self.factory(reference)?, reference).await
    }

    pub(crate) async fn connect_with(&self, factory: &ClientFactory, reference: &str) -> Result<Client, Failure> {
        let mut client = factory.client(find_card(factory, reference).await?)?;
        // An upload is no call, so it passes no interceptor.
        if let Some(tenant) = &self.tenant {
            client = client.with_tenant(tenant);
        }
        if self.debug {
            DebugLog::interface(&client);
        }
        if self.a2a_version.is_none() && client.interface().is_some_and(|used| used.protocol_version.starts_with("0."))
        {
            notice!(
                "warning: calling in the old protocol 0.3; --a2a-version 1.0 forbids that, and 0.3 ends this warning"
            );
        }
        Ok(client)
    }

    /// A factory with the credentials that were given, or else with the login that is kept for this agent.
    pub(crate) fn factory(&self, reference: &str) -> Result<ClientFactory, Failure> {
        let mut factory = self.anonymous_factory()?;
        if !self.credentials.replace_login()
            && let Some(saved) = self.login_file(reference)
            && let Some(login) = saved.credential(factory.http())?
        {
            factory = factory.credential(login);
        }
        Ok(self.credentials.add_to(factory)?)
    }

    pub(crate) fn login_file(&self, reference: &str) -> Option<LoginFile> {
        LoginFile::of(reference, self.endpoint.as_deref())
    }

    pub(crate) fn saved_login_path(&self, reference: &str) -> Option<PathBuf> {
        self.login_file(reference).map(|login| login.file).filter(|file| file.is_file())
    }

    pub(super) fn has_credentials(&self, reference: &str) -> bool {
        let in_parameter = |parameter: &String| {
            ["authorization", "cookie", "api-key"].iter().any(|name| parameter.to_lowercase().contains(name))
        };
        self.credentials.identify_caller()
            || self.svc_param.iter().any(in_parameter)
            || self.saved_login_path(reference).is_some()
    }

    /// A factory with every setting but the credentials.
    pub(crate) fn anonymous_factory(&self) -> Result<ClientFactory, Failure> {
        let mut factory = ClientFactory::new()
            .prefer(self.transport.iter().copied())
            .patience(self.patience)
            .parameters(self.parameters()?);
        if let Some(path) = &self.card_path {
            factory = factory.card_path(path);
        }
        if let Some(url) = &self.endpoint {
            factory = factory.endpoint(url);
        }
        factory = self.credentials.add_tls(factory)?;
        if let Some(tenant) = &self.tenant {
            factory = factory.interceptor(ForTenant(tenant.clone()));
        }
        if self.insecure {
            notice!("WARNING: --insecure: anybody on the way can pose as the agent, and take your credentials");
            factory = factory.danger_accept_any_certificate();
        }
        if self.debug {
            factory = factory.wiretap(DebugLog::wire);
        }
        if let Some(keys) = self.trusted_keys(&factory)? {
            factory = factory.verify_cards(keys);
        }
        Ok(if self.debug { factory.interceptor(DebugLog) } else { factory })
    }

    /// The keys of `--verify`.
    pub(crate) fn trusted_keys(&self, factory: &ClientFactory) -> Result<Option<Keys>, Error> {
        self.verify.as_deref().map(|place| Ok(Keys::at(place)?.with_http(factory.http().clone()))).transpose()
    }

    fn parameters(&self) -> Result<ServiceParameters, Failure> {
        let mut parameters = ServiceParameters::default();
        for parameter in &self.svc_param {
            // The error does not quote the value, which may be a secret.
            let (name, value) = parameter.split_once(':').ok_or_else(|| Error::setup("--svc-param: expected K:V"))?;
            parameters.insert(name.trim(), value.trim()).map_err(|error| Error::setup(error.message()))?;
        }
        self.extension.iter().try_for_each(|uri| parameters.add_extension(uri))?;
        if let Some(version) = &self.a2a_version {
            parameters.insert(ServiceParameters::VERSION, version)?;
        }
        Ok(parameters)
    }
}

struct ForTenant(String);

impl Interceptor for ForTenant {
    async fn before(&self, _: &mut CallContext, request: &mut Request) -> Result<Option<Response>, Error> {
        request.set_tenant(&self.0);
        Ok(None)
    }
}
