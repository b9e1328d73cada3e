//! Signed cards: JWS over RFC 8785 (§8.4).
//!
//! The specification signs a card with its required fields even where they are empty. The official JS and Python SDKs
//! first strip everything that is empty. We sign both forms, and mark which is which, because the stripped form does
//! not cover a security requirement without scopes.

use serde_json::{Value, json};
use triwire_core::{AgentCard, AgentCardSignature, Error, ErrorKind, Result, from_json};
use triwire_http::client::{HttpClient, Url};

use crate::jose::{Header, decode, decode_json, encode};
use crate::{Keys, SigningKey, fetch};

const SPECIFIED: &str = "specified";
const STRIPPED: &str = "stripped";
const V03: &str = "0.3";
/// Each signature may cost a request to a key server.
const MOST_SIGNATURES: usize = 16;

/// Signs cards with one key, or with several while one replaces another.
#[derive(Clone, Debug)]
pub struct CardSigner {
    keys: Vec<SigningKey>,
    key_url: Option<String>,
}

impl CardSigner {
    /// A signer with these keys.
    pub fn new(keys: impl IntoIterator<Item = SigningKey>) -> Self {
        Self { keys: keys.into_iter().collect(), key_url: None }
    }

    /// Says in each signature, as its `jku`, where [`CardSigner::jwks`] is served.
    #[must_use]
    pub fn with_key_url(mut self, url: impl Into<String>) -> Self {
        self.key_url = Some(url.into());
        self
    }

    /// The public keys, as a JWKS.
    pub fn jwks(&self) -> Value {
        json!({ "keys": self.keys.iter().map(SigningKey::jwk).collect::<Vec<_>>() })
    }

    /// Replaces the card's signatures.
    pub fn sign(&self, card: &mut AgentCard) -> Result<()> {
        let unsigned = unsigned(json!(card));
        let (specified, stripped) = (payload(&unsigned)?, payload(&stripped(unsigned))?);
        let forms =
            [(SPECIFIED, &specified)].into_iter().chain((stripped != specified).then_some((STRIPPED, &stripped)));
        let signatures = forms.flat_map(|(form, payload)| self.keys.iter().map(move |key| (key, form, payload)));
        card.signatures = signatures.map(|(key, form, payload)| self.one(key, form, payload)).collect::<Result<_>>()?;
        Ok(())
    }

    /// Further signatures for a card, for readers of protocol 0.3. They see only these fields of it.
    pub fn sign_v03(&self, old_layout: Value) -> Result<Vec<AgentCardSignature>> {
        let payload = v03_payload(unsigned(old_layout))?;
        self.keys.iter().map(|key| self.one(key, V03, &payload)).collect()
    }

    fn one(&self, key: &SigningKey, form: &str, payload: &str) -> Result<AgentCardSignature> {
        let header = Header {
            alg: key.algorithm().into(),
            typ: Some("JOSE".into()),
            kid: Some(key.id().into()),
            jku: self.key_url.clone(),
            form: Some(form.into()),
            crit: None,
        };
        let protected = encode(json!(header).to_string());
        let signature = key.sign(format!("{protected}.{payload}").as_bytes())?;
        Ok(AgentCardSignature::new(protected, signature))
    }
}

/// The keys whose signatures make a card real. A card never gets to name its own.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TrustStore {
    keys: Vec<Keys>,
    key_servers: Vec<Url>,
}

impl From<Keys> for TrustStore {
    fn from(keys: Keys) -> Self {
        Self::new().keys(keys)
    }
}

impl TrustStore {
    /// A store that trusts nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Trusts these keys.
    pub fn keys(mut self, keys: Keys) -> Self {
        self.keys.push(keys);
        self
    }

    /// Trusts the keys at a signature's `jku`, if that is at this origin, such as `https://keys.example.com`.
    pub fn key_server(mut self, origin: &str) -> Result<Self> {
        self.key_servers.push(fetch::secure_url(origin)?);
        Ok(self)
    }

    /// Checks that a trusted key signed this card, and gives that key's id. `received` is the JSON that the card was
    /// read from, where there is one; it may have fields that the signer knew and we do not.
    pub async fn verify(&self, card: &AgentCard, received: Option<&[u8]>, http: &HttpClient) -> Result<String> {
        let understood = unsigned(json!(card));
        let received = received.map(from_json).transpose()?.map(unsigned);
        let mut payloads = received.iter().chain([&understood]).map(payload).collect::<Result<Vec<_>>>()?;
        let specified = payloads.len();
        payloads.push(payload(&stripped(understood))?);
        payloads.extend(received.map(v03_payload).transpose()?);

        let mut outage = None;
        for signature in card.signatures.iter().take(MOST_SIGNATURES) {
            let Some((header, bytes)) = decode_json::<Header>(&signature.protected).zip(decode(&signature.signature))
            else {
                continue;
            };
            let covered = match header.form.as_deref() {
                None => &payloads[..],
                Some(SPECIFIED) => &payloads[..specified],
                Some(_) => continue,
            };
            for keys in self.keys.iter().chain(&self.published(&header, http)) {
                for payload in covered {
                    match keys.verify(&header, format!("{}.{payload}", signature.protected).as_bytes(), &bytes).await {
                        Ok(true) => return Ok(header.kid.unwrap_or_default()),
                        Ok(false) => {}
                        Err(error) => outage = Some(error),
                    }
                }
            }
        }
        let fault =
            if card.signatures.is_empty() { "is not signed" } else { "has no valid signature by a trusted key" };
        Err(outage.unwrap_or_else(|| Error::new(ErrorKind::InvalidCard, format!("the card {fault}"))))
    }

    fn published(&self, header: &Header, http: &HttpClient) -> Option<Keys> {
        let url = fetch::secure_url(header.jku.as_ref()?).ok()?;
        self.key_servers.iter().find(|server| server.origin() == url.origin())?;
        Some(Keys::from_url(url.as_str()).ok()?.with_http(http.clone()))
    }
}

pub(crate) fn canonical(json: &Value) -> Result<Vec<u8>> {
    let canonical = serde_json_canonicalizer::to_vec(json);
    canonical.map_err(|error| Error::caused_by(ErrorKind::InvalidCard, "the card has no canonical form", &error))
}

fn payload(json: &Value) -> Result<String> {
    canonical(json).map(encode)
}

/// What the Python SDK 0.3 signs: the stripped card without its defaults, with all but ASCII escaped.
fn v03_payload(mut card: Value) -> Result<String> {
    for (field, default) in [("protocolVersion", "0.3.0"), ("preferredTransport", "JSONRPC")] {
        card.get_mut(field).filter(|value| *value == default).map(Value::take);
    }
    for scheme in card.get_mut("securitySchemes").and_then(Value::as_object_mut).into_iter().flatten() {
        scheme.1.get_mut("type").map(Value::take);
    }
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(ascii @ ..0x7f) => char::from(ascii).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    Ok(encode(String::from_utf8_lossy(&canonical(&stripped(card))?).encode_utf16().map(escaped).collect::<String>()))
}

fn unsigned(mut card: Value) -> Value {
    card.as_object_mut().map(|fields| fields.remove("signatures"));
    card
}

/// Without each null, and each empty text, list and object, at any depth. What is left of nothing is null.
fn stripped(json: Value) -> Value {
    let kept = match json {
        Value::Array(list) => list.into_iter().map(stripped).filter(|item| !item.is_null()).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, value)| (name, stripped(value)))
            .filter(|(_, kept)| !kept.is_null())
            .collect(),
        other => other,
    };
    if [json!(""), json!([]), json!({})].contains(&kept) { Value::Null } else { kept }
}
