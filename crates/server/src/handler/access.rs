//! What every operation checks first: the version, the tenant and the extensions.

use triwire_core::{
    AgentCard, CallContext, Caller, Error, ErrorKind, Operation, PROTOCOL_VERSION, Request, Result, ServiceParameters,
    is_protocol_version,
};

use crate::agent::{Extensions, Host, Profile};
use crate::store::Scope;

pub(super) type OwnerHook = dyn Fn(&Caller) -> Option<String> + Send + Sync;
pub(super) type CardHook = dyn Fn(&Caller, &mut AgentCard) + Send + Sync;

/// Who may see what.
#[derive(Default)]
pub(super) struct Access {
    pub(super) owner: Option<Box<OwnerHook>>,
    pub(super) extended_card: Option<AgentCard>,
    pub(super) tailor_card: Option<Box<CardHook>>,
    pub(super) anonymous_extended_card: bool,
}

impl Access {
    pub(super) fn scope(&self, tenant: &str, caller: Option<&Caller>) -> Scope {
        let owner = caller.map(|caller| match self.owner.as_ref().and_then(|owner| owner(caller)) {
            Some(group) => Caller::new(group).with_realm("owner").id(),
            None => caller.id(),
        });
        Scope::new(tenant, &owner.unwrap_or_default())
    }

    /// Gives the scope that the call is confined to.
    pub(super) fn admit(&self, host: &Host, context: &CallContext, request: &Request) -> Result<Scope> {
        // §3.6.2 reads no version as 0.3, but only a 1.0 caller, such as a plain curl, knows these operations' names.
        let version = context.parameters.get(ServiceParameters::VERSION).unwrap_or_default();
        if !version.is_empty() && !is_protocol_version(version) {
            let message = format!("this is a call of A2A {PROTOCOL_VERSION}, and A2A-Version says {version:?}");
            return Err(Error::new(ErrorKind::VersionNotSupported, message));
        }
        let tenant = request.tenant();
        if !host.serves(tenant) {
            return Err(Error::invalid("tenant", "this agent has no such tenant"));
        }
        let extensions = host.profile(tenant).extensions();
        let mut required = extensions.declarations().filter(|extension| extension.required);
        if request.operation() != Operation::GetExtendedAgentCard
            && let Some(missing) = required.find(|extension| !context.parameters.has_extension(&extension.uri))
        {
            let message = format!("this agent needs the extension {}; name it in A2A-Extensions", missing.uri);
            return Err(Error::new(ErrorKind::ExtensionSupportRequired, message).with_metadata("uri", &missing.uri));
        }
        Ok(self.scope(tenant, context.caller.as_ref()))
    }

    pub(super) fn extended_card(&self, profile: &Profile, context: &CallContext) -> Result<AgentCard> {
        if !profile.card.has_extended_card() {
            return Err(Error::new(ErrorKind::UnsupportedOperation, "this agent has no extended card"));
        }
        let mut card = match &self.extended_card {
            // It is the first agent's alone.
            Some(card) if profile.tenant.is_empty() => card.clone(),
            _ => return Err(Error::new(ErrorKind::ExtendedAgentCardNotConfigured, "no extended card is configured")),
        };
        match (&context.caller, &self.tailor_card) {
            (Some(caller), Some(tailor)) => tailor(caller, &mut card),
            (None, _) if !self.anonymous_extended_card => {
                return Err(Error::new(ErrorKind::Unauthenticated, "the extended card needs authentication"));
            }
            _ => {}
        }
        Ok(card)
    }
}

/// The extensions that the agent has, and that the caller asked for.
pub(super) fn active_extensions(profile: &Profile, context: &CallContext) -> Extensions {
    profile.extensions().filtered(|uri| context.parameters.has_extension(uri))
}

/// The reply's parameters: the extensions that the caller asked for, and that the card declares.
pub(super) fn echoed_extensions(profile: &Profile, context: &CallContext) -> Result<ServiceParameters> {
    let mut parameters = ServiceParameters::default();
    let latest = profile.latest_card();
    let declared = latest.as_ref().unwrap_or(&profile.card).extensions().iter();
    for declared in declared.filter(|each| context.parameters.has_extension(&each.uri)) {
        parameters.add_extension(&declared.uri)?;
    }
    Ok(parameters)
}

pub(super) fn add_tenant(tenants: &mut Vec<String>, name: String) -> Result<()> {
    // A tenant is the first segment of a REST path, where `v1` stands for protocol 0.3.
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
    if !is_plain || ["v1", "tasks", "extendedAgentCard"].contains(&&*name) {
        let rule = "use letters, digits, `-`, `_` and `.`, and not v1, tasks or extendedAgentCard";
        return Err(Error::setup(format!("{name:?} cannot be a tenant: {rule}")));
    }
    if !tenants.contains(&name) {
        tenants.push(name);
    }
    Ok(())
}
