//! Cards in both layouts, their signatures, and the keys that check those.

use std::sync::LazyLock;

use serde_json::json;
use triwire_auth::{CardSigner, Keys, SigningKey, TrustStore};
use triwire_client::{HttpClient, read_card};
use triwire_core::AgentCard;

use crate::block_on;

struct Issuer {
    signer: CardSigner,
    trust: TrustStore,
    signed: AgentCard,
}

static ISSUER: LazyLock<Issuer> = LazyLock::new(|| {
    let signer = CardSigner::new([SigningKey::generate().unwrap()]);
    let mut signed = read_card(include_bytes!("../seeds/cards/signed.json")).unwrap();
    signer.sign(&mut signed).unwrap();
    Issuer { trust: Keys::parse(signer.jwks().to_string()).unwrap().into(), signer, signed }
});

/// A signature holds for the card that it was made for, and for no card that reads differently. A card that is read can
/// be served to both versions.
pub fn check(input: &[u8]) {
    let _either_will_do = Keys::parse(input);
    let Ok(mut card) = read_card(input) else { return };
    let Issuer { signer, trust, signed } = &*ISSUER;
    let holds = |card: &AgentCard, json: Option<&[u8]>| block_on(trust.verify(card, json, &HttpClient::new())).is_ok();

    assert!(!holds(&card, Some(input)));
    card.signatures.clone_from(&signed.signatures);
    assert_eq!(holds(&card, Some(input)), card == *signed);

    signer.sign(&mut card).unwrap();
    assert!(holds(&card, Some(json!(card).to_string().as_bytes())));
    triwire_v03::card::read(triwire_v03::card::both_layouts(&card)).unwrap();
    triwire_v03::card::old_layout(&card);
}
