//! The checks of a card.

use http::{Method, header};
use triwire_client::{FoundCard, agent_url};
use triwire_core::o_auth_flows::Flow;
use triwire_core::security_scheme::Scheme;
use triwire_core::{AgentCard, Binding, SecurityScheme, ServiceParameters, from_json, is_protocol_version};
use triwire_http::client::{HttpRequest, is_loopback, parse_url};

use crate::report::{CheckResult, NotPassed, require};
use crate::{Check, Conformance, Finding};

/// The checks that need only the card, and call nobody.
pub fn check_card(found: &FoundCard) -> Vec<Finding> {
    let mut missing = found.card.missing_fields();
    // Skills have a check of their own, as a SHOULD: §5.7 wants one, but the example of §8.4.1 has none.
    missing.retain(|field| field != "skills");
    for (name, scheme) in &found.card.security_schemes {
        missing.extend(missing_in_scheme(scheme).iter().map(|field| format!("securitySchemes.{name}.{field}")));
    }
    let outcomes = [
        (Check::CardFields, require(missing.is_empty(), format!("it lacks {}", missing.join(", ")))),
        (Check::CardSkills, require(!found.card.skills.is_empty(), "it has none")),
        (Check::CardJson, json(found)),
        (Check::CardInterfaces, interfaces(&found.card)),
        (Check::CardSchemes, schemes(&found.card)),
        (Check::CardTls, tls(&found.card)),
    ];
    let received = String::from_utf8_lossy(found.json.as_deref().unwrap_or_default());
    let finding =
        |(check, outcome)| Finding::new(check, None, outcome).with_evidence(sent(found), received.to_string());
    outcomes.into_iter().chain(crate::drafts::check(&found.card)).map(finding).collect()
}

fn sent(found: &FoundCard) -> String {
    found.url.as_ref().map(|url| format!("> GET {}", triwire_http::client::redacted_url(url))).unwrap_or_default()
}

fn json(found: &FoundCard) -> CheckResult {
    let json = found.json.as_ref().ok_or(NotPassed::Skipped("the card did not come as JSON"))?;
    from_json::<AgentCard>(json).map_err(|error| NotPassed::Failed(error.to_string()))?;
    crate::json::check(&from_json(json)?)
}

fn interfaces(card: &AgentCard) -> CheckResult {
    let current = card.supported_interfaces.iter().filter(|each| is_protocol_version(&each.protocol_version));
    require(current.clone().next().is_some(), "it lists none of version 1.0, and only that is checked")?;
    current.into_iter().try_for_each(|each| {
        let is_address = match each.protocol_binding.parse() {
            Ok(Binding::Grpc) => agent_url(&each.url).is_ok(),
            Ok(_) => parse_url(&each.url).is_ok(),
            Err(_) => true,
        };
        let is_wildcard = agent_url(&each.url).is_ok_and(|url| matches!(url.host_str(), Some("0.0.0.0" | "[::]")));
        require(is_address && !is_wildcard, format!("{:?} is not an address to call", each.url))
    })
}

fn schemes(card: &AgentCard) -> CheckResult {
    let of_skills = card.skills.iter().flat_map(|skill| &skill.security_requirements);
    let mut names = card.security_requirements.iter().chain(of_skills).flat_map(|each| each.schemes.keys());
    names
        .try_for_each(|name| require(card.security_schemes.contains_key(name), format!("{name:?} is not declared")))?;
    card.security_schemes.iter().try_for_each(|(name, scheme)| match &scheme.scheme {
        None => require(false, format!("{name:?} is of no known kind")),
        Some(Scheme::ApiKeySecurityScheme(key)) => {
            // A missing location is among the missing fields.
            let is_known = matches!(&*key.location, "" | "header" | "query" | "cookie");
            require(is_known, format!("{name:?} is in {:?}, which is not header, query or cookie", key.location))
        }
        Some(_) => Ok(()),
    })
}

/// The required fields that a scheme lacks. An empty map of scopes is not among them, since a flow may need none.
fn missing_in_scheme(scheme: &SecurityScheme) -> Vec<&'static str> {
    let required: Vec<(&str, &str)> = match &scheme.scheme {
        Some(Scheme::ApiKeySecurityScheme(key)) => vec![("location", &key.location), ("name", &key.name)],
        Some(Scheme::HttpAuthSecurityScheme(http)) => vec![("scheme", &http.scheme)],
        Some(Scheme::OpenIdConnectSecurityScheme(oidc)) => vec![("openIdConnectUrl", &oidc.open_id_connect_url)],
        Some(Scheme::Oauth2SecurityScheme(oauth2)) => match oauth2.flows.as_ref().and_then(|all| all.flow.as_ref()) {
            None => return vec!["flows"],
            Some(Flow::AuthorizationCode(flow)) => {
                vec![("authorizationUrl", &flow.authorization_url), ("tokenUrl", &flow.token_url)]
            }
            Some(Flow::ClientCredentials(flow)) => vec![("tokenUrl", &flow.token_url)],
            Some(Flow::DeviceCode(flow)) => {
                vec![("deviceAuthorizationUrl", &flow.device_authorization_url), ("tokenUrl", &flow.token_url)]
            }
            Some(_) => Vec::new(),
        },
        _ => Vec::new(),
    };
    required.into_iter().filter(|(_, value)| value.is_empty()).map(|(field, _)| field).collect()
}

fn tls(card: &AgentCard) -> CheckResult {
    let mut urls = card.supported_interfaces.iter().filter_map(|each| parse_url(&each.url).ok());
    urls.try_for_each(|url| require(url.scheme() == "https" || is_loopback(&url), format!("{url} is plain HTTP")))
}

pub(crate) async fn caching(found: &FoundCard, run: &Conformance) -> Finding {
    let mut received = String::new();
    let outcome = async {
        let url = found.url.clone().ok_or(NotPassed::Skipped("the card came from a file"))?;
        let request = run.factory.http().send(HttpRequest::new(Method::GET, url, ServiceParameters::default()));
        let reply = crate::probe::with_timeout(run.call_timeout, request).await?;
        if !reply.status().is_success() {
            return Err(NotPassed::Skipped("the card is not public"));
        }
        received = format!("< {} with the headers {:?}", reply.status(), reply.headers().keys().collect::<Vec<_>>());
        let lacking =
            [header::CACHE_CONTROL, header::ETAG].into_iter().filter(|name| !reply.headers().contains_key(name));
        let lacking: Vec<String> = lacking.map(|name| name.to_string()).collect();
        require(lacking.is_empty(), format!("it has no {}", lacking.join(" and no ")))
    };
    let outcome = outcome.await;
    Finding::new(Check::CardCaching, None, outcome).with_evidence(sent(found), received)
}
