//! Finding the typed headers that the inspector's own credentials replace.
//!
//! Where a credential goes depends on the card, so this makes a call that goes nowhere, and looks at its headers.

use std::sync::{Arc, OnceLock};

use http::HeaderMap;
use triwire_client::{ClientFactory, Endpoint, FoundCard};
use triwire_core::{
    AgentInterface, BoxFuture, CallContext, GetTaskRequest, PROTOCOL_VERSION, Reply, Request, Result, Service, Task,
};

const BINDING: &str = "DRY-RUN";

/// A transport that keeps the headers of a call, and sends nothing.
#[derive(Clone, Default)]
struct DryRun(Arc<OnceLock<HeaderMap>>);

impl Service for DryRun {
    fn call(&self, context: CallContext, _: Request) -> BoxFuture<'_, Result<Reply>> {
        self.0.get_or_init(|| context.parameters.into());
        Box::pin(async { Ok(Reply::new(Task::default(), Default::default())) })
    }
}

/// The names of the `typed` headers, which the factory has been given, that a call would carry with another value.
pub(crate) async fn find(factory: ClientFactory, found: &FoundCard, typed: &HeaderMap) -> Vec<String> {
    // The client adds to the headers of the protocol, such as that for extensions.
    let credentials: Vec<_> = typed.iter().filter(|(_, value)| value.is_sensitive()).collect();
    if credentials.is_empty() {
        return Vec::new();
    }
    // Whatever stops this call stops a real one too, and is shown then.
    let Some(sent) = headers_of_a_call(factory, found.clone()).await else { return Vec::new() };
    let replaced = credentials.into_iter().filter(|(name, value)| sent.get(*name) != Some(*value));
    replaced.map(|(name, _)| name.to_string()).collect()
}

async fn headers_of_a_call(factory: ClientFactory, mut found: FoundCard) -> Option<HeaderMap> {
    let address = factory.client(found.clone()).ok()?.interface()?.url.clone();
    let interface = AgentInterface::default().with_url(address).with_protocol_binding(BINDING);
    found.card.supported_interfaces = vec![interface.with_protocol_version(PROTOCOL_VERSION)];

    let dry_run = DryRun::default();
    let transport = dry_run.clone();
    let factory = factory.register(BINDING, move |_: Endpoint<'_>| Ok(transport.clone())).only([BINDING]);
    let client = factory.version(PROTOCOL_VERSION).ok()?.client(found).ok()?;
    client.call(CallContext::default(), Request::GetTask(GetTaskRequest::new("dry-run"))).await.ok()?;
    dry_run.0.get().cloned()
}
