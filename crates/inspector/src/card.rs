//! The card, with what is wrong with it and who signed it.

use futures_util::{StreamExt, stream};
use http::HeaderMap;
use serde::{Deserialize, Serialize};
use triwire_client::{FoundCard, HttpClient, Keys, TrustStore};
use triwire_conformance::{Finding, check_card};
use triwire_core::AgentCard;

use crate::caller::Fingerprint;
use crate::credentials::TypedCredentials;
use crate::form::{TypedSkill, typed_skills};
use crate::lines::{Line, Lines, Wiretap};
use crate::{Inspector, overrides};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CardParams {
    /// Public keys to check the signature with. Never their address, which would let the page aim a request.
    keys: Option<String>,
    credentials: TypedCredentials,
}

#[derive(Serialize)]
struct Description {
    card: AgentCard,
    received: Option<String>,
    findings: Vec<Finding>,
    skills: Vec<TypedSkill>,
    signature: Signature,
    /// The index of the interface that a client would choose.
    preferred: Option<usize>,
    caller: Fingerprint,
    /// The typed headers that the inspector's own credentials replace.
    overridden: Vec<String>,
}

#[derive(Serialize)]
#[serde(tag = "state", content = "detail", rename_all = "camelCase")]
enum Signature {
    Absent,
    Unchecked,
    /// With the key's id.
    Verified(String),
    Invalid(String),
    /// The pasted keys could not be read.
    BadKeys(String),
}

pub(crate) fn describe(inspector: Inspector, visit: HeaderMap, params: CardParams, tap: Wiretap) -> Lines {
    let description = async move {
        let factory = params.credentials.add_headers(inspector.factory.clone(), &visit)?;
        factory.forget_cards();
        let found = inspector.find_card(&tap.on_factory(factory.clone())).await?;
        let chosen = factory.client(found.clone()).ok().and_then(|client| client.interface().cloned());
        let preferred = chosen.and_then(|chosen| {
            let offered = found.card.supported_interfaces.iter();
            let mut kinds = offered.map(|each| (&each.protocol_binding, &each.protocol_version));
            kinds.position(|kind| kind == (&chosen.protocol_binding, &chosen.protocol_version))
        });
        let caller = Fingerprint::new(&inspector, &params.credentials, &visit).await;
        let signature = match params.keys.map(Keys::parse).transpose() {
            Ok(pasted) => signature(&found, pasted.map(TrustStore::from).or(inspector.trust), factory.http()).await,
            Err(error) => Signature::BadKeys(error.to_string()),
        };
        let description = Description {
            received: found.json.as_deref().map(|json| String::from_utf8_lossy(json).into()),
            findings: check_card(&found),
            skills: typed_skills(&found.card),
            signature,
            preferred,
            caller,
            overridden: overrides::find(factory, &found, &params.credentials.headers(&visit)?).await,
            card: found.card,
        };
        Ok(Line::Card(serde_json::value::to_raw_value(&description).expect("a description has only strings as keys")))
    };
    stream::once(description).boxed()
}

async fn signature(found: &FoundCard, trust: Option<TrustStore>, http: &HttpClient) -> Signature {
    match trust {
        _ if found.card.signatures.is_empty() => Signature::Absent,
        None => Signature::Unchecked,
        Some(trust) => match trust.verify(&found.card, found.json.as_deref(), http).await {
            Ok(key) => Signature::Verified(key),
            Err(error) => Signature::Invalid(error.to_string()),
        },
    }
}
