#![doc = include_str!("../README.md")]

mod calls;
mod card;
mod checks;
mod drafts;
mod errors;
mod json;
mod junit;
mod observer;
mod order;
mod probe;
mod report;
mod streams;

use std::time::Duration;

pub use card::check_card;
pub use checks::{Check, Level};
pub use observer::Observer;
use probe::Probe;
pub use report::{Finding, Report, Verdict};
use triwire_client::{ClientFactory, FoundCard};
use triwire_core::{Binding, Error, ErrorKind, Result, is_protocol_version};

/// Checks an agent against the specification. Choose the settings, and then call [`run`](Self::run).
#[derive(Clone, Debug)]
#[must_use]
pub struct Conformance {
    factory: ClientFactory,
    message: String,
    call_timeout: Duration,
    bindings: Vec<Binding>,
}

impl Conformance {
    /// Checks with this factory's credentials and TLS settings.
    pub fn new(factory: ClientFactory) -> Self {
        Self { factory, message: "Hello".into(), call_timeout: Duration::from_secs(60), bindings: Binding::ALL.into() }
    }

    /// Sends this text, and not "Hello". More is checked if it begins a task that completes.
    pub fn message(self, text: impl Into<String>) -> Self {
        Self { message: text.into(), ..self }
    }

    /// Gives each call or stream this long, and not 1 minute.
    pub fn call_timeout(self, call_timeout: Duration) -> Self {
        Self { call_timeout, ..self }
    }

    /// Checks only these of the bindings that the card lists.
    pub fn bindings(self, bindings: impl IntoIterator<Item = Binding>) -> Self {
        Self { bindings: bindings.into_iter().collect(), ..self }
    }

    /// Checks the agent with this card.
    ///
    /// # Errors
    ///
    /// If the agent refuses our credentials, or offers none of the bindings to check. A broken rule is a finding, and
    /// no error.
    pub async fn run(&self, found: &FoundCard) -> Result<Report> {
        let mut findings = check_card(found);
        findings.push(card::caching(found, self).await);
        let mut probes = Vec::new();
        for interface in
            found.card.supported_interfaces.iter().filter(|each| is_protocol_version(&each.protocol_version))
        {
            let binding = interface.protocol_binding.parse().ok().filter(|binding| self.bindings.contains(binding));
            // Only the first interface of each binding, so that a card with many cannot make a run long.
            let Some(binding) = binding.filter(|new| probes.iter().all(|probe: &Probe| probe.binding != *new)) else {
                continue;
            };
            match Probe::new(self, found, interface, binding) {
                Ok(probe) => probes.push(probe),
                Err(error) if error.kind() == ErrorKind::Setup => return Err(error),
                Err(error) => findings.push(Finding::new(Check::Send, Some(binding), Err(error.into()))),
            }
        }
        if probes.is_empty() && !findings.iter().any(Finding::is_breach) {
            let wanted: Vec<&str> = self.bindings.iter().map(|binding| binding.name()).collect();
            let message = format!("nothing can be checked, since the card offers none of {}", wanted.join(", "));
            return Err(Error::new(ErrorKind::InvalidCard, message));
        }
        let checked = check_all(&mut probes).await;
        for probe in &probes {
            probe.cancel_unfinished().await;
        }
        findings.extend(checked?);
        Ok(Report { agent: found.card.name.clone(), findings })
    }
}

async fn check_all(probes: &mut [Probe]) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for probe in &mut *probes {
        if calls::send(probe).await? {
            streams::check(probe).await;
            calls::check(probe).await;
            errors::check(probe).await;
        }
        findings.append(&mut probe.findings);
    }
    findings.extend(calls::agreement(probes).await);
    Ok(findings)
}
