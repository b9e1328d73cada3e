//! The options that say who may call.

use std::path::PathBuf;

use ipnet::IpNet;
use triwire_auth::{Auth, Jwt, Keys, Secret, SigningKey};
use triwire_core::{Error, HttpAuthSecurityScheme, Result, SecurityScheme};

use super::keys::{GivenKeys, secrets_in};
use super::parse::Setting;
use crate::server::security::{Security, Tls};

options! {
    /// The part of [`ServerOptions`](super::ServerOptions) that says who may call. Each kind of credential that is
    /// switched on is one way to be let in.
    #[derive(Clone, Debug, Default, clap::Args)]
    #[command(about = None, long_about = None)]
    #[non_exhaustive]
    pub struct SecurityOptions {
        /// Let in the caller NAME by this key in the header X-API-Key, or those in @FILE; repeatable
        #[arg(long, env = "TRIWIRE_ACCEPT_API_KEY", hide_env_values = true, value_name = "NAME=KEY")]
        #[arg(value_delimiter = ',', help_heading = CALLERS)]
        pub accept_api_key: Vec<Secret>,

        /// Let in the caller NAME by this bearer token, or those in @FILE; repeatable
        #[arg(long, env = "TRIWIRE_ACCEPT_BEARER", hide_env_values = true, value_name = "NAME=TOKEN")]
        #[arg(value_delimiter = ',', help_heading = CALLERS)]
        pub accept_bearer: Vec<Secret>,

        /// Accept JWTs that these keys signed; needs --issuer and --audience
        #[arg(long, env = "TRIWIRE_JWKS", value_name = "URL|FILE", help_heading = CALLERS)]
        pub jwks: Option<String>,

        /// The issuer of the JWTs that --jwks verifies
        #[arg(long, env = "TRIWIRE_ISSUER", help_heading = CALLERS)]
        pub issuer: Option<String>,

        /// Accept JWTs from this OpenID Connect issuer; needs --audience; repeatable
        #[arg(long, env = "TRIWIRE_OIDC_ISSUER", value_name = "URL", value_delimiter = ',', help_heading = CALLERS)]
        pub oidc_issuer: Vec<String>,

        /// The audience that a JWT must be for
        #[arg(long, env = "TRIWIRE_AUDIENCE", help_heading = CALLERS)]
        pub audience: Option<String>,

        /// The claim that must hold --audience (default aud)
        #[arg(long, env = "TRIWIRE_AUDIENCE_CLAIM", value_name = "NAME", help_heading = CALLERS)]
        pub audience_claim: Option<String>,

        /// The header in which an ingress passes the JWT on (default Authorization)
        #[arg(long, env = "TRIWIRE_JWT_HEADER", value_name = "NAME", help_heading = CALLERS)]
        pub jwt_header: Option<String>,

        /// The claim that names a JWT's caller (default sub)
        #[arg(long, env = "TRIWIRE_CALLER_CLAIM", value_name = "NAME", help_heading = CALLERS)]
        pub caller_claim: Option<String>,

        /// A claim that a JWT must have, by its name or a path such as realm_access.roles; repeatable
        #[arg(long, env = "TRIWIRE_REQUIRE_CLAIM", value_name = "K=V", value_delimiter = '\n', help_heading = CALLERS)]
        pub require_claim: Vec<String>,

        /// A scope that a JWT must have, or a role if it has no scopes; repeatable
        #[arg(long, env = "TRIWIRE_REQUIRE_SCOPE", value_name = "SCOPE", value_delimiter = ',', help_heading = CALLERS)]
        pub require_scope: Vec<String>,

        /// Let in whoever a trusted proxy names in this header
        #[arg(long, env = "TRIWIRE_CALLER_HEADER", value_name = "NAME", help_heading = CALLERS)]
        pub caller_header: Option<String>,

        /// Slow an address down to this many failed logins a second, after 50; 0 for no limit (default 5)
        #[arg(long, env = "TRIWIRE_FAILED_LOGIN_RATE", value_name = "N", help_heading = CALLERS)]
        pub failed_login_rate: Option<u32>,

        /// Switch on the operator's API and console at /admin for NAME by this key, or for those in @FILE; repeatable
        #[arg(long, env = "TRIWIRE_ADMIN_KEY", hide_env_values = true, value_name = "NAME=KEY")]
        #[arg(value_delimiter = ',', help_heading = OPERATORS)]
        pub admin_key: Vec<Secret>,

        /// The same for each accepted JWT that has this scope or role
        #[arg(long, env = "TRIWIRE_ADMIN_SCOPE", value_name = "SCOPE", help_heading = OPERATORS)]
        pub admin_scope: Option<String>,

        /// Let NAME signal any task by this key, and do nothing else, or those in @FILE; repeatable
        #[arg(long, env = "TRIWIRE_SIGNAL_KEY", hide_env_values = true, value_name = "NAME=KEY")]
        #[arg(value_delimiter = ',', help_heading = OPERATORS)]
        pub signal_key: Vec<Secret>,

        /// The same for each accepted JWT that has this scope or role
        #[arg(long, env = "TRIWIRE_SIGNAL_SCOPE", value_name = "SCOPE", help_heading = OPERATORS)]
        pub signal_scope: Option<String>,

        /// Serve TLS with this PEM certificate chain
        #[arg(long, env = "TRIWIRE_TLS_CERT", value_name = "FILE", help_heading = TRUST)]
        pub tls_cert: Option<PathBuf>,

        /// The certificate's PEM key
        #[arg(long, env = "TRIWIRE_TLS_KEY", value_name = "FILE", help_heading = TRUST)]
        pub tls_key: Option<PathBuf>,

        /// Require of every call a client certificate from this CA
        #[arg(long, env = "TRIWIRE_CLIENT_CA", value_name = "FILE", help_heading = TRUST)]
        pub client_ca: Option<PathBuf>,

        /// Sign the card with this PEM key; repeat it while one key replaces another
        #[arg(long, env = "TRIWIRE_SIGN_KEY", value_name = "FILE", value_delimiter = ',', help_heading = TRUST)]
        pub sign_key: Vec<PathBuf>,

        /// Let web pages at this origin call, or * for any; repeatable
        #[arg(long, env = "TRIWIRE_CORS_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', help_heading = TRUST)]
        pub cors_origin: Vec<String>,

        /// Answer to this host name too while listening on loopback, or * for any; repeatable
        #[arg(long, env = "TRIWIRE_ALLOW_HOST", value_name = "NAME", value_delimiter = ',', help_heading = TRUST)]
        pub allow_host: Vec<String>,
    }
}

const CALLERS: &str = "Callers";
const OPERATORS: &str = "Operators";
const TRUST: &str = "TLS, signatures and browsers";

impl SecurityOptions {
    /// Adds the credentials, TLS and signing keys to those that were given in code.
    pub(in crate::server) fn add_to(&self, security: &mut Security, proxies: &[IpNet]) -> Result<()> {
        security.accepted.extend(self.accepted(proxies)?);
        self.check_admin_keys(self)?;
        security.operators.extend(self.admin_ways("admin", &self.admin_key, self.admin_scope.as_deref())?);
        security.signalers.extend(self.admin_ways("signal", &self.signal_key, self.signal_scope.as_deref())?);
        security.tls = self.tls(security.tls.take())?;
        for path in &self.sign_key {
            security.signing_keys.push(SigningKey::from_file(path)?);
        }
        Ok(())
    }

    /// The ways into the operator's API that `--RIGHT-key` and `--RIGHT-scope` give.
    fn admin_ways(&self, right: &str, keys: &[Secret], scope: Option<&str>) -> Result<Vec<Auth>> {
        let keys = GivenKeys::new(&format!("--{right}-key"), keys)?;
        let mut ways = [keys.as_bearer_tokens()?, keys.as_api_keys()?].concat();
        if let Some(scope) = scope {
            let jwts = Self { require_scope: vec![scope.into()], ..self.clone() }.jwts();
            let about = |cause| Error::caused_by(triwire_core::ErrorKind::Setup, format!("--{right}-scope"), &cause);
            ways.extend(jwts.map_err(about)?);
        }
        if !ways.is_empty() && !cfg!(feature = "admin") {
            return Err(Error::setup(format!(
                "--{right}-key: this program was built without triwire's feature `admin`"
            )));
        }
        Ok(ways)
    }

    /// Refuses a key or a scope that would give its holder a further right.
    fn check_admin_keys(&self, callers: &Self) -> Result<()> {
        let of_callers = [secrets_in(&callers.accept_api_key), secrets_in(&callers.accept_bearer)].concat();
        let keys = [of_callers, secrets_in(&self.admin_key), secrets_in(&self.signal_key)];
        let scopes = [
            callers.require_scope.clone(),
            Vec::from_iter(self.admin_scope.clone()),
            Vec::from_iter(self.signal_scope.clone()),
        ];
        let is_shared = |[callers, operators, signalers]: &[Vec<String>; 3]| {
            operators.iter().any(|it| signalers.contains(it))
                || operators.iter().chain(signalers).any(|it| callers.contains(it))
        };
        if is_shared(&keys) || is_shared(&scopes) {
            return Err(Error::setup(
                "callers, operators and signalers each need keys and scopes of their own, and two share one",
            ));
        }
        Ok(())
    }

    /// The ways into one tenant's agent, if these are its options. None means those of the server.
    pub(in crate::server) fn for_tenant(self, server: &Self, proxies: &[IpNet]) -> Result<Vec<Auth>> {
        let whole_server = [
            ("failed-login-rate", self.failed_login_rate.is_some()),
            ("admin-key", !self.admin_key.is_empty()),
            ("admin-scope", self.admin_scope.is_some()),
            ("signal-key", !self.signal_key.is_empty()),
            ("signal-scope", self.signal_scope.is_some()),
            ("tls-cert", self.tls_cert.is_some()),
            ("tls-key", self.tls_key.is_some()),
            ("client-ca", self.client_ca.is_some()),
            ("sign-key", !self.sign_key.is_empty()),
            ("cors-origin", !self.cors_origin.is_empty()),
            ("allow-host", !self.allow_host.is_empty()),
        ];
        if let Some((name, _)) = whole_server.into_iter().find(|(_, is_set)| *is_set) {
            return Err(Error::setup(format!("{name} is for the whole server, and cannot be set for one agent")));
        }
        server.check_admin_keys(&self)?;
        if !self.refines_jwts() || self.jwks.is_some() || !self.oidc_issuer.is_empty() {
            return self.accepted(proxies);
        }
        let Self { accept_api_key, accept_bearer, caller_header, .. } = self.clone();
        let require_claim = [&server.require_claim[..], &self.require_claim].concat();
        let require_scope = [&server.require_scope[..], &self.require_scope].concat();
        Self { accept_api_key, accept_bearer, caller_header, require_claim, require_scope, ..self.over(server.clone()) }
            .accepted(proxies)
    }

    fn accepted(&self, proxies: &[IpNet]) -> Result<Vec<Auth>> {
        let mut accepted = GivenKeys::new("--accept-api-key", &self.accept_api_key)?.as_api_keys()?;
        accepted.extend(GivenKeys::new("--accept-bearer", &self.accept_bearer)?.as_bearer_tokens()?);
        accepted.extend(self.jwts()?);
        if let Some(header) = &self.caller_header {
            if proxies.is_empty() {
                return Err(Error::setup("--caller-header needs --trusted-proxy"));
            }
            let scheme = HttpAuthSecurityScheme::new("bearer").with_description("Sign on at the ingress.");
            let scheme = SecurityScheme::new().with_http_auth_security_scheme(scheme);
            accepted.push(Auth::ingress(header, proxies.to_vec(), scheme));
        }
        Ok(accepted)
    }

    fn refines_jwts(&self) -> bool {
        [&self.audience, &self.audience_claim, &self.jwt_header, &self.caller_claim]
            .iter()
            .any(|option| option.is_some())
            || !self.require_claim.is_empty()
            || !self.require_scope.is_empty()
    }

    fn jwts(&self) -> Result<Vec<Auth>> {
        let audience = || self.audience.as_deref().ok_or_else(|| Error::setup("accepting JWTs needs --audience"));
        let mut jwts =
            self.oidc_issuer.iter().map(|issuer| Jwt::oidc(issuer, audience()?)).collect::<Result<Vec<_>>>()?;
        match (&self.jwks, &self.issuer) {
            (Some(keys), Some(issuer)) => jwts.push(Jwt::new(issuer, audience()?, Keys::at(keys)?)),
            (None, None) => {}
            _ => return Err(Error::setup("--jwks and --issuer go together")),
        }
        // Ignoring these would leave open a server that its operator believes to be closed.
        if jwts.is_empty() && self.refines_jwts() {
            return Err(Error::setup("the options about JWTs need --jwks or --oidc-issuer"));
        }
        jwts.into_iter().map(|jwt| self.refine(jwt)).collect()
    }

    /// Applies the options that hold for the JWTs of every issuer.
    fn refine(&self, mut jwt: Jwt) -> Result<Auth> {
        if let Some(claim) = &self.audience_claim {
            jwt = jwt.audience_claim(claim);
        }
        if let Some(header) = &self.jwt_header {
            jwt = jwt.header(header);
        }
        if let Some(claim) = &self.caller_claim {
            jwt = jwt.caller_claim(claim);
        }
        let mut auth = Auth::new(jwt).scopes(&self.require_scope);
        for claim in &self.require_claim {
            let (name, value) = claim.split_once('=').ok_or_else(|| Error::setup("--require-claim: expected K=V"))?;
            auth = auth.claim(name, value);
        }
        Ok(auth)
    }

    fn tls(&self, in_code: Option<Tls>) -> Result<Option<Tls>> {
        let tls = match (&self.tls_cert, &self.tls_key) {
            (Some(chain), Some(key)) => Some(Tls::from_files(chain, key)?),
            (None, None) => in_code,
            _ => return Err(Error::setup("--tls-cert and --tls-key go together")),
        };
        match (tls, &self.client_ca) {
            (Some(tls), Some(path)) => tls.client_ca_file(path).map(Some),
            (None, Some(_)) => Err(Error::setup("--client-ca needs --tls-cert and --tls-key")),
            (tls, None) => Ok(tls),
        }
    }
}
