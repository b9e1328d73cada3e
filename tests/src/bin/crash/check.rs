//! Holding what callers and the webhook were told against what is stored.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;
use triwire::log::Position;
use triwire::push::NOTIFICATION_ID;
use triwire::{Client, ListTasksRequest, StreamResponse, TaskState};
use triwire_tests::{PATIENCE, Webhook, eventually};

use crate::load::Told;

type Events = Vec<(Option<Position>, StreamResponse)>;

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) faults: Vec<String>,
    tasks: usize,
    events: usize,
    resumed: usize,
    notifications: usize,
    repeats: usize,
}

pub(crate) async fn check(
    client: &Client,
    told: Vec<Vec<triwire::Result<Told>>>,
    webhook: &Webhook,
    was_accepted: impl Fn(usize) -> bool,
) -> Result<Report> {
    let count =
        async |state| Some(client.list_tasks(ListTasksRequest::new().with_status(state)).await.ok()?.total_size);
    let (mut report, mut owed) = (Report::default(), HashMap::new());
    let stored = eventually("the server is back", async || count(TaskState::Unspecified).await).await;
    for told in told.into_iter().flatten() {
        report.tasks += 1;
        match told {
            Ok(told) => owed.extend(report.check_task(client, told).await?),
            Err(error) => report.faults.push(format!("a call failed: {error:?}")),
        }
    }
    report
        .expect(stored as usize == report.tasks, || format!("there are {stored} tasks: one for each message is right"));
    for state in [TaskState::Submitted, TaskState::Working, TaskState::InputRequired] {
        let stuck = count(state).await;
        report.expect(stuck == Some(0), || format!("{stuck:?} tasks are stuck in {state}"));
    }
    report.check_notifications(&owed, webhook, was_accepted).await;
    Ok(report)
}

impl Report {
    fn expect(&mut self, holds: bool, fault: impl FnOnce() -> String) {
        self.faults.extend((!holds).then(fault));
    }

    /// Gives what the task's webhook must have been sent, if it has one.
    async fn check_task(&mut self, client: &Client, told: Told) -> Result<Option<(String, Vec<StreamResponse>)>> {
        let Told { task, expected, events, has_webhook } = told;
        let (id, stored) = (&task.id, client.get_task(&task.id).await.ok());
        self.expect((task.state(), task.text()) == expected, || format!("{id}: its caller got the wrong result"));
        self.expect(stored.as_ref() == Some(&task), || format!("{id}: what its caller was told is not what is stored"));
        let Some(((first, _), rest)) = events.split_first().filter(|_| stored.is_some()) else { return Ok(None) };

        let (mut replay, mut log) = (client.subscribe_after(id, 0).await?, Events::new());
        while let Some(event) = replay.next().await {
            log.push((replay.position(), event?));
        }
        let after_first = log.iter().filter(|(position, _)| position > first);
        self.expect(after_first.eq(rest), || {
            let (seen, stored, last) = (events.len(), log.len(), events.last().and_then(|(position, _)| *position));
            format!(
                "{id}: its stream is not the stored events, once each and in order: {seen} of {stored}, up to {last:?}"
            )
        });
        self.events += events.len();
        // Only a resumption takes a position without showing an event.
        self.resumed += usize::from(replay.position() > Some(log.len() as Position));
        Ok(has_webhook.then(|| (task.id, log.into_iter().map(|(_, event)| event).collect())))
    }

    async fn check_notifications(
        &mut self,
        owed: &HashMap<String, Vec<StreamResponse>>,
        webhook: &Webhook,
        was_accepted: impl Fn(usize) -> bool,
    ) {
        let began = Instant::now();
        let heard = loop {
            let (mut heard, mut ids) = (HashMap::<String, Vec<StreamResponse>>::new(), HashSet::new());
            let accepted: Vec<_> =
                webhook.received().into_iter().enumerate().filter(|(n, _)| was_accepted(*n)).collect();
            for (_, each) in accepted.iter().filter(|(_, each)| ids.insert(each.headers[NOTIFICATION_ID].clone())) {
                let event = each.event();
                heard.entry(event.task_id().unwrap_or_default().into()).or_default().push(event);
            }
            (self.notifications, self.repeats) = (ids.len(), accepted.len() - ids.len());
            let is_whole = owed.iter().all(|(id, events)| heard.get(id).is_some_and(|all| all.last() == events.last()));
            if is_whole || !self.faults.is_empty() || began.elapsed() > PATIENCE {
                break heard;
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        };
        for (id, events) in owed {
            self.expect(heard.get(id) == Some(events), || format!("{id}: its webhook missed an event, or their order"));
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { faults, tasks, events, resumed, notifications, repeats } = self;
        write!(f, "{tasks} tasks, {events} streamed events, {resumed} streams whose run was resumed, ")?;
        write!(f, "{notifications} notifications ({repeats} more were repeats), {} faults", faults.len())
    }
}

/// One of each kind, so that a common fault hides no other. Words with digits are ids and counts.
pub(crate) fn examples(faults: &[String]) -> String {
    let kind = |fault: &str| String::from_iter(fault.split(' ').filter(|word| !word.contains(char::is_numeric)));
    let mut seen = HashSet::new();
    Vec::from_iter(faults.iter().filter(|fault| seen.insert(kind(fault))).take(20).cloned()).join("\n")
}
