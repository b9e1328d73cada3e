//! Searching, showing one task, and the overview.

use std::time::Duration;

use triwire::admin::{Filter, Status};
use triwire::prelude::*;
use triwire_agents::Demo;
use triwire_tests::{Desk, Operated, Replica, Schema, Setup, eventually, store_behaviours};

use super::assert_says;
use crate::database::{Database, on_databases};
use crate::snapshots::{demo_on, task};

store_behaviours!(
    async fn tasks_of_all_callers_are_found_by_each_condition(setup: Setup) {
        let on = Operated::start_with(setup, |server| server.agent("sums", Demo::card(), Demo).unwrap()).await;
        let failed = on.task(Message::user("pay").with_context_id("talk"), Status::Failed).await;
        let parked = on.task("park", Status::Parked).await;
        let waiting = on.task("approve", Status::Waiting).await;
        let asking = on.task("ask", Status::InputRequired).await;
        let sum = on.bob.with_tenant("sums").send(json!({ "a": 1, "b": 2 })).await.unwrap().into_task().unwrap().id;

        for (query, wanted) in [
            ("", vec![&sum, &asking, &waiting, &parked, &failed]),
            ("state=failed,waiting", vec![&waiting, &failed]),
            ("state=working", vec![&waiting, &parked]),
            ("state=parked", vec![&parked]),
            ("state=input-required", vec![&asking]),
            ("step=charge", vec![&parked, &failed]),
            ("step=reserve", vec![]),
            ("caller=bob", vec![&sum]),
            ("caller=ann&step=charge&state=failed", vec![&failed]),
            ("caller=", vec![]),
            ("agent=sums", vec![&sum]),
            ("agent=&state=completed", vec![]),
            ("skill=add", vec![&sum]),
            ("context=talk", vec![&failed]),
            ("olderThan=1h", vec![]),
            ("olderThan=0s&newerThan=1h&caller=bob", vec![&sum]),
        ] {
            assert_eq!(Vec::from_iter(on.found(query).await.iter()), wanted, "{query}");
        }
        on.admin.signal_task(&waiting, "approval", true).await.unwrap();
        on.until(&waiting, Status::Completed).await;
        assert_eq!(on.found("state=working").await, [parked]);
    }

    async fn pages_have_each_task_once_and_the_count_of_all(setup: Setup) {
        let on = Operated::start(setup).await;
        let mut ids = Vec::new();
        for text in ["a", "ask", "b", "ask too", "c"] {
            ids.push(on.ann.send(text).await.unwrap().into_task().unwrap().id);
        }
        let mut filter = Operated::filter("limit=2");
        let mut paged = Vec::new();
        for size in [2, 2, 1] {
            let page = on.admin.tasks(&filter).await.unwrap();
            assert_eq!((page.tasks.len(), page.count, page.is_count_exact), (size, 5, true));
            paged.extend(page.tasks.into_iter().rev().map(|task| task.id));
            filter.page_token = page.next_page_token;
        }
        paged.sort();
        assert_eq!((paged, filter.page_token), (ids, None));
        assert_says(on.admin.tasks(&Operated::filter("pageToken=1;drop")).await, "pageToken");
        assert_says(on.admin.tasks(&Operated::filter("limit=0")).await, "from 1 to 1000");
    }

    async fn a_task_is_shown_with_its_attempts_its_private_cause_and_its_trace(setup: Setup) {
        let on = Operated::start(setup).await;
        let trace_id = "0af7651916cd43dd8448eb211c80319c";
        let traced = on.ann.with_parameter("traceparent", &format!("00-{trace_id}-b7ad6b7169203331-01")).unwrap();
        let id = traced.send("pay now").await.unwrap().into_task().unwrap().id;
        let shown = on.until(&id, Status::Failed).await;
        assert_eq!((&*shown.task.caller, &*shown.task.step, shown.task.tokens), ("ann", "charge", 7));
        assert_eq!(shown.cause.unwrap(), format!("the step \"charge\" failed: {} refused attempt 2", Desk::PRIVATE));
        assert_eq!(shown.trace_id.as_deref(), Some(trace_id));
        let steps = Vec::from_iter(shown.steps.iter().map(|step| (&*step.name, &*step.stage, step.attempts.len())));
        assert_eq!(steps, [("reserve", "done", 1), ("charge", "failed", 2)]);
        let attempts = &shown.steps[1].attempts;
        assert!(attempts[0].cause.as_ref().unwrap().ends_with("attempt 1"));
        assert!(attempts[0].ended.unwrap().unix_millis() < attempts[1].began.unix_millis());
        assert_eq!(shown.checkpoints["ledger"], format!("{:?}", Desk::PRIVATE));
        assert!(shown.timeline.iter().any(|event| (&*event.kind, &*event.text) == ("message", "pay now")));
        assert_eq!(shown.timeline.last().unwrap().kind, "failed");
        assert_says(on.admin.task("nothing").await, "task not found");
    }

    async fn a_task_says_what_it_waits_for_and_until_when(setup: Setup) {
        let on = Operated::start(setup).await;
        for (text, status, wanted) in [
            ("approve", Status::Waiting, ("signal", "approval", true)),
            ("wait order-1", Status::Waiting, ("signal", "order-1", true)),
            ("park", Status::Parked, ("operator", "charge", false)),
            ("ask", Status::InputRequired, ("caller", "Really?", false)),
        ] {
            let shown = on.admin.task(&on.task(text, status).await).await.unwrap();
            let waits = Vec::from_iter(shown.waits.iter().map(|wait| (&*wait.kind, &*wait.name, wait.until.is_some())));
            assert_eq!(waits, [wanted]);
        }
    }

    async fn the_overview_groups_failures_and_sums_tokens_by_caller(setup: Setup) {
        let on = Operated::start(setup).await;
        let oldest = on.task("approve", Status::Waiting).await;
        on.task("park", Status::Parked).await;
        for caller in [&on.ann, &on.ann, &on.bob] {
            caller.send("pay").await.unwrap();
        }
        let overview = on.admin.overview(Duration::from_secs(120)).await.unwrap();
        let counts = [Status::Failed, Status::Waiting, Status::Parked, Status::Running].map(|it| overview.tasks[&it]);
        assert_eq!(counts, [3, 1, 1, 0]);
        assert_eq!(overview.ended[&Status::Failed].per_minute, 1.5);
        let failures = Vec::from_iter(overview.failures.iter().map(|group| (group.count, &*group.task.step)));
        assert_eq!(failures, [(3, "charge")]);
        assert_eq!(overview.oldest_waits[0].id, oldest);
        let tokens = Vec::from_iter(overview.tokens.iter().map(|used| (&*used.caller, used.tokens)));
        assert_eq!(tokens, [("ann", 21), ("bob", 7)]);
    }

    async fn a_store_that_is_down_is_named_as_the_cause_and_the_index_catches_up_afterwards(setup: Setup) {
        let on = Operated::start(setup).await;
        let id = on.task("park", Status::Parked).await;
        on.served.store.set_failing(true);
        assert_says(on.admin.task(&id).await, "the task store failed");
        on.served.store.set_failing(false);
        assert_eq!(on.found("state=parked").await, [id]);
    }
);

on_databases!(
    async fn tasks_from_before_the_api_was_on_are_found_and_so_is_a_damaged_one(database: Database) {
        let store = database.open().await;
        let (handler, agent) = demo_on(store.clone());
        let damaged = task(&agent, "first").await;
        database.execute("UPDATE entries SET json = $junk WHERE $position = 1").await;
        futures_util::future::join_all((0..300).map(|_| task(&agent, "more"))).await;
        handler.shutdown(Duration::ZERO).await;
        drop((handler, agent, store));

        let server = Operated::server(&Desk::default()).shared_store(database.open().await);
        let running = server.bind("127.0.0.1:0").await.unwrap();
        let admin = Operated::admin_of(&running);
        let page = admin.tasks(&Operated::filter("caller=&limit=1000")).await.unwrap();
        assert_eq!((page.count, page.is_indexing, &page.tasks[300].id), (301, false, &damaged.id));
        assert_says(admin.task(&damaged.id).await, "cannot be read");
    }
);

#[tokio::test]
async fn any_replica_on_postgres_finds_and_mends_the_tasks_of_another_and_lists_the_leases() {
    let (schema, desk) = (Schema::new(), Desk::default());
    let one = Replica::start(Operated::server(&desk), &schema.url(), &[]).await;
    let other = Replica::start(Operated::server(&desk), &schema.url(), &[]).await;
    let ann = one.with_parameter("authorization", "Bearer ann-key").unwrap();
    let id = ann.submit("park").await.unwrap().into_task().unwrap().id;
    let admin = Operated::admin_of(other.running());
    let parked: Filter = Operated::filter("state=parked");
    eventually("it is parked", async || admin.tasks(&parked).await.unwrap().tasks.pop()).await;
    let replicas = admin.overview(Duration::from_secs(60)).await.unwrap().replicas;
    assert_eq!((replicas.len(), replicas.iter().filter(|replica| replica.is_this).count()), (2, 1));
    desk.mend();
    admin.act(&id, &triwire::admin::Action::resume(None)).await.unwrap();
    assert_eq!(ann.wait(&id).await.unwrap().text(), "receipt");
}

#[tokio::test]
async fn a_server_that_never_answers_is_given_up_at_the_factorys_timeout() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let factory = triwire::ClientFactory::new().timeout(std::time::Duration::from_millis(50));
    let admin = triwire::Admin::new(factory, &format!("http://{}", silent.local_addr().unwrap())).unwrap();
    assert_eq!(admin.task("any").await.unwrap_err().kind(), triwire::ErrorKind::Timeout);
}
