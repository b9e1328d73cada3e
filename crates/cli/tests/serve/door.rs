//! Several agents behind one address, from `--config`.

use tempfile::TempDir;
use triwire::prelude::*;
use triwire::{AgentExtension, Running};
use triwire_agents::Demo;
use triwire_tests::{Raw, eventually, steady_port};

use crate::support::{Process, run};
use crate::{Serving, serve};

fn directory_with(config: &str) -> TempDir {
    let directory = TempDir::new().unwrap();
    std::fs::write(directory.path().join("door.toml"), config).unwrap();
    directory
}

async fn door(config: &str) -> Serving {
    Serving::start_in(directory_with(config), &["--config=door.toml", "--store=memory"]).await
}

async fn upstream_at(port: u16, card: AgentCard, agent: impl Agent) -> Running {
    Server::new(card, agent).bind(("127.0.0.1", port)).await.unwrap()
}

#[tokio::test]
async fn each_table_is_an_agent_with_a_card_and_a_place_in_the_catalog() {
    let upstream = upstream_at(0, Demo::card(), Demo).await;
    let door = door(&format!(
        "[agents.shout]\nexec = 'tr a-z A-Z'\ndescription = 'Shouts.'\nresumable = true\n\
         [agents.demo]\nproxy = '{}'\ntransport = ['REST']",
        upstream.url()
    ))
    .await;

    let catalog = run(&["card", "list", "-a", &door.url, "-ojson"]).await.exited(0).json();
    let urls = Vec::from_iter(catalog["entries"].as_array().unwrap().iter().map(|entry| entry["url"].clone()));
    assert_eq!(urls, ["demo", "shout"].map(|name| format!("{}/{name}/.well-known/agent-card.json", door.url)));
    let listed = run(&["card", "list", "-a", &door.url]).await.text();
    assert!(listed.contains("Agent: shout\n  Description: Shouts.\n"), "{listed}");

    for &binding in Binding::ALL {
        for (name, answer) in [("shout", "HELLO"), ("demo", "hello")] {
            let agent = ClientFactory::new().only([binding]).connect(&format!("{}/{name}", door.url)).await.unwrap();
            assert_eq!(agent.send("hello").await.unwrap().text().trim(), answer, "{binding:?}");
        }
    }
    let nameless = door.agent.send("hello").await.unwrap_err();
    assert!(nameless.message().contains("ai-catalog.json"), "{nameless}");
    let no_catalog = run(&["card", "list", "-a", &upstream.url()]).await.exited(3);
    assert!(no_catalog.stderr.contains("no catalog of agents"), "{no_catalog:?}");
}

#[tokio::test]
async fn an_agent_lets_in_its_own_callers_and_no_others_however_the_call_names_it() {
    let tables = "[agents.own]\nexec = 'cat'\naccept_api_key = 'ann=key-a'\n[agents.shared]\nexec = 'cat'\n";
    for (top, shared_key) in [("", None), ("exec = 'cat'\naccept_api_key = 'bob=key-b'\n", Some("key-b"))] {
        let door = door(&format!("{top}{tables}")).await;
        for (&binding, card_of, tenant) in Binding::ALL.iter().flat_map(|binding| {
            [("own", "own"), ("shared", "own"), ("", "own"), ("own", "shared"), ("", "shared")]
                .map(|(card_of, tenant)| (binding, card_of, tenant))
        }) {
            for key in [None, Some("key-a"), Some("key-b")] {
                let factory = ClientFactory::new().only([binding]);
                let factory =
                    key.into_iter().fold(factory, |factory, key| factory.credential(Credential::api_key(key)));
                let agent = factory.connect(&format!("{}/{card_of}", door.url)).await.unwrap().with_tenant(tenant);
                // The path of an agent's JSON-RPC endpoint wins over the tenant in the call.
                let reached = if binding == Binding::JsonRpc && !card_of.is_empty() { card_of } else { tenant };
                let wanted = if reached == "own" { Some("key-a") } else { shared_key };
                let refusal = agent.list_tasks(ListTasksRequest::new()).await.err().map(|error| error.kind());
                let expected = (wanted.is_some() && key != wanted).then_some(ErrorKind::Unauthenticated);
                assert_eq!(refusal, expected, "{top:?} {binding:?} {card_of:?} {tenant} {key:?}");
            }
        }
        let card = async |name| ClientFactory::new().card(&format!("{}/{name}", door.url)).await.unwrap().card;
        assert!(!card("own").await.security_requirements.is_empty());
        assert_eq!(card("shared").await.security_requirements.is_empty(), shared_key.is_none());
    }
}

#[tokio::test]
async fn a_remote_agent_that_is_down_stops_nothing_and_its_card_follows_it() {
    let port = steady_port();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let door = door(&format!(
        "[agents.cat]\nexec = 'cat'\n[agents.late]\nproxy = 'http://127.0.0.1:{port}'\ncard_refresh = '100ms'\n\
         [agents.silent]\nproxy = 'http://{}'",
        silent.local_addr().unwrap()
    ))
    .await;
    let connect = async |name| triwire::connect(&format!("{}/{name}", door.url)).await.unwrap();
    assert_eq!(connect("cat").await.send("hi").await.unwrap().text(), "hi");
    assert_eq!(Raw::new(&door.url, Binding::Rest).get("/readyz").await.status, 200);
    let failed = connect("late").await.send("hi").await.unwrap().into_task().unwrap();
    assert!(failed.state() == TaskState::Failed && failed.text().contains("other agent failed"), "{failed:?}");

    for name in ["First", "Second"] {
        let upstream = upstream_at(port, AgentCard::new(name, "Echoes."), Demo).await;
        let is_renamed = async || Some(connect("late").await).filter(|agent| agent.card().unwrap().name == name);
        assert_eq!(eventually("the card is fresh", is_renamed).await.send("hi").await.unwrap().text(), "hi");
        let catalog = ClientFactory::new().catalog(&door.url).await.unwrap();
        assert!(catalog.agents().any(|entry| entry.display_name == name), "{catalog:?}");
        upstream.shutdown().await;
    }
}

#[tokio::test]
async fn a_proxy_passes_on_an_extension_that_it_does_not_know_only_when_asked_to() {
    const URI: &str = "https://example.com/tone/v1";
    let toned = async |turn: Turn| {
        turn.merge_metadata([(URI, "warm")]).await?;
        Ok(format!("{} {:?}", turn.has_extension(URI), turn.message().extensions))
    };
    let upstream = Server::new(AgentCard::new("Toned", "Has a tone."), toned);
    let upstream = upstream.extension(AgentExtension::new().with_uri(URI)).bind("127.0.0.1:0").await.unwrap();
    let url = upstream.url();
    let door =
        door(&format!("[agents.on]\nproxy = '{url}'\npass_extensions = true\n[agents.off]\nproxy = '{url}'")).await;

    for (name, passes) in [("on", true), ("off", false)] {
        let agent = triwire::connect(&format!("{}/{name}", door.url)).await.unwrap();
        assert_eq!(agent.card().unwrap().extensions().iter().any(|listed| listed.uri == URI), passes);
        let message = || Message::user("hi").with_extensions([URI]);
        let task = agent.with_extension(URI).unwrap().send(message()).await.unwrap().into_task().unwrap();
        assert_eq!(task.text(), format!("{passes} [{URI:?}]"));
        assert_eq!(task.metadata.is_some_and(|metadata| metadata.contains_key(URI)), passes);
        assert!(agent.send(message()).await.unwrap().text().starts_with("false"));
    }
}

#[tokio::test]
async fn the_top_of_the_file_can_name_the_agent_and_a_flag_wins_over_it() {
    let config = "exec = 'tr a-z A-Z'\nname = 'Filed'\nstore = 'memory'\njson_lines = false";
    let serving = Serving::start_in(directory_with(config), &["--config=door.toml", "--name=Flagged"]).await;
    assert_eq!(serving.agent.card().unwrap().name, "Flagged");
    assert_eq!(serving.agent.send("hi").await.unwrap().text(), "HI");
}

#[tokio::test]
async fn a_mistake_in_a_table_is_named_with_its_table() {
    for (config, problem) in [
        ("[agents.a]\nname = 'A'", "door.toml [agents.a]: name an agent with python"),
        ("[agents.a]\nexce = 'cat'", "[agents.a]: exce is not an option"),
        ("[agents.a]\nexec = 'cat'\nport = 1", "[agents.a]: port is for the whole server"),
        ("[agents.a]\nexec = 'cat'\ntls_key = 'k'", "the agent a: tls-key is for the whole server"),
        ("[agents.a]\nexec = 'cat'\napi_key = 'k'", "[agents.a]: --api-key says how to call"),
        ("[agents.a]\nexec = 'cat'\nrequire_scope = 's'", "the agent a: the options about JWTs need"),
        ("[agents.a]\nexec = 'no-such-program'", "no executable file"),
        ("[agents.'a b']\nexec = 'cat'", "cannot be a tenant"),
        ("[[agents]]\nexec = 'cat'", "expected tables, each headed [agents.NAME]"),
    ] {
        let directory = directory_with(config);
        let ran = Process::spawn(&mut serve(&directory, &["--config=door.toml"])).finish().await.exited(2);
        assert!(ran.stderr.contains(problem), "{config}: {ran:?}");
    }
}
