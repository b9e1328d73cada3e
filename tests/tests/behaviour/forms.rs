//! Questions that want data, and how they pass through other agents.

use triwire::prelude::*;
use triwire::schema::{AnsweredBy, Form};
use triwire_agents::Delegate;
use triwire_tests::{Served, Setup, behaviours};

const URI: &str = "https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1";

/// The tag and the data of the question's part of this type.
fn part(task: &Task, kind: &str) -> Option<(Value, Value)> {
    let mut parts = task.status_message()?.parts.iter().map(|part| json!(part));
    parts
        .find(|part| part["metadata"][URI]["type"] == kind)
        .map(|part| (part["metadata"][URI].clone(), part["data"].clone()))
}

fn tagged(data: Value, mut tag: Value) -> Part {
    tag["type"] = "structured_input".into();
    Part::data(data).with_metadata([(URI, tag)])
}

async fn deploy(turn: Turn) -> Result<String, AgentError> {
    let first: bool = turn.ask_person("first", "Deploy?").await?;
    let second: bool = turn.ask_person("second", "Really?").await?;
    Ok(format!("{first} {second}"))
}

behaviours!(
    async fn a_form_is_asked_again_with_its_errors_until_the_answer_fits(setup: Setup) {
        let agent = setup.demo().await;
        let asked = agent.task("form").await;
        let (tag, schema) = part(&asked, "input_schema").unwrap();
        assert_eq!(
            (&schema["required"], &schema["properties"]["nights"]["minimum"]),
            (&json!(["name", "nights"]), &json!(1))
        );

        let again = agent.task(asked.answer(tagged(json!({ "name": "Ann", "nights": 0 }), tag.clone()))).await;
        let errors = part(&again, "validation_error").unwrap().1;
        assert_eq!((&errors["valid"], &errors["errors"][0]["instanceLocation"]), (&json!(false), &json!("/nights")));
        assert_eq!(errors["errors"][0]["keywordLocation"], "/properties/nights/minimum");
        let stay = json!({ "name": "Ann", "nights": 2 });
        for unchecked in [Part::text("What is this for?"), tagged(stay.clone(), json!({ "id": "another" }))] {
            let again = agent.task(asked.answer(unchecked)).await;
            assert_eq!(
                (part(&again, "validation_error"), part(&again, "input_schema")),
                (None, Some((tag.clone(), schema.clone())))
            );
            assert_eq!(again.text().matches("That does not fit").count(), 1, "{again:?}");
        }
        assert_eq!(agent.task(asked.answer(stay.clone())).await.data::<Value>().unwrap(), stay);
    }
);

#[tokio::test]
async fn a_client_of_the_old_protocol_fills_a_form() {
    let agent = Setup::default().demo().await;
    let mut card = agent.card().unwrap().clone();
    card.supported_interfaces.retain(|each| each.protocol_binding == "JSONRPC" && each.protocol_version == "0.3");
    let old = ClientFactory::new().client(card).unwrap();
    let asked = old.send("form").await.unwrap().into_task().unwrap();
    let answer = Form::of_task(&asked).unwrap().answer(json!({ "name": "Ann", "nights": 2 }), AnsweredBy::Agent);
    assert_eq!(old.send(asked.answer(answer)).await.unwrap().data::<Value>().unwrap()["nights"], 2);
}

/// Answers both questions of [`deploy`], after each way of not answering the first. Gives the first one's tag.
async fn approve(agent: &Served) -> Value {
    let asked = agent.task("go").await;
    let (tag, _) = part(&asked, "input_schema").unwrap();
    assert_eq!(tag["answer_from"], "person");
    let by = |who: &str, id: &Value| tagged(json!(true), json!({ "id": id, "answered_by": who }));
    for refused in [Part::text("yes"), Part::data(true), by("agent", &tag["id"]), by("person", &json!("another"))] {
        let again = agent.task(asked.answer(refused)).await;
        assert!(again.text().ends_with("Deploy?") && part(&again, "input_schema").unwrap().0 == tag, "{again:?}");
    }
    let second = agent.task(asked.answer(by("person", &tag["id"]))).await;
    let late = agent.task(asked.answer(by("person", &tag["id"]))).await;
    assert!(late.text().contains("another question") && late.text().ends_with("Really?"), "{late:?}");
    let answer = Form::of_task(&second).unwrap().answer(json!(false), AnsweredBy::Person);
    assert_eq!(agent.task(asked.answer(answer)).await.text(), "true false");
    tag
}

#[tokio::test]
async fn a_form_for_a_person_takes_no_other_answer_directly_or_through_a_call_a_delegate_or_a_proxy() {
    let deployer = Setup::default()
        .start(Server::new(AgentCard::new("Deployer", "Deploys."), deploy), |server| server.resumable())
        .await;
    assert_eq!(approve(&deployer).await.get("asked_by"), None);

    let remote = Client::clone(&deployer);
    let calling = move |turn: Turn| {
        let remote = remote.clone();
        async move { turn.call::<String>("deploy", &remote, "go").answer_with(|_| Some(json!(true))).await }
    };
    let calling = Setup::default().serve_with(calling, Server::resumable).await;
    assert_eq!(approve(&calling).await["asked_by"], "Deployer");

    let delegate = Delegate::new(Client::clone(&deployer)).named("ops");
    let delegating = move |turn: Turn| {
        let delegate = delegate.clone();
        async move {
            let response = delegate.hand_over(&turn, turn.message().clone()).await?;
            Ok(Delegate::outcome(response.task().ok_or("no task")?))
        }
    };
    assert!(approve(&Setup::default().serve(delegating).await).await["id"].as_str().unwrap().starts_with("ops/"));

    let proxy = Setup::default().serve(Delegate::new(Client::clone(&calling))).await;
    assert_eq!(approve(&proxy).await["asked_by"], "Deployer");
}

#[tokio::test]
async fn a_call_may_fill_in_a_form_that_needs_no_person() {
    let demo = Setup::default().demo().await;
    let remote = Client::clone(&demo);
    let calling = move |turn: Turn| {
        let remote = remote.clone();
        async move {
            turn.call::<Value>("stay", &remote, "form")
                .answer_with(|_| Some(json!({ "name": "Bot", "nights": 1 })))
                .await
        }
    };
    assert_eq!(Setup::default().serve(calling).await.task("go").await.data::<Value>().unwrap()["name"], "Bot");
    let answer = json!(demo.list_tasks(ListTasksRequest::new()).await.unwrap().tasks[0].history[2].parts[0]);
    assert_eq!(answer["metadata"][URI]["answered_by"], "agent");
}
