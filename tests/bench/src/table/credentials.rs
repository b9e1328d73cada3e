//! A key that serves as a TLS certificate's and as a token issuer's, for the rows that need either.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rcgen::{CertificateParams, KeyPair, SigningKey};
use serde_json::json;
use tempfile::TempDir;

use crate::Result;

pub struct Credentials {
    home: TempDir,
    token: String,
}

/// For the server, and for the load.
type Flags = (Vec<String>, Vec<String>);

impl Credentials {
    /// RSA, since that is what most issuers sign with.
    pub fn make() -> Result<Self> {
        let (home, key) = (tempfile::tempdir()?, KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256)?);
        let certificate = CertificateParams::new(["127.0.0.1".into()])?.self_signed(&key)?;
        for (name, pem) in [("cert", certificate.pem()), ("key", key.serialize_pem()), ("public", key.public_key_pem())]
        {
            std::fs::write(home.path().join(name), pem)?;
        }
        let claims = json!({ "iss": "bench", "aud": "bench", "sub": "bench", "exp": 4_000_000_000_u32 });
        let signed = [json!({ "alg": "RS256" }), claims].map(|json| URL_SAFE_NO_PAD.encode(json.to_string())).join(".");
        Ok(Self { home, token: format!("{signed}.{}", URL_SAFE_NO_PAD.encode(key.sign(signed.as_bytes())?)) })
    }

    pub fn jwt(&self) -> Flags {
        let server = vec![self.flag("jwks", "public"), "--issuer=bench".into(), "--audience=bench".into()];
        (server, vec![format!("--bearer={}", self.token)])
    }

    pub fn tls(&self) -> Flags {
        (vec![self.flag("tls-cert", "cert"), self.flag("tls-key", "key")], vec![self.flag("ca", "cert")])
    }

    fn flag(&self, name: &str, file: &str) -> String {
        format!("--{name}={}", self.home.path().join(file).display())
    }
}
