use std::collections::{BTreeMap, BTreeSet};

use http::HeaderValue;
use triwire_core::security_scheme::Scheme;
use triwire_core::{AgentCard, Caller, Error, ErrorKind, Result, SecurityRequirement, SecurityScheme, StringList};

use super::Auth;
use super::check::{Presented, unauthenticated};

/// Decides who is calling from a request's head, and writes the same rules into the card.
#[derive(Clone, Debug)]
pub struct Gate {
    ways: Vec<Auth>,
    schemes: BTreeMap<String, SecurityScheme>,
    requirements: Vec<SecurityRequirement>,
    challenges: Vec<HeaderValue>,
}

/// Why a request was not let in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// What to tell the caller.
    pub error: Error,
    /// The values for `WWW-Authenticate`.
    pub challenges: Vec<HeaderValue>,
}

impl Gate {
    /// Lets in whoever meets any of these.
    pub fn new(ways: impl IntoIterator<Item = Auth>) -> Self {
        let ways: Vec<Auth> = ways.into_iter().collect();
        let mut schemes = BTreeMap::new();
        let mut requirements = Vec::new();
        for way in &ways {
            let mut requirement = SecurityRequirement::new();
            for demand in &way.0 {
                let name = declare(&mut schemes, demand.check.name(), demand.check.scheme());
                requirement.schemes.insert(name, StringList::new().with_list(&demand.scopes));
            }
            if !requirements.contains(&requirement) {
                requirements.push(requirement);
            }
        }
        let challenges: BTreeSet<String> = schemes.values().map(challenge).collect();
        let challenges = challenges.into_iter().flat_map(HeaderValue::try_from).collect();
        Self { ways, schemes, requirements, challenges }
    }

    /// Replaces the card's security requirements with ours, and adds the schemes that they name.
    pub fn describe(&self, card: &mut AgentCard) {
        card.security_schemes.extend(self.schemes.clone());
        card.security_requirements.clone_from(&self.requirements);
    }

    /// The caller, or `None` for an anonymous one that is let in.
    pub async fn admit(&self, request: Presented<'_>) -> Result<Option<Caller>, Refusal> {
        let mut errors = Vec::new();
        for way in &self.ways {
            match pass(way, request).await {
                Ok(Some(caller)) => return Ok(Some(caller)),
                Ok(None) => {}
                Err(error) => errors.push(error),
            }
        }
        if errors.is_empty() && self.ways.iter().any(|way| way.0.is_empty()) {
            return Ok(None);
        }
        // A caller that some check knows, or could not judge, should not be told that its credential is wrong.
        if let Some(error) = errors.iter().find(|error| error.kind() != ErrorKind::Unauthenticated) {
            return Err(Refusal { error: error.clone(), challenges: Vec::new() });
        }
        let reasons: BTreeSet<&str> = errors.iter().map(Error::message).collect();
        let error = unauthenticated(match Vec::from_iter(reasons).join("; ") {
            none if none.is_empty() => "this agent needs credentials; its card says which".into(),
            reasons => reasons,
        });
        Err(Refusal { error, challenges: self.challenges.clone() })
    }
}

/// `None` if the request has none of the credentials that this way asks for.
async fn pass(way: &Auth, request: Presented<'_>) -> Result<Option<Caller>> {
    let (mut callers, mut missing) = (Vec::new(), None);
    for demand in &way.0 {
        match demand.check.identify(request).await? {
            Some(caller) => callers.push(caller),
            None => missing = Some(demand.check.name()),
        }
    }
    if let Some(name) = missing.filter(|_| !callers.is_empty()) {
        return Err(unauthenticated(format!("the {name} credential is needed as well")));
    }
    way.0.iter().zip(&callers).try_for_each(|(demand, caller)| demand.authorize(caller))?;
    Ok(callers.into_iter().next())
}

/// Gives the scheme's name in the card, which has a number if another scheme took the name first.
fn declare(schemes: &mut BTreeMap<String, SecurityScheme>, name: &str, scheme: SecurityScheme) -> String {
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}{number}")));
    let name = names.find(|name| schemes.get(name).is_none_or(|taken| *taken == scheme)).unwrap_or_default();
    schemes.insert(name.clone(), scheme);
    name
}

fn challenge(scheme: &SecurityScheme) -> String {
    match &scheme.scheme {
        Some(Scheme::ApiKeySecurityScheme(key)) => format!("ApiKey in={:?}, name={:?}", key.location, key.name),
        Some(Scheme::HttpAuthSecurityScheme(http)) if http.scheme.eq_ignore_ascii_case("basic") => {
            r#"Basic realm="a2a", charset="UTF-8""#.into()
        }
        Some(Scheme::HttpAuthSecurityScheme(http)) if !http.scheme.eq_ignore_ascii_case("bearer") => {
            http.scheme.clone()
        }
        Some(Scheme::MtlsSecurityScheme(_)) => r#"ClientCertificate realm="a2a""#.into(),
        _ => r#"Bearer realm="a2a""#.into(),
    }
}
