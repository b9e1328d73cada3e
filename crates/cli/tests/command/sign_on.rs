//! The recipes of docs/sign-on.md, run as they are written against imitations of their providers.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use axum::routing::{get, post};
use axum::{Form, Json, Router};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderMap;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;
use triwire::Timestamp;
use triwire_tests::Site;

use crate::field;
use crate::support::{Process, Ran, triwire};

const PAGE: &str = include_str!("../../../../docs/sign-on.md");
const AGENT: &str = "https://agent.example.com";
/// What the recipes write for a secret.
const SECRET: &str = "…";
/// A client that the provider knows, and that was granted nothing.
const STRANGER: &str = "stranger";

static KEY: LazyLock<EncodingKey> = LazyLock::new(|| {
    let pkcs8 = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_der();
    // PKCS #8 has 26 bytes before the PKCS #1 key inside it.
    EncodingKey::from_rsa_der(&pkcs8[26..])
});

/// A request for a token, by a client that has shown who it is.
struct Asked {
    client: String,
    is_person: bool,
    form: HashMap<String, String>,
}

impl Asked {
    fn field(&self, name: &str) -> &str {
        self.form.get(name).map_or("", String::as_str)
    }

    /// A program that names no scope gets all of its own.
    fn scope_or(&self, all: &str) -> String {
        let is_named = self.is_person || self.form.contains_key("scope");
        if is_named { self.field("scope").into() } else { all.into() }
    }

    fn granted(&self, rights: Value) -> Value {
        if self.client == STRANGER { Value::Null } else { rights }
    }
}

#[derive(Clone, Copy)]
struct Provider {
    heading: &'static str,
    /// The issuer in the recipe is these two.
    origin: &'static str,
    path: &'static str,
    takes_basic: bool,
    /// The claims that are its own, or the error that it answers.
    claims: fn(&Asked) -> Result<Value, &'static str>,
}

const KEYCLOAK: Provider = Provider {
    heading: "Keycloak",
    origin: "https://keycloak.example.com",
    path: "/realms/acme",
    takes_basic: true,
    claims: |asked| {
        Ok(json!({
            "sub": if asked.is_person { "uuid-of-ann" } else { "uuid-of-robot" }, "aud": ["my-agent", "account"],
            "azp": asked.client, "typ": "Bearer", "scope": "profile email",
            "realm_access": { "roles": ["offline_access", asked.granted(json!("agent"))] },
            "resource_access": { "account": { "roles": ["manage-account"] } },
        }))
    },
};

const AUTH0: Provider = Provider {
    heading: "Auth0",
    origin: "https://acme.eu.auth0.com",
    path: "/",
    takes_basic: false,
    claims: |asked| {
        if asked.field("audience") != "urn:my-agent" {
            return Err("no audience");
        }
        let subject = if asked.is_person { "auth0|ann".into() } else { format!("{}@clients", asked.client) };
        let scope = asked.granted(json!(asked.scope_or("call:agent")));
        Ok(json!({ "sub": subject, "aud": asked.field("audience"), "azp": asked.client, "scope": scope }))
    },
};

const ENTRA: Provider = Provider {
    heading: "Entra ID",
    origin: "https://login.microsoftonline.com",
    path: "/TENANT_ID/v2.0",
    takes_basic: true,
    claims: |asked| match (asked.is_person, asked.field("scope")) {
        (false, "api://API_ID/.default") => Ok(
            json!({ "sub": "oid-of-robot", "aud": "API_ID", "ver": "2.0", "roles": asked.granted(json!(["Agent.Call"])) }),
        ),
        (true, "api://API_ID/Agent.Call offline_access") => {
            Ok(json!({ "sub": "pairwise-ann", "aud": "API_ID", "ver": "2.0", "scp": "Agent.Call" }))
        }
        _ => Err("invalid_scope"),
    },
};

const COGNITO: Provider = Provider {
    heading: "Cognito",
    origin: "https://cognito-idp.eu-west-1.amazonaws.com",
    path: "/POOL_ID",
    takes_basic: true,
    claims: |asked| {
        let scope = asked.granted(json!(asked.scope_or("my-agent/call")));
        Ok(json!({ "sub": asked.client, "client_id": asked.client, "token_use": "access", "scope": scope }))
    },
};

impl Provider {
    fn routes(self, url: &str) -> Router {
        let issuer: Arc<str> = format!("{url}{}", self.path).into();
        let about = json!({
            "issuer": &*issuer, "jwks_uri": format!("{url}/keys"),
            "token_endpoint": format!("{url}/token"), "device_authorization_endpoint": format!("{url}/device"),
        });
        let mut key = json!(Jwk::from_encoding_key(&KEY, Algorithm::RS256).unwrap());
        key["kid"] = json!("key");
        // The device code is the request itself, so the token is for what was asked at the start.
        let device = async |Form(form): Form<Value>| {
            Json(
                json!({ "device_code": form.to_string(), "user_code": "WDJB", "verification_uri": "here", "interval": 1 }),
            )
        };
        let token = async move |headers: HeaderMap, Form(form): Form<HashMap<String, String>>| {
            Json(self.token(&issuer, &headers, form).unwrap_or_else(|error| json!({ "error": error })))
        };
        Router::new()
            .route(&format!("{}/.well-known/openid-configuration", self.path.trim_end_matches('/')), get(Json(about)))
            .route("/keys", get(Json(json!({ "keys": [key] }))))
            .route("/device", post(device))
            .route("/token", post(token))
    }

    fn token(self, issuer: &str, headers: &HeaderMap, form: HashMap<String, String>) -> Result<Value, &'static str> {
        let asked = if let Some(code) = form.get("device_code") {
            Asked { client: form["client_id"].clone(), is_person: true, form: serde_json::from_str(code).unwrap() }
        } else {
            let pair = match headers.get("authorization").filter(|_| self.takes_basic) {
                Some(basic) => String::from_utf8(STANDARD.decode(&basic.as_bytes()[6..]).unwrap()).unwrap(),
                None => format!("{}:{}", form.get("client_id").ok_or("invalid_client")?, form["client_secret"]),
            };
            Asked { client: pair.strip_suffix(":s3cr3t").ok_or("invalid_client")?.into(), is_person: false, form }
        };
        let mut claims = (self.claims)(&asked)?;
        claims["iss"] = json!(issuer);
        claims["exp"] = json!(Timestamp::now().unix_millis() / 1000 + 600);
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let header = Header { kid: Some("key".into()), ..Header::new(Algorithm::RS256) };
        Ok(json!({ "access_token": jsonwebtoken::encode(&header, &claims, &KEY).unwrap(), "expires_in": 600 }))
    }
}

/// A recipe whose first command, the server, is running.
struct Recipe {
    /// A program's call, and perhaps a person's login.
    clients: Vec<String>,
    agent: String,
    home: TempDir,
    _running: (Site, Process),
}

impl Recipe {
    async fn start(provider: Provider) -> Self {
        let site = Site::start(|url| provider.routes(url)).await;
        let section = PAGE.split_once(&format!("\n## {}\n", provider.heading)).unwrap().1;
        let block = section.split("```").nth(1).unwrap().strip_prefix("sh").unwrap();
        let block = block.replace("\\\n", "").replace(provider.origin, &site.url).replace(SECRET, "s3cr3t");
        // Nothing here may reach a real provider.
        assert!(!block.replace(AGENT, "").contains("https://"), "{block}");
        let mut lines = block.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let (server, agent) = Process::server(command(lines.next().unwrap()).arg("--port=0")).await;
        let clients = lines.map(|line| line.replace(AGENT, &agent)).collect();
        Self { clients, agent, home: tempfile::tempdir().unwrap(), _running: (site, server) }
    }

    async fn run(&self, line: &str) -> Ran {
        Process::spawn(command(line).env("HOME", self.home.path()).current_dir(self.home.path())).finish().await
    }

    /// The program's call with one thing changed, which must be refused with these words.
    async fn refuses(&self, [from, to]: [&str; 2], words: &str) {
        assert!(self.clients[0].contains(from));
        let ran = self.run(&self.clients[0].replace(from, to)).await.exited(4);
        assert!(ran.stderr.contains(words), "{ran:?}");
    }

    async fn is_called_by(&self, name: &str, line: &str) {
        let said = self.run(line).await.text();
        assert!(said.contains(name), "{said}");
    }

    async fn lets_in(&self, program: &str, person: Option<&str>) {
        let by_login = format!("triwire send -a {} whoami", self.agent);
        self.run(&by_login).await.exited(4);
        self.is_called_by(program, &self.clients[0]).await;

        // The same options make a login, which must renew itself without them.
        let login = self.clients[0].replace("triwire send", "triwire auth login").replace(" whoami", "");
        let saved = self.run(&login).await.text();
        let file = field(&saved, "Saved");
        let mut kept: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        kept["login"]["access_token"] = json!("stale");
        std::fs::write(file, kept.to_string()).unwrap();
        self.is_called_by(program, &by_login).await;

        assert_eq!(self.clients.len() - 1, person.iter().len());
        if let Some(person) = person {
            self.run(&self.clients[1]).await.exited(0);
            self.is_called_by(person, &by_login).await;
        }
    }
}

/// A line of shell: variables, then `triwire`, then its arguments.
fn command(line: &str) -> Command {
    let words = shlex::split(line).unwrap();
    let program = words.iter().position(|word| word == "triwire").unwrap();
    let mut command = triwire(&[]);
    command.args(&words[program + 1..]).envs(words[..program].iter().map(|word| word.split_once('=').unwrap()));
    command
}

#[tokio::test]
async fn the_keycloak_recipe_requires_a_nested_role() {
    let recipe = Recipe::start(KEYCLOAK).await;
    recipe.refuses(["robot", STRANGER], "realm_access.roles").await;
    recipe.refuses(["s3cr3t", "wrong"], "invalid_client").await;
    recipe.lets_in("uuid-of-robot", Some("uuid-of-ann")).await;
}

#[tokio::test]
async fn the_auth0_recipe_asks_for_an_audience() {
    let recipe = Recipe::start(AUTH0).await;
    recipe.refuses(["CLIENT_ID", STRANGER], "needs the scope").await;
    recipe.refuses(["--audience urn:my-agent", ""], "no audience").await;
    recipe.refuses(["--secret-in-body", ""], "invalid_client").await;
    recipe.lets_in("CLIENT_ID@clients", Some("auth0|ann")).await;
}

#[tokio::test]
async fn the_entra_id_recipe_is_met_by_a_programs_role_and_a_persons_scope() {
    let recipe = Recipe::start(ENTRA).await;
    recipe.refuses(["CLIENT_ID", STRANGER], "needs the scope").await;
    recipe.refuses(["--scope api://API_ID/.default", ""], "invalid_scope").await;
    recipe.lets_in("oid-of-robot", Some("pairwise-ann")).await;
}

#[tokio::test]
async fn the_cognito_recipe_finds_the_audience_in_client_id() {
    let recipe = Recipe::start(COGNITO).await;
    recipe.refuses(["CLIENT_ID", STRANGER], "another audience").await;
    recipe.lets_in("CLIENT_ID", None).await;
}

#[tokio::test]
async fn a_env_file_that_was_only_found_cannot_choose_what_a_token_is_for() {
    let recipe = Recipe::start(AUTH0).await;
    std::fs::write(recipe.home.path().join(".env"), "A2ACLI_AUDIENCE=urn:my-agent").unwrap();
    recipe.refuses(["--audience urn:my-agent", ""], "A2ACLI_AUDIENCE").await;
    let chosen = recipe.clients[0].replace("--audience urn:my-agent", "--config .env");
    recipe.is_called_by("CLIENT_ID@clients", &chosen).await;
}

#[tokio::test]
async fn each_resource_is_asked_for_by_a_call_a_login_and_a_proxy() {
    let token = async |Form(form): Form<Vec<(String, String)>>| {
        let asked = form.into_iter().filter(|(name, _)| ["audience", "resource"].contains(&&**name));
        Json(json!({ "access_token": Vec::from_iter(asked.map(|(name, value)| format!("{name}:{value}"))).join("+") }))
    };
    let provider = Site::start(|_| Router::new().route("/token", post(token))).await;
    let accepted = "--accept-bearer=robot=audience:a+resource:urn:b+resource:urn:c";
    let (_agent, agent) = Process::server(&mut triwire(&["demo-server", "--port=0", accepted])).await;
    let client = format!(
        "--client-id robot --client-secret s3cr3t --token-url {}/token --token-audience a --resource urn:b --resource urn:c",
        provider.url
    );
    let (_proxy, proxy) =
        Process::server(&mut command(&format!("triwire serve --port=0 --store=memory --proxy {agent} {client}"))).await;
    let home = tempfile::tempdir().unwrap();
    let run = async |line: String| Process::spawn(command(&line).env("HOME", home.path())).finish().await.text();
    assert!(run(format!("triwire send -a {agent} {client} whoami")).await.contains("robot"));
    assert!(run(format!("triwire send -a {proxy} whoami")).await.contains("robot"));
    run(format!("triwire auth login -a {agent} {client}")).await;
    assert!(run(format!("triwire send -a {agent} whoami")).await.contains("robot"));
}
