//! W3C trace context through agents that export nothing. The examples' tests cover those that do.

use std::time::Duration;

use triwire::{Agent, AgentError, Binding, Client, Incoming, Message, Outcome, TraceContext, Turn};
use triwire_agents::Delegate;
use triwire_tests::{Served, Setup, behaviours};

const PARENT: &str = "00-0123456789abcdef0123456789abcdef-00000000000000a7-01";
const STATE: &str = "ours=1,theirs=two";

/// Answers with the two headers that it got.
async fn teller(setup: Setup) -> Served {
    let tell = |turn: Turn| async move {
        Ok(["traceparent", "tracestate"].map(|name| turn.parameters().get(name).unwrap_or("-")).join(" "))
    };
    setup.serve(tell).await
}

fn within(client: &Client, parent: &str) -> Client {
    client.with_parameter("traceparent", parent).unwrap().with_parameter("tracestate", STATE).unwrap()
}

behaviours!(
    async fn a_run_after_a_wait_calls_on_in_the_trace_of_its_message(setup: Setup) {
        let teller = teller(Setup::on(setup.binding)).await;
        let next = teller.client.clone();
        let patient = move |turn: Turn| {
            let next = next.clone();
            async move {
                Ok(match turn.wake() {
                    None => Outcome::waiting("nothing", Duration::from_millis(1)),
                    Some(_) => next.send("?").await?.text().into(),
                })
            }
        };
        let agent = setup.serve(patient).await;
        assert_eq!(within(&agent, PARENT).send("hi").await.unwrap().text(), format!("{PARENT} {STATE}"));
    }
);

#[tokio::test]
async fn the_context_passes_from_each_binding_to_each_and_into_no_other_call() {
    let teller = teller(Setup::default()).await;
    for &out in Binding::ALL {
        let proxy = Setup::default().serve(Delegate::new(teller.client_on(out))).await;
        for client in Binding::ALL.iter().map(|&binding| proxy.client_on(binding)) {
            assert_eq!(within(&client, PARENT).send("hi").await.unwrap().text(), format!("{PARENT} {STATE}"));
            assert_eq!(client.send("hi").await.unwrap().text(), "- -");
            assert_eq!(within(&client, "00-nonsense").send("hi").await.unwrap().text(), "- -");
        }
    }
}

#[tokio::test]
async fn a_plain_reply_and_what_it_spawns_are_in_the_trace() {
    struct Replier;
    impl Agent for Replier {
        async fn reply(&self, _: &Incoming) -> Result<Option<Message>, AgentError> {
            let context = tokio::spawn(triwire::in_current_trace(async { TraceContext::current() })).await?;
            Ok(context.map(|context| Message::agent(context.parent())))
        }

        async fn run(&self, _: Turn) -> Result<Outcome, AgentError> {
            Err("no trace".into())
        }
    }
    let agent = Setup::default().serve(Replier).await;
    assert_eq!(within(&agent, PARENT).send("hi").await.unwrap().text(), PARENT);
}

#[test]
fn only_a_well_formed_context_is_passed_on() {
    let later_version = format!("07{}-more", &PARENT[2..]);
    assert_eq!(TraceContext::new(&later_version, "").unwrap().parent(), PARENT);
    for malformed in [
        PARENT[..54].into(),
        PARENT.to_uppercase(),
        PARENT.replace("a7", "00"),
        PARENT.replace("0123456789abcdef", "0000000000000000"),
        PARENT.replace("-01", "-é"),
        format!("ff{}", &PARENT[2..]),
        format!("{PARENT}-more"),
    ] {
        assert_eq!(TraceContext::new(&malformed, STATE), None, "{malformed}");
    }
    for unfit in ["a=b\r\nc: d".into(), "a=".to_owned() + &"b".repeat(600)] {
        assert_eq!(TraceContext::new(PARENT, &unfit).unwrap().state(), "");
    }
}
