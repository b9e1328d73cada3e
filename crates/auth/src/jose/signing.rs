//! Private keys, which sign cards and tokens.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::PublicKeyComponents;
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls_pki_types::PrivateKeyDer;
use rustls_pki_types::pem::PemObject;
use serde_json::{Value, json};
use triwire_core::{Error, ErrorKind, Result};

use super::{canonical, encode};
use crate::{Secret, read_file};

/// A private key that signs cards: P-256 for ES256, RSA for RS256, or Ed25519 for EdDSA.
#[derive(Clone)]
pub struct SigningKey {
    pair: Arc<Pair>,
    id: String,
}

enum Pair {
    Ecdsa(EcdsaKeyPair),
    Rsa(RsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

impl SigningKey {
    /// A new P-256 key, which lives as long as this process.
    pub fn generate() -> Result<Self> {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING);
        Self::new(Pair::Ecdsa(pair.map_err(|_| Error::setup("cannot make a key"))?))
    }

    /// A new P-256 key as PEM text, to keep.
    pub fn generate_pem() -> Result<Secret> {
        let der = EcdsaKeyPair::generate_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &SystemRandom::new());
        let der = der.map_err(|_| Error::setup("cannot make a key"))?;
        let lines: String = der.as_ref().chunks(48).map(|line| STANDARD.encode(line) + "\n").collect();
        Ok(format!("-----BEGIN PRIVATE KEY-----\n{lines}-----END PRIVATE KEY-----\n").into())
    }

    /// Reads an unencrypted PEM key: PKCS #8, PKCS #1 or SEC 1.
    ///
    /// # Errors
    ///
    /// If there is no such key, or it is not P-256, Ed25519, or RSA of 2048 bits or more.
    pub fn from_pem(pem: impl AsRef<[u8]>) -> Result<Self> {
        let key = PrivateKeyDer::from_pem_slice(pem.as_ref());
        let key = key.map_err(|_| Error::setup("expected an unencrypted PEM private key"))?;
        let der = key.secret_der();
        let pair = (EcdsaKeyPair::from_private_key_der(&ECDSA_P256_SHA256_FIXED_SIGNING, der).map(Pair::Ecdsa))
            .or_else(|_| Ed25519KeyPair::from_pkcs8(der).map(Pair::Ed25519))
            .or_else(|_| RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der)).map(Pair::Rsa));
        Self::new(pair.map_err(|_| Error::setup("the key must be P-256, Ed25519, or RSA of 2048 bits or more"))?)
    }

    /// Reads a key from a file, as [`SigningKey::from_pem`] does.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let key = Self::from_pem(read_file(&path)?);
        key.map_err(|error| Error::caused_by(ErrorKind::Setup, path.as_ref().display(), &error))
    }

    /// Names the key. By default its id is its RFC 7638 thumbprint.
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self
    }

    /// The `kid` in its signatures.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The public half, as a JWK.
    pub fn jwk(&self) -> Value {
        let mut jwk = self.pair.public_members();
        jwk["kid"] = self.id().into();
        jwk["alg"] = self.algorithm().into();
        jwk["use"] = "sig".into();
        jwk
    }

    pub(crate) fn algorithm(&self) -> &'static str {
        match *self.pair {
            Pair::Ecdsa(_) => "ES256",
            Pair::Rsa(_) => "RS256",
            Pair::Ed25519(_) => "EdDSA",
        }
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Result<String> {
        let signature = match &*self.pair {
            Pair::Ecdsa(pair) => pair.sign(&SystemRandom::new(), message).map(encode),
            Pair::Ed25519(pair) => pair.try_sign(message).map(encode),
            Pair::Rsa(pair) => {
                let mut signature = vec![0; pair.public_modulus_len()];
                pair.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signature).map(|()| encode(signature))
            }
        };
        signature.map_err(|_| Error::setup("the key cannot sign"))
    }

    fn new(pair: Pair) -> Result<Self> {
        let id = encode(digest(&SHA256, &canonical(&pair.public_members())?));
        Ok(Self { pair: Arc::new(pair), id })
    }
}

impl Pair {
    /// The members that a thumbprint covers.
    fn public_members(&self) -> Value {
        match self {
            Self::Ecdsa(pair) => {
                let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
                json!({ "kty": "EC", "crv": "P-256", "x": encode(x), "y": encode(y) })
            }
            Self::Rsa(pair) => {
                let PublicKeyComponents::<Vec<u8>> { n, e } = pair.public_key().into();
                json!({ "kty": "RSA", "n": encode(n), "e": encode(e) })
            }
            Self::Ed25519(pair) => json!({ "kty": "OKP", "crv": "Ed25519", "x": encode(pair.public_key()) }),
        }
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SigningKey").field("id", &self.id).finish_non_exhaustive()
    }
}
