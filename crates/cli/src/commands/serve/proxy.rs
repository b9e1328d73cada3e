//! `triwire serve --proxy`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::BoolishValueParser;
use triwire::{ClientFactory, Error, OnBehalfOf, SigningKey};
use triwire_agents::Proxy;

use crate::agent::CallOptions;
use crate::failure::Failure;
use crate::output::escape;

/// How long the start waits for the card of an agent that may be down.
const FIRST_FETCH: Duration = Duration::from_secs(2);

#[derive(Args)]
pub(super) struct ProxyOptions {
    /// Serve the agent at this URL, or with this card, as our own; the next two groups say how to call it
    #[arg(long, env = "TRIWIRE_PROXY", value_name = "URL|FILE")]
    pub(super) proxy: Option<String>,

    /// Fetch its card again this often (default 1m)
    #[arg(long, env = "TRIWIRE_CARD_REFRESH", requires = "proxy", value_name = "TIME", value_parser = parse_period)]
    card_refresh: Option<Duration>,

    /// List its extensions in our card, and pass on the callers' requests for them
    #[arg(long, env = "TRIWIRE_PASS_EXTENSIONS", requires = "proxy", value_parser = BoolishValueParser::new())]
    pub(super) pass_extensions: bool,

    /// Call it for each task's caller, with tokens for this audience: signed by --act-key, or else exchanged by --client-id
    #[arg(long, env = "TRIWIRE_ACT_FOR_CALLER", requires = "proxy", value_name = "AUDIENCE")]
    act_for_caller: Option<String>,

    /// The PEM key that signs those tokens, as from `triwire card keygen`
    #[arg(long, env = "TRIWIRE_ACT_KEY", requires_all = ["act_for_caller", "act_issuer"], value_name = "FILE")]
    act_key: Option<PathBuf>,

    /// Their issuer, which the other agent must accept
    #[arg(long, env = "TRIWIRE_ACT_ISSUER", requires = "act_key", value_name = "NAME")]
    act_issuer: Option<String>,
}

impl ProxyOptions {
    pub(super) fn factory(&self, upstream: &CallOptions, reference: &str) -> Result<ClientFactory, Failure> {
        let Some(audience) = &self.act_for_caller else { return upstream.factory(reference) };
        let credential = match (self.act_key.as_ref().zip(self.act_issuer.as_ref()), upstream.credentials.client()?) {
            (Some((key, issuer)), _) => OnBehalfOf::signed(issuer, audience, SigningKey::from_file(key)?),
            (None, Some(client)) => OnBehalfOf::exchanged(client, audience)?,
            (None, None) => {
                let needs = "--act-for-caller needs --act-key, or --client-id and --client-secret for a token exchange";
                return Err(Error::setup(needs).into());
            }
        };
        // First, so that no bearer token of our own takes its place.
        Ok(upstream.credentials.add_to(upstream.anonymous_factory()?.credential(credential))?)
    }

    /// A proxy that is the whole server `must_answer`. One among several agents starts without its card.
    pub(super) async fn start(&self, factory: ClientFactory, url: &str, must_answer: bool) -> Result<Proxy, Failure> {
        triwire::agent_url(url)?;
        let proxy = Proxy::new(factory, url);
        if must_answer {
            proxy.refresh().await?;
        } else {
            let fetched = tokio::time::timeout(FIRST_FETCH, proxy.refresh()).await;
            if let Err(why) =
                fetched.map_or(Err("no answer yet".into()), |done| done.map_err(|error| error.to_string()))
            {
                notice!("warning: a proxied agent has no card until it answers: {}", escape::line(&why));
            }
        }
        let proxy = if self.pass_extensions { proxy.passing_extensions() } else { proxy };
        Ok(proxy.keep_fresh(self.card_refresh.unwrap_or(Duration::from_secs(60))))
    }
}

fn parse_period(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if time < Duration::from_millis(100) { Err("must be at least 100ms".into()) } else { Ok(time) }
}
