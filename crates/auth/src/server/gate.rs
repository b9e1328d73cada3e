//! Admitting or refusing a request, by any of a server's ways to authenticate.

use std::collections::{BTreeMap, BTreeSet};

use http::HeaderValue;
use triwire_core::security_scheme::Scheme;
use triwire_core::{AgentCard, Caller, Error, ErrorKind, Result, SecurityRequirement, SecurityScheme, StringList};

use super::Auth;
use super::check::{Presented, unauthenticated};

/// Decides who is calling from a request's head, and writes the same rules into the card.
#[derive(Clone, Debug)]
pub struct Gate {
    alternatives: Vec<Auth>,
    schemes: BTreeMap<String, SecurityScheme>,
    requirements: Vec<SecurityRequirement>,
    /// For each requirement, the scheme that names the caller. Anonymous access has none.
    first_schemes: Vec<Option<String>>,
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
    pub fn new(alternatives: impl IntoIterator<Item = Auth>) -> Self {
        let alternatives: Vec<Auth> = alternatives.into_iter().collect();
        let mut schemes = BTreeMap::new();
        let mut requirements = Vec::new();
        let mut first_schemes = Vec::new();
        for auth in &alternatives {
            let mut requirement = SecurityRequirement::new();
            let mut first = None;
            for required in &auth.0 {
                let name = declare(&mut schemes, required.check.name(), required.check.scheme());
                first.get_or_insert_with(|| name.clone());
                requirement.schemes.insert(name, StringList::new().with_list(&required.scopes));
            }
            if !requirements.contains(&requirement) {
                requirements.push(requirement);
                first_schemes.push(first);
            }
        }
        let challenges: BTreeSet<String> = schemes.values().map(challenge).collect();
        let challenges = challenges.into_iter().flat_map(HeaderValue::try_from).collect();
        Self { alternatives, schemes, requirements, first_schemes, challenges }
    }

    /// Replaces the card's security requirements with ours, and adds the schemes that they name. A skill that wants
    /// [any scheme](SecurityRequirement::ANY_SCHEME) gets each of ours, with its own scopes added.
    pub fn describe(&self, card: &mut AgentCard) {
        card.security_schemes.extend(self.schemes.clone());
        card.security_requirements.clone_from(&self.requirements);
        for skill in &mut card.skills {
            let requirements = std::mem::take(&mut skill.security_requirements);
            skill.security_requirements = requirements.into_iter().flat_map(|each| self.spelled_out(each)).collect();
        }
    }

    fn spelled_out(&self, requirement: SecurityRequirement) -> Vec<SecurityRequirement> {
        let Some(scopes) = requirement.schemes.get(SecurityRequirement::ANY_SCHEME) else { return vec![requirement] };
        let with_scopes = |(ours, first): (&SecurityRequirement, &Option<String>)| {
            let mut ours = ours.clone();
            ours.schemes.get_mut(first.as_ref()?)?.list.extend_from_slice(&scopes.list);
            Some(ours)
        };
        self.requirements.iter().zip(&self.first_schemes).filter_map(with_scopes).collect()
    }

    /// The caller, or `None` for an anonymous one that is let in.
    ///
    /// # Errors
    ///
    /// A [`Refusal`] if no alternative lets the request in.
    pub async fn admit(&self, request: Presented<'_>) -> Result<Option<Caller>, Refusal> {
        let mut errors = Vec::new();
        for auth in &self.alternatives {
            match authenticate(auth, request).await {
                Ok(Some(caller)) => return Ok(Some(caller)),
                Ok(None) => {}
                Err(error) => errors.push(error),
            }
        }
        if errors.is_empty() && self.alternatives.iter().any(|auth| auth.0.is_empty()) {
            return Ok(None);
        }
        // "Forbidden" and "unavailable" win over "unauthenticated", which would wrongly blame the credential.
        if let Some(error) = errors.iter().find(|error| error.kind() != ErrorKind::Unauthenticated) {
            return Err(Refusal { error: error.clone(), challenges: Vec::new() });
        }
        let reasons: BTreeSet<&str> = errors.iter().map(Error::message).collect();
        let error = if reasons.is_empty() {
            unauthenticated("this agent needs credentials; its card says which")
        } else {
            unauthenticated(Vec::from_iter(reasons).join("; "))
        };
        Err(Refusal { error, challenges: self.challenges.clone() })
    }
}

/// Runs all the checks of one alternative. Gives `None` if the request has none of its credentials.
async fn authenticate(auth: &Auth, request: Presented<'_>) -> Result<Option<Caller>> {
    let mut callers = Vec::new();
    let mut missing = None;
    for required in &auth.0 {
        match required.check.identify(request).await? {
            Some(caller) => callers.push(caller),
            None => missing = Some(required.check.name()),
        }
    }
    if let Some(name) = missing
        && !callers.is_empty()
    {
        return Err(unauthenticated(format!("the {name} credential is needed as well")));
    }
    auth.0.iter().zip(&callers).try_for_each(|(required, caller)| required.authorize(caller))?;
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
