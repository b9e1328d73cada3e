//! Whose task it is.

use triwire::{
    AgentSkill, Auth, Caller, Credential, ErrorKind, ListTasksRequest, Message, SecurityScheme, Server, ServerOptions,
    Turn, json,
};
use triwire_agents::Demo;
use triwire_tests::{Setup, Site, behaviours};

use crate::support::{ann_and_bob, as_caller, assert_refused, factory, showing, whoami};

behaviours!(
    async fn a_reused_context_message_id_or_reference_gives_nothing_of_anothers(setup: Setup) {
        let nosy = |turn: Turn| async move {
            let seen = turn.earlier_tasks(10).await?.len() + turn.referenced_tasks().await?.len();
            Ok(format!("{} sees {seen}", turn.caller().unwrap().name()))
        };
        let agent = setup.serve_with(nosy, |server| server.accept(ann_and_bob())).await;
        let (ann, bob) = (as_caller(setup, &agent, "ann").await, as_caller(setup, &agent, "bob").await);
        let first = ann.send(Message::user("hi").with_context_id("shared")).await.unwrap().into_task().unwrap();
        let message = Message::user("hi").with_context_id("shared").with_reference_task_ids([&first.id]);
        assert_eq!(ann.send(message.clone()).await.unwrap().text(), "ann sees 2");
        assert_eq!(bob.send(message).await.unwrap().text(), "bob sees 0");
        assert_eq!(bob.list_tasks(ListTasksRequest::new().with_context_id("shared")).await.unwrap().total_size, 1);
    }

    async fn equal_names_under_two_schemes_are_two_callers(setup: Setup) {
        let agent =
            setup.demo_with(|server| server.accept(ann_and_bob()).accept(Auth::api_key([("ann", "key")]))).await;
        let (by_token, by_key) =
            (as_caller(setup, &agent, "ann").await, showing(setup, &agent, [Credential::api_key("key")]).await);
        let task = by_token.send("whoami").await.unwrap().into_task().unwrap();
        assert_eq!(whoami(&by_key).await, Ok(task.text()));
        assert_refused(by_key.get_task(&task.id).await, ErrorKind::TaskNotFound, "");
    }

    async fn callers_with_one_owner_share_their_tasks(setup: Setup) {
        let member = |name: &str| (Caller::new(name).with_claims([("team", "blue")]), format!("{name}'s token"));
        let tokens = [member("ann"), member("bob"), ("blue".into(), "blue's token".into())];
        let team = |caller: &Caller| caller.claim("team").map(Into::into);
        let agent = setup.demo_with(|server| server.accept(Auth::bearer(tokens)).owner(team)).await;
        let task = as_caller(setup, &agent, "ann").await.send("whoami").await.unwrap().into_task().unwrap();
        assert_eq!(as_caller(setup, &agent, "bob").await.get_task(&task.id).await.unwrap().text(), "ann");
        assert_refused(as_caller(setup, &agent, "blue").await.get_task(&task.id).await, ErrorKind::TaskNotFound, "");
    }

    async fn tenants_are_apart_and_an_unconfigured_one_is_refused(setup: Setup) {
        let tenants = ServerOptions::parse(["--tenant=acme,globex"]).unwrap();
        let tell = |turn: Turn| async move { Ok(format!("in {:?}", turn.tenant())) };
        let agent = setup.serve_with(tell, |server| server.options(tenants)).await;
        let message = Message::user("hi");
        let task = agent.with_tenant("acme").send(message.clone()).await.unwrap().into_task().unwrap();
        assert_eq!(agent.with_tenant("acme").get_task(&task.id).await.unwrap().text(), "in \"acme\"");
        for (other, text) in [("globex", "in \"globex\""), ("", "in \"\"")] {
            assert_refused(agent.with_tenant(other).get_task(&task.id).await, ErrorKind::TaskNotFound, "");
            assert_eq!(agent.with_tenant(other).send(message.clone()).await.unwrap().text(), text);
        }
        assert_refused(agent.with_tenant("initech").send("hi").await, ErrorKind::InvalidParams, "no such tenant");
    }

    async fn the_extended_card_differs_by_caller(setup: Setup) {
        let own_skill = |caller: &Caller, card: &mut triwire::AgentCard| {
            card.skills = vec![AgentSkill::new(caller.name(), "Own", "Only for this caller", ["private"])];
        };
        let agent = setup.demo_with(|server| server.accept(ann_and_bob()).extended_card_for(own_skill)).await;
        for name in ["ann", "bob"] {
            let card = as_caller(setup, &agent, name).await.extended_card().await.unwrap();
            assert_eq!(
                (&*card.skills[0].id, &card.security_requirements),
                (name, &agent.running.card().security_requirements)
            );
        }
    }

    async fn an_ingress_names_the_caller_only_from_a_trusted_proxy(setup: Setup) {
        for (proxy, expected) in [("127.0.0.1", Ok("ann".into())), ("10.0.0.0/8", Err(ErrorKind::Unauthenticated))] {
            let agent = setup.demo_with_flags(&["--caller-header=X-User", "--trusted-proxy", proxy]).await;
            assert_eq!(whoami(&agent.with_parameter("x-user", "ann").unwrap()).await, expected);
            assert_eq!(whoami(&agent).await, Err(ErrorKind::Unauthenticated));
        }
    }

    async fn a_users_own_check_names_the_caller_and_its_claims(setup: Setup) {
        let check = Auth::from_fn("session", SecurityScheme::bearer(), |request| match request.header("x-session") {
            Some("banned") => Err(triwire::Error::new(ErrorKind::Forbidden, "not you")),
            session => Ok(session.map(|name| Caller::new(name).with_claims([("plan", "gold")]))),
        });
        let tell = |turn: Turn| async move {
            Ok(json!([turn.caller().map(Caller::id), turn.caller().unwrap().claims()]).to_string())
        };
        let agent = setup.serve_with(tell, |server| server.accept(check)).await;
        let known = agent.with_parameter("x-session", "ann").unwrap();
        assert_eq!(known.send("hi").await.unwrap().text(), r#"["session ann",{"plan":"gold"}]"#);
        assert_refused(
            agent.with_parameter("x-session", "banned").unwrap().send("hi").await,
            ErrorKind::Forbidden,
            "not you",
        );
        assert_eq!(whoami(&agent).await, Err(ErrorKind::Unauthenticated));
    }
);

#[tokio::test]
async fn a_users_own_middleware_names_the_caller_on_every_binding() {
    async fn log_in(mut request: axum::extract::Request) -> axum::extract::Request {
        let name = request.headers().get("x-login").map(|name| name.to_str().unwrap().to_owned());
        name.map(|name| request.extensions_mut().insert(Caller::new(name)));
        request
    }
    let agent =
        Server::new(Demo::card(), Demo).accept(Auth::middleware(SecurityScheme::bearer())).mount().await.unwrap();
    let site = Site::start(|_| agent.router().layer(axum::middleware::map_request(log_in))).await;
    for &binding in triwire::Binding::ALL {
        let client = factory(Setup::on(binding)).connect(&site.url).await.unwrap();
        assert_eq!(whoami(&client.with_parameter("x-login", "ann").unwrap()).await, Ok("ann".into()));
        assert_eq!(whoami(&client).await, Err(ErrorKind::Unauthenticated));
    }
}

#[test]
fn names_that_are_paths_cannot_be_tenants() {
    for name in ["v1", "tasks", "", "a/b", "..", "message:send"] {
        assert_refused(Server::new(Demo::card(), Demo).tenant(name), ErrorKind::Setup, "cannot be a tenant");
    }
}

/// Stores keep the id, and no choice of realm and name may give another caller's.
#[test]
fn a_callers_id_is_its_own() {
    let id = |realm: &str, name: &str| Caller::new(name).with_realm(realm).id();
    assert_eq!([id("a b", "c"), id("a", "b c"), id("a%20b", "c"), id("", "")], ["a%20b c", "a b c", "a%2520b c", " "]);
}

#[tokio::test]
async fn a_handler_in_this_process_can_be_called_as_anybody() {
    let handler = triwire::Handler::new(Demo::card(), Demo);
    let [ann, bob] = ["ann", "bob"].map(|name| triwire::Client::new(handler.as_caller(name)));
    let task = ann.send("whoami").await.unwrap().into_task().unwrap();
    assert_eq!(task.text(), "ann");
    assert_refused(bob.get_task(&task.id).await, ErrorKind::TaskNotFound, "");
}
