//! An issuer whose keys and tokens a test controls. It signs through another library than ours.

use std::sync::Arc;

use axum::Json;
use axum::routing::get;
use http::StatusCode;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use parking_lot::Mutex;
use serde_json::{Value, json};
use triwire::Timestamp;
use triwire_tests::Site;

pub(crate) const AUDIENCE: &str = "the-agent";

#[derive(Clone)]
pub(crate) struct Key {
    pub(crate) header: Header,
    private: EncodingKey,
}

impl Key {
    pub(crate) fn new(id: &str) -> Self {
        let private = EncodingKey::from_ec_der(
            &rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap().serialize_der(),
        );
        Self::of(id, Algorithm::ES256, private)
    }

    pub(crate) fn of(id: &str, algorithm: Algorithm, private: EncodingKey) -> Self {
        Self { header: Header { kid: Some(id.into()), ..Header::new(algorithm) }, private }
    }

    pub(crate) fn jwk(&self) -> Value {
        let mut jwk = json!(Jwk::from_encoding_key(&self.private, self.header.alg).unwrap());
        jwk["kid"] = json!(self.header.kid);
        jwk
    }

    pub(crate) fn sign(&self, claims: &Value) -> String {
        jsonwebtoken::encode(&self.header, claims, &self.private).unwrap()
    }
}

#[derive(Default)]
pub(crate) struct Published {
    pub(crate) keys: Vec<Key>,
    pub(crate) is_down: bool,
    pub(crate) fetches: usize,
}

pub(crate) struct Issuer {
    pub(crate) url: String,
    pub(crate) key: Key,
    pub(crate) published: Arc<Mutex<Published>>,
    _site: Site,
}

impl Issuer {
    pub(crate) async fn start() -> Self {
        let key = Key::new("first");
        let published = Arc::new(Mutex::new(Published { keys: vec![key.clone()], ..Published::default() }));
        let state = published.clone();
        let jwks = async move || {
            let mut state = state.lock();
            state.fetches += 1;
            let keys = json!({ "keys": state.keys.iter().map(Key::jwk).collect::<Vec<_>>() });
            if state.is_down { Err(StatusCode::BAD_GATEWAY) } else { Ok(Json(keys)) }
        };
        let site = Site::start(|url| {
            let description = json!({ "issuer": url, "jwks_uri": format!("{url}/jwks") });
            axum::Router::new().route("/jwks", get(jwks)).fallback(async move || Json(description))
        });
        let site = site.await;
        Self { url: site.url.clone(), key, published, _site: site }
    }

    /// Claims that are right in every way.
    pub(crate) fn claims(&self) -> Value {
        json!({ "iss": self.url, "aud": AUDIENCE, "sub": "ann", "exp": now() + 600 })
    }

    /// A token with these claims changed. Null takes one out.
    pub(crate) fn token(&self, changes: Value) -> String {
        let mut claims = self.claims();
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        self.key.sign(&claims)
    }
}

pub(crate) fn now() -> i64 {
    Timestamp::now().unix_millis() / 1000
}
