//! Typed skills: their card, their routing, their checks and their permissions.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use triwire::prelude::*;
use triwire::schema::SkillType;
use triwire::{Error, MemoryStore, ServiceExt, Store};
use triwire_agents::{Delegate, Demo};
use triwire_tests::{Served, Setup, behaviours, events_of};

#[derive(Deserialize, JsonSchema)]
struct Order {
    items: Vec<Item>,
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    #[schemars(range(min = 1))]
    count: u8,
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
struct Total {
    total: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    id: String,
}

async fn total(turn: Turn, order: Order) -> Result<Total, AgentError> {
    turn.artifact(json!({ "seen": order.items.len() })).await?;
    let total = turn.step("count", async |_| Ok(order.items.iter().map(|item| u32::from(item.count)).sum())).await?;
    if total > 100 { Err(Skill::rejection("Too many.")) } else { Ok(Total { total }) }
}

async fn look_up(turn: Turn, named: Named) -> Result<String, AgentError> {
    Ok(turn.other_task(&named.id).await?.map_or("none".into(), |task| task.state().to_string()))
}

async fn refund(turn: Turn, named: Named) -> Result<String, AgentError> {
    let reason: String = turn.ask("reason", "Why?").await?;
    let note = turn.next_message().await?.text();
    Ok(format!("{} refunded {}: {reason}, {note}", turn.caller().map_or("nobody", Caller::name), named.id))
}

fn shop() -> Skills {
    Skills::new()
        .skill(Skill::new("total", "Counts an order.", total))
        .skill(Skill::new("look-up", "Finds a task.", look_up))
        .skill(Skill::new("refund", "Refunds an order.", refund).scope("refunds").inbox())
}

fn order(counts: &[u8]) -> Value {
    json!({ "items": counts.iter().map(|count| json!({ "count": count })).collect::<Vec<_>>() })
}

async fn guarded(setup: Setup) -> Served {
    let ann = |scopes| Caller::new("ann").with_claims([("scope", scopes)]);
    let tokens = Auth::bearer([(ann("refunds"), "strong"), (ann("other"), "weak"), (Caller::new("bob"), "bob's")]);
    setup.serve_with(shop(), |server| server.resumable().accept(tokens).accept(Auth::anonymous())).await
}

fn with_token(agent: &Client, token: &str) -> Client {
    agent.with_parameter("authorization", &format!("Bearer {token}")).unwrap()
}

async fn refusal(agent: &Client, message: impl Into<SendMessageRequest>) -> Error {
    agent.send_message(message).await.unwrap_err()
}

behaviours!(
    async fn a_value_goes_to_a_named_skill_and_a_value_comes_back(setup: Setup) {
        let agent = setup.serve(shop()).await;
        assert_eq!(agent.call_skill::<Total>("total", &order(&[1, 2])).await.unwrap(), Total { total: 3 });
        let mut stream = agent.stream(agent.skill_message("total", &order(&[101])).await.unwrap()).await.unwrap();
        assert!(events_of(&mut stream).await.iter().any(|event| event.artifact().is_some()));
        let task = stream.task().unwrap();
        assert_eq!((task.state(), task.status_message().unwrap().text()), (TaskState::Rejected, "Too many.".into()));
        assert_eq!(agent.call_skill::<String>("look-up", &json!({ "id": task.id })).await.unwrap(), "REJECTED");
        assert_eq!(agent.call_skill::<String>("look-up", &json!({ "id": "a\u{0}b" })).await.unwrap(), "none");
    }

    async fn a_skills_scope_is_needed_for_its_task_and_for_each_later_message(setup: Setup) {
        let agent = guarded(setup).await;
        let (strong, weak) = (with_token(&agent, "strong"), with_token(&agent, "weak"));
        let call = agent.skill_message("refund", &json!({ "id": "7" })).await.unwrap();
        assert_eq!(refusal(&agent, call.clone()).await.kind(), ErrorKind::Unauthenticated);
        for message in [call.clone(), Message::user(r#"refund {"id": 7}"#)] {
            let error = refusal(&weak, message).await;
            assert!(error.kind() == ErrorKind::Forbidden && error.message().contains("\"refunds\""), "{error:?}");
        }
        assert_eq!(weak.list_tasks(ListTasksRequest::new()).await.unwrap().total_size, 0);

        let task = strong.send(call).await.unwrap().into_task().unwrap();
        for text in ["broken", "thanks"] {
            assert_eq!(refusal(&weak, task.answer("forged")).await.kind(), ErrorKind::Forbidden);
            strong.submit(task.answer(text)).await.unwrap();
        }
        assert_eq!(strong.wait(&task.id).await.unwrap().text(), "ann refunded 7: broken, thanks");
        let seen_by_bob: String =
            with_token(&agent, "bob's").call_skill("look-up", &json!({ "id": task.id })).await.unwrap();
        assert_eq!(seen_by_bob, "none");
    }
);

#[tokio::test]
async fn the_card_has_each_skill_with_its_schemas_media_types_and_scopes() {
    let agent = guarded(Setup::default()).await;
    let card = agent.card().unwrap();
    assert_eq!(card.skills.iter().map(|skill| &*skill.id).collect::<Vec<_>>(), ["total", "look-up", "refund"]);
    assert_eq!(SkillType::faults_in(card), [""; 0]);
    let (input, output) =
        ("application/vnd.triwire.total.input.v1+json", "application/vnd.triwire.total.output.v1+json");
    let declared = json!(card.extension("https://a2a-protocol.org/extensions/media-type-schemas/v1").unwrap().params);
    assert_eq!(
        declared["skills"][0],
        json!({ "skillId": "total", "canonicalInputMode": input, "canonicalOutputMode": output })
    );
    assert_eq!(
        (&declared["schemas"][1]["mediaType"], &declared["schemas"][1]["schema"]["required"]),
        (&json!(output), &json!(["total"]))
    );
    assert_eq!(
        json!(card.skills[2].security_requirements),
        json!([{ "schemes": { "bearer": { "list": ["refunds"] } } }])
    );
    assert_eq!(card.skills[0].security_requirements, []);
    assert_eq!(agent.task(order(&[1])).await.artifacts[1].parts[0].media_type, output);

    let open = Setup::default().serve(shop()).await;
    assert_eq!(open.card().unwrap().skills[2].security_requirements, []);
    assert_eq!(refusal(&open, r#"refund {"id": "7"}"#).await.kind(), ErrorKind::Unauthenticated);
}

#[tokio::test]
async fn bad_input_is_refused_with_its_path_by_the_client_and_by_the_server_and_nothing_is_stored() {
    for &binding in Binding::ALL {
        let agent = Setup::on(binding).serve(shop()).await;
        let unsent = agent.call_skill::<Total>("total", &order(&[1, 0])).await.unwrap_err();
        assert_eq!(unsent.field(), Some("input.items[1].count"));
        let typed = Part::data(order(&[1, 0])).with_media_type("Application/vnd.triwire.total.input.v1+json; a=b");
        let error = refusal(&agent, vec![Part::text("please"), typed]).await;
        assert_eq!(
            (error.kind(), error.field()),
            (ErrorKind::InvalidParams, Some("message.parts[1].data.items[1].count"))
        );
        assert_eq!(error.metadata()["pointer"], "/items/1/count");
        assert!(agent.call_skill::<()>("sum", &()).await.unwrap_err().message().contains("total, look-up, refund"));
        assert_eq!(agent.task_count().await, 0);
    }
}

#[tokio::test]
async fn a_message_with_no_hint_goes_to_the_one_skill_that_it_fits_or_is_told_the_skills() {
    let agent = Setup::default().serve(shop()).await;
    for message in [Message::user(order(&[4])), Message::user(order(&[4]).to_string())] {
        assert_eq!(agent.task(message).await.artifacts[1].parts[0].as_data(), Some(&json!({ "total": 4 })));
    }
    assert!(refusal(&agent, json!({ "id": "7" })).await.message().contains("could be for the skills look-up, refund"));
    assert!(refusal(&agent, json!({ "id": 7 })).await.message().contains("look-up (id: want string"));
    assert_eq!(agent.task(vec![Part::text("look-up"), Part::data(json!({ "id": "7" }))]).await.text(), "none");
    let told = agent.send("what can you do?").await.unwrap();
    assert!(
        told.message().is_some() && told.text().contains("- look-up: Finds a task. It takes id (text)."),
        "{told:?}"
    );

    let with_fallback = Setup::default().serve(shop().otherwise(Demo)).await;
    assert_eq!(with_fallback.send("reply hi").await.unwrap().text(), "hi");
    let asked = with_fallback.task("ask").await;
    assert_eq!(with_fallback.task(asked.answer(order(&[4]))).await.data::<Value>().unwrap(), order(&[4]));
}

#[tokio::test]
async fn the_skill_of_a_task_that_a_fallback_passes_on_is_not_taken_for_ours() {
    let greet = async |turn: Turn, named: Named| -> Result<String, AgentError> {
        Ok(format!("{}, {}", turn.ask::<String>("greeting", "How?").await?, named.id))
    };
    let theirs = Skills::new().skill(Skill::new("greet", "Greets.", greet));
    let theirs = Client::new(Handler::new(AgentCard::new("Theirs", "Greets"), theirs));
    let ours = Skills::new().skill(Skill::new("total", "Counts an order.", total));
    let agent = Setup::default().serve(ours.otherwise(Delegate::new(theirs).passing_extensions())).await;
    let asked = agent.task(r#"greet {"id": "Ann"}"#).await;
    assert_eq!(asked.state(), TaskState::InputRequired);
    assert_eq!(agent.task(asked.answer("Hello")).await.text(), "Hello, Ann");
}

#[tokio::test]
async fn a_client_of_a_handler_in_this_process_knows_its_skills() {
    let handler = Handler::builder(Demo::card(), Demo).agent("shop", AgentCard::new("Shop", "Sells"), shop());
    let agent = Client::new(handler.unwrap().build().as_caller(Caller::new("ann")));
    assert_eq!(agent.call_skill::<Value>("add", &json!({ "a": 1, "b": 2 })).await.unwrap(), json!({ "sum": 3 }));
    let total = agent.with_tenant("shop").call_skill::<Total>("total", &order(&[2])).await;
    assert_eq!(total.unwrap(), Total { total: 2 });
}

#[tokio::test]
async fn a_client_of_the_old_protocol_names_a_skill_that_its_input_alone_would_not() {
    let agent = Setup::default().serve(shop()).await;
    for &binding in Binding::ALL {
        let mut card = agent.card().unwrap().clone();
        card.supported_interfaces
            .retain(|each| each.protocol_binding == binding.name() && each.protocol_version == "0.3");
        let old = ClientFactory::new().client(card).unwrap();
        assert_eq!(old.call_skill::<String>("look-up", &json!({ "id": "7" })).await.unwrap(), "none");
        assert_eq!(old.call_skill::<Total>("total", &order(&[2])).await.unwrap(), Total { total: 2 });
    }
}

#[tokio::test]
async fn a_waiting_task_keeps_its_skill_through_a_deploy_or_is_refused() {
    let store: Arc<dyn Store> = Arc::new(MemoryStore::new());
    let asking = |id: &'static str| {
        Skill::new(id, "Asks.", move |turn: Turn, _: Named| async move {
            Ok(format!("{id}: {}", turn.ask::<String>("q", "?").await?))
        })
    };
    let deploy =
        |skills| Handler::builder(AgentCard::new("A", "B"), skills).resumable().shared_store(store.clone()).build();
    let first = deploy(Skills::new().skill(asking("old")));
    let task = Client::new(first.clone()).send(json!({ "id": "7" })).await.unwrap().into_task().unwrap();
    first.shutdown(std::time::Duration::ZERO).await;

    let without = deploy(Skills::new().skill(asking("new")));
    assert!(
        refusal(&Client::new(without.clone()), task.answer("yes")).await.message().contains("no longer has the skill")
    );
    without.shutdown(std::time::Duration::ZERO).await;
    let both = Client::new(deploy(Skills::new().skill(asking("new")).skill(asking("old"))));
    assert_eq!(both.send(task.answer("yes")).await.unwrap().text(), "old: yes");
}

#[tokio::test]
async fn a_skill_is_called_as_a_step_and_through_a_proxy() {
    let shop = Setup::default().serve(shop()).await;
    let colleague = Client::clone(&shop);
    let caller = move |turn: Turn| {
        let colleague = colleague.clone();
        async move {
            let Total { total } = turn.call("total", &colleague, &order(&[2, 3])).skill("total").await?;
            let found: String = turn.call("find", &colleague, &json!({ "id": "7" })).skill("look-up").await?;
            Ok(format!("{total} {found}"))
        }
    };
    assert_eq!(Setup::default().serve(caller).await.task("go").await.text(), "5 none");

    let proxy = Delegate::new(Client::clone(&shop));
    let proxy = Setup::default().start(Server::new(proxy.card(), proxy), |server| server).await;
    assert_eq!(proxy.call_skill::<Total>("total", &order(&[6])).await.unwrap(), Total { total: 6 });
}

#[tokio::test]
async fn a_result_that_does_not_fit_its_own_schema_is_not_labelled_so() {
    let agent =
        Setup::default().serve(Skills::new().skill(Skill::new("nan", "Errs.", async |_, _: Named| Ok(f64::NAN)))).await;
    let task = agent.task(json!({ "id": "7" })).await;
    assert_eq!((task.state(), task.artifacts.len()), (TaskState::Failed, 0));
}

#[test]
fn two_skills_with_one_id_or_media_type_are_refused() {
    for id in ["total", "Look_up", ""] {
        assert!(shop().try_skill(Skill::new(id, "Again.", total)).is_err(), "{id}");
    }
}

#[tokio::test]
async fn a_message_that_begins_with_one_skills_id_never_runs_another() {
    let double = Skill::new("double", "Doubles.", async |_, number: u8| Ok((number * 2).to_string()));
    let say = Skill::new("say", "Says.", async |_, text: String| Ok(format!("said {text}")));
    let agent = Setup::default().serve(shop().skill(double).skill(say)).await;
    assert_eq!(agent.task("double 5").await.text(), "10");
    assert_eq!(agent.task("say 5").await.text(), "said 5");
    assert!(agent.send("double trouble").await.unwrap().text().starts_with("My skills are"));
    let for_another = vec![Part::text("look-up please"), Part::data(order(&[4]))];
    assert_eq!(refusal(&agent, for_another).await.field(), Some("message.parts[1].data"));
}
