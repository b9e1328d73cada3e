//! Several agents on one port.

use std::sync::Arc;
use std::time::Duration;

use triwire::{
    AgentCard, AgentError, Binding, Client, ClientFactory, ErrorKind, Handler, MemoryStore, Outcome, Part, Server,
    SigningKey, TaskState, Turn,
};
use triwire_agents::Demo;
use triwire_tests::{Setup, Site, behaviours, eventually};

use crate::support::assert_fails;

async fn shout(turn: Turn) -> Result<String, AgentError> {
    Ok(turn.text().to_uppercase())
}

fn shouter() -> AgentCard {
    AgentCard::new("Shouter", "Says it back, louder").with_default_input_modes(["text/plain"])
}

fn with_shouter(server: Server) -> Server {
    server.agent("loud", shouter(), shout).unwrap()
}

behaviours!(
    async fn each_agent_has_its_own_card_rules_and_tasks(setup: Setup) {
        let first = setup.demo_with(with_shouter).await;
        let second = ClientFactory::new().prefer([setup.binding]).connect(&(first.url() + "/loud")).await.unwrap();
        assert_eq!(second.card().unwrap().name, "Shouter");
        assert_eq!(second.interface().unwrap().protocol_binding, setup.binding.name());

        let shouted = second.stream("hi").await.unwrap().finish().await.unwrap().into_task().unwrap();
        assert_eq!((&*first.task("hi").await.text(), &*shouted.text()), ("hi", "HI"));
        assert_eq!(second.get_task(&shouted.id).await.unwrap(), shouted);
        assert_fails(first.get_task(&shouted.id).await, ErrorKind::TaskNotFound, "");
        let picture = || triwire::Message::user(Part::text("?").with_media_type("image/png"));
        assert_fails(second.send(picture()).await, ErrorKind::ContentTypeNotSupported, "image/png");
        assert_eq!(first.task(picture()).await.state(), TaskState::Completed);
    }
);

#[tokio::test]
async fn a_caller_of_the_old_protocol_is_offered_only_what_reaches_its_agent() {
    let first = Setup::default().demo_with(with_shouter).await;
    let old = ClientFactory::new().version("0.3").unwrap().connect(&(first.url() + "/loud")).await.unwrap();
    assert_eq!(old.send("hi").await.unwrap().text(), "HI");
    let card = first.raw.get("/loud/.well-known/agent-card.json").await.json();
    let only = triwire::json!([{ "url": first.url() + "/loud", "transport": "JSONRPC" }]);
    assert_eq!(card["additionalInterfaces"], only);
    assert_eq!(first.raw.get("/other/.well-known/agent-card.json").await.status, 404);
}

#[tokio::test]
async fn each_card_is_signed() {
    let key = SigningKey::generate().unwrap();
    let first = Setup::default().demo_with(|server| with_shouter(server).sign_card(key)).await;
    let keys = triwire::Keys::at(&(first.url() + "/.well-known/jwks.json")).unwrap();
    let second = ClientFactory::new().verify_cards(keys).connect(&(first.url() + "/loud")).await.unwrap();
    assert_eq!(second.send("hi").await.unwrap().text(), "HI");
}

#[tokio::test]
async fn agents_are_mounted_together_under_a_prefix() {
    let agents = with_shouter(Server::new(Demo::card(), Demo)).prefix("/a2a").mount().await.unwrap();
    let site = Site::start(|_| agents.router()).await;
    for &binding in Binding::ALL {
        let second = ClientFactory::new().prefer([binding]).connect(&format!("{}/a2a/loud", site.url)).await.unwrap();
        assert_eq!(second.send("hi").await.unwrap().text(), "HI");
    }
}

#[tokio::test]
async fn a_tenant_has_one_agent_and_may_be_named_like_a_probe() {
    let taken = with_shouter(Server::new(Demo::card(), Demo)).agent("loud", shouter(), shout);
    assert_fails(taken, ErrorKind::Setup, "has an agent already");
    let first = Setup::default().demo_with(|server| server.agent("health", shouter(), shout).unwrap()).await;
    assert_eq!(triwire::connect(&(first.url() + "/health")).await.unwrap().send("hi").await.unwrap().text(), "HI");
    assert_eq!(first.raw.get("/health").await.text, "ok\n");
}

#[tokio::test]
async fn a_stored_task_wakes_in_its_own_agent_or_fails_without_it() {
    let waiter = |turn: Turn| async move {
        Ok(turn.wake().map_or_else(|| Outcome::waiting(turn.text(), Duration::from_secs(600)), |_| "woke".into()))
    };
    let store = Arc::new(MemoryStore::new());
    let alone = || Handler::builder(Demo::card(), Demo).shared_store(store.clone());
    let both = || alone().agent("patient", shouter(), waiter).unwrap().build();
    let client = |handler: &Handler| Client::new(handler.clone()).with_tenant("patient");

    for (key, is_kept, words) in [("one", true, "woke"), ("two", false, "no longer has an agent")] {
        let before = both();
        let id = client(&before).submit(key).await.unwrap().into_task().unwrap().id;
        before.shutdown(Duration::from_secs(60)).await;
        let after = if is_kept { both() } else { alone().build() };
        assert_eq!(after.signal(key, true).await.unwrap(), 1);
        let key = triwire::store::TaskKey::new(triwire::store::Scope::new("patient", ""), &id);
        let stored =
            async || after.store().load(&key, triwire::store::Detail::Whole).await.ok().map(|found| found.task);
        let task = eventually("it ends", async || stored().await.filter(|task| task.state().is_terminal())).await;
        assert!(task.text().contains(words), "{task:?}");
        after.shutdown(Duration::ZERO).await;
    }
}
