use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde_json::Value;
use triwire::prelude::*;
use triwire::schema::{AnsweredBy, Form};
use triwire_agents::{Chat, Tool};
use triwire_tests::events_of;

use crate::model::{Model, bad_request, calls, deltas, says};
use crate::{assert_ends, progress, task};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Sum {
    /// What to add.
    numbers: Vec<i32>,
}

pub(crate) fn add() -> Tool {
    Tool::new("add", "Adds", |sum: Sum, _| async move { Ok(sum.numbers.iter().sum::<i32>()) })
}

fn untyped<Run>(name: &str, run: fn() -> Run) -> Tool
where
    Run: Future<Output = Result<String, AgentError>> + Send + 'static,
{
    Tool::with_schema(name, "", json!({ "type": "object" }), move |_: Value, _| run())
}

#[tokio::test]
async fn calls_split_across_deltas_are_run_and_answered_by_id() {
    let both = calls(&[("add", r#"{"numbers":[1,2]}"#), ("add", r#"{"numbers":[3,4]}"#)]);
    let model = Model::replying([both, says("3 and 7.")]).await;
    let mut stream = model.agent(|chat| chat.tool(add())).stream("Add").await.unwrap();
    assert_eq!(progress(&events_of(&mut stream).await), ["Calling add", "Calling add"]);
    assert_ends(stream.task().unwrap(), TaskState::Completed, "3 and 7.");

    let request = &model.requests()[1];
    assert_eq!(request["tools"][0]["function"]["parameters"]["properties"]["numbers"]["description"], "What to add.");
    let function = json!({ "name": "add", "arguments": r#"{"numbers":[3,4]}"# });
    assert_eq!(
        request["messages"][1]["tool_calls"][1],
        json!({ "id": "call-1", "type": "function", "function": function })
    );
    assert_eq!(request["messages"][3], json!({ "role": "tool", "tool_call_id": "call-1", "content": "7" }));
}

#[tokio::test]
async fn each_servers_way_of_sending_two_calls_gives_two_results() {
    let whole = |number: i32, fields: Value| {
        let mut call = fields;
        call["function"] = json!({ "name": "add", "arguments": format!("{{\"numbers\":[{number}]}}") });
        call
    };
    let opening = json!({ "name": "add", "arguments": "{\"numbers\":" });
    let begin = |index: u8| json!({ "index": index, "id": index.to_string(), "function": opening });
    let more = |index: u8, text: &str| json!({ "index": index, "id": null, "function": { "arguments": text } });
    for pieces in [
        vec![begin(0), begin(1), more(1, "[2]}"), more(0, "[1]}")],
        vec![whole(1, json!({ "index": 0, "id": "a" })), whole(2, json!({ "index": 0, "id": "b" }))],
        vec![whole(1, json!({ "id": "" })), whole(2, json!({ "id": "" }))],
    ] {
        let reply = deltas(pieces.iter().map(|piece| json!({ "tool_calls": [piece] })), "stop");
        let model = Model::replying([reply, says("Done.")]).await;
        task(&model.agent(|chat| chat.tool(add())), "Add").await;
        assert_eq!(model.conversation()[2..], ["tool: 1", "tool: 2"], "{pieces:?}");
    }
}

#[tokio::test]
async fn a_calls_signature_goes_back_and_text_around_it_stays_apart() {
    let signature = json!({ "google": { "thought_signature": "abc" } });
    let call = json!({ "id": "a", "function": { "name": "add", "arguments": "" }, "extra_content": signature });
    let model =
        Model::replying([deltas([json!({ "content": "Wait.", "tool_calls": [call] })], "stop"), says("0")]).await;
    assert_eq!(task(&model.agent(|chat| chat.tool(add())), "Add").await.text(), "Wait.\n\n0");
    assert_eq!(model.requests()[1]["messages"][1]["tool_calls"][0]["extra_content"], signature);
}

#[tokio::test]
async fn the_model_is_told_of_each_mistake_and_failure() {
    let tools = [
        add(),
        untyped("public", || async { Err(AgentError::public("No such film.")) }),
        untyped("private", || async { Err("the key is secret".into()) }),
        untyped("slow", std::future::pending),
        untyped("long", || async { Ok("é".repeat(100_000)) }),
    ];
    let cases = [
        ("add", "{\"numbers\":", "the arguments are not JSON"),
        ("add", r#"{"numbers":"1"}"#, "wrong arguments: numbers"),
        ("nothing", "{}", "no tool of that name"),
        ("ask_user", "{}", "give the question"),
        ("public", "", "Error: No such film."),
        ("private", "", "Error: the tool failed."),
        ("slow", "", "time limit of 50ms"),
        ("long", "", "é\n[The result was longer"),
    ];
    let model = Model::replying([calls(&cases.map(|(name, arguments, _)| (name, arguments))), says("Sorry.")]).await;
    let agent = model.agent(|chat| chat.tools(tools).tool_timeout(Duration::from_millis(50)));
    assert_ends(&task(&agent, "Try").await, TaskState::Completed, "Sorry.");
    let results = &model.conversation()[2..];
    assert_eq!(results.len(), cases.len());
    for (result, (.., expected)) in results.iter().zip(cases) {
        assert!(result.contains(expected), "{expected} is not in {result:.200}");
    }
}

#[tokio::test]
async fn what_tools_found_before_a_question_is_still_known_after_it() {
    let both = calls(&[("add", r#"{"numbers":[1,2]}"#), ("ask_user", r#"{"question":"More?"}"#)]);
    let model = Model::replying([both, says("3.")]).await;
    let agent = model.agent(|chat| chat.tool(add()));
    let paused = task(&agent, "Add").await;
    assert_ends(&task(&agent, paused.answer("No")).await, TaskState::Completed, "3.");
    assert_eq!(model.conversation(), ["user: Add", "assistant: ", "tool: 3", "assistant: More?", "user: No"]);
}

#[tokio::test]
async fn the_loop_is_bounded_and_its_last_request_forbids_tools() {
    let model = Model::replying((0..9).map(|_| calls(&[("add", r#"{"numbers":[]}"#)]))).await;
    let failed = task(&model.agent(|chat| chat.tool(add()).tool_rounds(2)), "Loop").await;
    assert_ends(&failed, TaskState::Failed, "The model gave no answer within 2 rounds of tool calls.");
    let choices: Vec<_> = model.requests().iter().map(|request| request["tool_choice"].clone()).collect();
    assert_eq!(choices, [json!(null), json!(null), json!("none"), json!(null)]);
}

#[tokio::test]
async fn names_are_made_valid_and_distinct() {
    let model = Model::replying([says("Hi.")]).await;
    let tools =
        ["files.read", "files/read", "ask_user", "3d_view", "-x"].map(|name| untyped(name, std::future::pending));
    task(&model.agent(|chat| chat.tools(tools)), "Hello").await;
    let request = &model.requests()[0];
    let names: Vec<_> = request["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]["name"]).collect();
    assert_eq!(names, ["files_read", "files_read_2", "ask_user_2", "_3d_view", "_-x", "ask_user"]);
}

#[tokio::test]
async fn a_server_that_ignores_or_refuses_tool_choice_is_offered_no_tools_in_the_last_round() {
    let call = || calls(&[("add", r#"{"numbers":[1]}"#)]);
    for disobeys in [call(), bad_request("Unknown parameter: 'tool_choice'.")] {
        let model = Model::replying([call(), disobeys, says("1."), call(), says("Again 1.")]).await;
        let agent = model.agent(|chat| chat.tool(add()).tool_rounds(1));
        assert_ends(&task(&agent, "Add").await, TaskState::Completed, "1.");
        assert_ends(&task(&agent, "Add").await, TaskState::Completed, "Again 1.");
        let offers: Vec<_> = model.requests().iter().map(|request| request.get("tools").is_some()).collect();
        assert_eq!(offers, [true, true, false, true, false]);
    }
}

#[tokio::test]
async fn boolean_subschemas_are_written_as_objects() {
    let flag = json!({ "type": "boolean", "default": true, "enum": [true] });
    let schema = json!({
        "properties": { "any": true, "inner": { "properties": { "no": false } }, "or": { "anyOf": [true] }, "flag": flag },
        "additionalProperties": false,
    });
    let model = Model::replying([says("Hi.")]).await;
    let tool = Tool::with_schema("any", "", schema, |_: Value, _| async { Ok(()) });
    task(&model.agent(|chat| chat.tool(tool)), "Hello").await;
    let properties =
        json!({ "any": {}, "inner": { "properties": { "no": { "not": {} } } }, "or": { "anyOf": [{}] }, "flag": flag });
    assert_eq!(
        model.requests()[0]["tools"][0]["function"]["parameters"],
        json!({ "type": "object", "properties": properties, "additionalProperties": false })
    );
}

#[tokio::test]
async fn the_further_fields_that_came_with_a_call_go_back_whole() {
    let call = json!({ "index": 0, "id": "a", "function": { "name": "add", "arguments": r#"{"numbers":[]}"# } });
    let pieces = [
        json!({ "content": null, "reasoning_content": "Let me ", "reasoning_details": [{ "text": "a" }] }),
        json!({ "content": null, "reasoning_content": "add.", "reasoning_details": [{ "text": "b" }] }),
        json!({ "reasoning_content": null, "audio": null, "index": 0, "tool_calls": [call] }),
    ];
    let model = Model::replying([deltas(pieces, "tool_calls"), says("0")]).await;
    assert_ends(&task(&model.agent(|chat| chat.tool(add())), "Add").await, TaskState::Completed, "0");
    let mut repeated = model.requests()[1]["messages"][1].clone();
    repeated.as_object_mut().unwrap().remove("tool_calls");
    let details = json!([{ "text": "a" }, { "text": "b" }]);
    assert_eq!(
        repeated,
        json!({ "role": "assistant", "content": "", "reasoning_content": "Let me add.", "reasoning_details": details })
    );
}

#[tokio::test]
async fn silence_after_tools_is_named() {
    let model = Model::replying([calls(&[("add", r#"{"numbers":[]}"#)]), says("")]).await;
    let done = task(&model.agent(|chat| chat.tool(add())), "Add").await;
    assert_ends(&done, TaskState::Completed, "The model called tools, and said no more.");
}

#[tokio::test]
async fn after_any_crash_a_turn_goes_on_and_repeats_at_most_the_call_that_was_under_way() {
    let mut repeats = 0;
    for store in triwire::testing::crashes() {
        let runs = Arc::new(AtomicU32::new(0));
        let counted = runs.clone();
        let count = Tool::with_schema("count", "", json!({}), move |_: Value, _| {
            std::future::ready(Ok(counted.fetch_add(1, Ordering::SeqCst)))
        });
        let model = axum::routing::post(async |axum::Json(request): axum::Json<Value>| {
            match request["messages"].as_array().unwrap().len() {
                1 | 3 => calls(&[("count", "{}")]),
                5 => says("Counted twice, as asked."),
                _ => bad_request("the conversation is not what it was"),
            }
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let chat = Chat::new(&format!("http://{}", listener.local_addr().unwrap()), "small").unwrap().tool(count);
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(model)).into_future());

        let agent = Client::new(Handler::builder(chat.card(), chat).resumable().store(store).build());
        let mut stream = agent.stream("Count twice").await.unwrap();
        assert_eq!(progress(&events_of(&mut stream).await), ["Calling count", "Calling count"]);
        assert_ends(stream.task().unwrap(), TaskState::Completed, "Counted twice, as asked.");
        assert!(matches!(runs.load(Ordering::SeqCst), 2 | 3));
        repeats += runs.load(Ordering::SeqCst) - 2;
    }
    assert_eq!(repeats, 2, "a tool runs again only if the crash came just before its result was stored");
}

#[tokio::test]
async fn a_chat_can_be_run_twice_in_a_turn_inside_a_step_and_again_after_a_wait() {
    let replies = ["draft", "review", "nested", "draft again", "review again"];
    let model = Model::replying(replies.map(says)).await;
    let chat = Chat::new(&model.url, "small").unwrap();
    let agent = move |turn: Turn| {
        let chat = chat.clone();
        async move {
            let _draft = chat.run(turn.clone()).await?;
            let reviewed = chat.run(turn.clone()).await?;
            if turn.wake().is_some() {
                return Ok(reviewed);
            }
            turn.step("nested", async |_| chat.run(turn.clone()).await.map(drop)).await?;
            Ok(Outcome::waiting("never", Duration::ZERO))
        }
    };
    let agent = crate::client(AgentCard::new("Writer", "Writes"), agent);
    assert_ends(&task(&agent, "Write").await, TaskState::Completed, "review again");
    assert_eq!(model.requests().len(), replies.len());
}

#[tokio::test]
async fn a_guarded_tool_runs_only_once_a_person_approves_and_the_model_sees_none_of_that_talk() {
    let runs = Arc::new(AtomicU32::new(0));
    let counted = runs.clone();
    let pay = Tool::with_schema("pay", "", json!({}), move |_: Value, _| {
        let paid = counted.fetch_add(1, Ordering::Relaxed) + 1;
        async move { Ok(format!("payment {paid}")) }
    });
    let both = calls(&[("pay", r#"{"to":"ann"}"#), ("add", r#"{"numbers":[1]}"#)]);
    let replies =
        [both, calls(&[("pay", r#"{"to":"bob"}"#)]), calls(&[("ask_user", r#"{"question":"More?"}"#)]), says("Done.")];
    let model = Model::replying(replies).await;
    let agent = model.agent(|chat| chat.tools([pay, add()]).require_approval("pay"));
    let answer = async |asked: &Task, data: Value, by| {
        task(&agent, asked.answer(Form::of_task(asked).unwrap().answer(data, by))).await
    };

    let asked = task(&agent, "Pay").await;
    assert!(asked.text().contains("pay") && asked.text().contains(r#""to": "ann""#), "{asked:?}");
    let asked = answer(&asked, json!({ "approved": true }), AnsweredBy::Agent).await;
    assert_eq!(runs.load(Ordering::Relaxed), 0);
    let asked = answer(&asked, json!({ "approved": true }), AnsweredBy::Person).await;
    let asked = answer(&asked, json!({ "approved": false, "reason": "Not him." }), AnsweredBy::Person).await;
    assert_ends(&task(&agent, asked.answer("No")).await, TaskState::Completed, "Done.");

    assert_eq!((runs.load(Ordering::Relaxed), model.requests().len()), (1, 4));
    let said: Vec<String> = model.conversation().into_iter().filter(|line| line != "assistant: ").collect();
    let refusal = "tool: Error: the user did not approve this call. They said: Not him.";
    assert_eq!(said, ["user: Pay", "tool: payment 1", "tool: 1", refusal, "assistant: More?", "user: No"]);
}

#[tokio::test]
async fn nothing_runs_if_the_tool_that_needs_approval_is_misspelt() {
    let model = Model::replying([says("Unasked.")]).await;
    let agent = model.agent(|chat| chat.tool(add()).require_approval("ad"));
    assert_ends(&task(&agent, "Add").await, TaskState::Failed, "The agent failed.");
    assert!(model.requests().is_empty());
}
