//! Callers that the connection vouches for.

use ipnet::IpNet;
use triwire_core::{Caller, MutualTlsSecurityScheme, Result, SecurityScheme};
use x509_parser::extensions::GeneralName;

use super::check::{Check, Presented, unauthenticated};

pub(super) struct Certificate;

impl Check for Certificate {
    fn name(&self) -> &str {
        "mtls"
    }

    fn scheme(&self) -> SecurityScheme {
        SecurityScheme::new().with_mtls_security_scheme(MutualTlsSecurityScheme::new())
    }

    async fn check(&self, request: Presented<'_>) -> Result<Option<Caller>> {
        let nameless = || unauthenticated("the client certificate names nobody");
        request.certificate.map(|der| subject(der).ok_or_else(nameless)).transpose()
    }
}

fn subject(der: &[u8]) -> Option<Caller> {
    let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
    let alternatives = certificate.subject_alternative_name().ok()?;
    let alternatives = || alternatives.iter().flat_map(|names| &names.value.general_names);
    let name = (alternatives().find_map(|name| if let GeneralName::URI(uri) = name { Some(*uri) } else { None }))
        .or_else(|| certificate.subject().iter_common_name().find_map(|name| name.as_str().ok()))
        .or_else(|| {
            alternatives().find_map(|name| if let GeneralName::DNSName(dns) = name { Some(*dns) } else { None })
        })?;
    let (subject, issuer) = (certificate.subject().to_string(), certificate.issuer().to_string());
    Some(Caller::new(name).with_realm(format!("mtls:{issuer}")).with_claims([("subject", subject), ("issuer", issuer)]))
}

pub(super) struct Ingress {
    pub(super) header: String,
    pub(super) proxies: Vec<IpNet>,
    pub(super) scheme: SecurityScheme,
}

impl Check for Ingress {
    fn name(&self) -> &str {
        "ingress"
    }

    fn scheme(&self) -> SecurityScheme {
        self.scheme.clone()
    }

    async fn check(&self, request: Presented<'_>) -> Result<Option<Caller>> {
        let Some(name) = request.header(&self.header) else { return Ok(None) };
        let trusted = request.peer.is_some_and(|peer| self.proxies.iter().any(|range| range.contains(&peer)));
        // An ingress that adds its header beside the caller's own would leave the choice to the caller.
        if trusted && request.head.headers.get_all(&self.header).iter().count() == 1 {
            return Ok(Some(Caller::new(name)));
        }
        Err(unauthenticated(format!("{} counts only once, and from a trusted proxy", self.header)))
    }
}
