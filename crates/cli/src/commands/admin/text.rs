//! The operator's answers as text.

use std::io;

use triwire::Timestamp;
use triwire::admin::{Acted, Attempt, Erased, Overview, Rekeyed, TaskDetail, TaskPage, TaskSummary};

use super::act::Results;
use crate::output::{Show, Text};

const BAR_WIDTH: i64 = 24;

/// The two largest units, such as `3h 12m`.
fn duration(millis: i64) -> String {
    let millis = millis.unsigned_abs();
    let (seconds, minutes, hours) = (millis / 1000, millis / 60_000, millis / 3_600_000);
    match seconds {
        0 => format!("{millis}ms"),
        1..60 => format!("{:.1}s", millis as f64 / 1000.0),
        60..3600 => format!("{minutes}m {}s", seconds % 60),
        3600..86_400 => format!("{hours}h {}m", minutes % 60),
        _ => format!("{}d {}h", hours / 24, hours % 24),
    }
}

fn age(time: Timestamp) -> String {
    duration(Timestamp::now().unix_millis() - time.unix_millis())
}

fn task_table(out: &mut Text, title: &str, tasks: &[TaskSummary]) -> io::Result<()> {
    let rows = tasks.iter().cloned().map(|task| {
        [task.id, task.state.name().into(), age(task.since), task.caller, task.agent, task.skill, task.step]
    });
    out.table(title, ["ID", "STATE", "AGE", "CALLER", "AGENT", "SKILL", "STEP"], rows)
}

fn mention_indexing(is_indexing: bool) {
    if is_indexing {
        notice!("warning: the index is still taking in tasks, so some are missing or out of date");
    }
}

impl Show for TaskPage {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        mention_indexing(self.is_indexing);
        task_table(out, "", &self.tasks)?;
        out.field("Count", format_args!("{}{}", self.count, if self.is_count_exact { "" } else { " or more" }))?;
        out.field(
            "Next page",
            self.next_page_token.as_ref().map(|token| format!("--page-token {token}")).unwrap_or_default(),
        )
    }
}

impl Show for TaskDetail {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        let task = &self.task;
        out.field("Task", &task.id)?;
        out.field("State", format_args!("{} for {}, since {}", task.state.name(), age(task.since), task.since))?;
        let texts = [("Caller", &task.caller), ("Realm", &task.realm), ("Agent", &task.agent), ("Skill", &task.skill)];
        texts.into_iter().try_for_each(|(label, text)| out.field(label, text))?;
        out.field("Context", &task.context_id)?;
        for (label, text) in [("Retry of", &self.retry_of), ("Trace", &self.trace_id), ("Cause", &self.cause)] {
            out.field(label, text.as_deref().unwrap_or_default().replace('\n', " "))?;
        }
        if task.tokens > 0 {
            out.field("Model tokens", task.tokens)?;
        }
        for wait in &self.waits {
            let until = wait.until.map(|until| format!(", until {until}")).unwrap_or_default();
            out.field("Waits for", format_args!("{} {:?}{until}", wait.kind, wait.name))?;
        }
        step_table(out, self)?;
        let events = self.timeline.iter().map(|event| [event.time.to_string(), event.kind.clone(), event.text.clone()]);
        out.table("Timeline", ["TIME", "EVENT", "TEXT"], events)?;
        if self.events_left_out > 0 {
            out.field("Events left out", self.events_left_out)?;
        }
        let remote =
            self.remote_tasks.iter().cloned().map(|it| [it.name, it.id, it.ended.unwrap_or_default(), it.agent]);
        out.table("Remote tasks", ["NAME", "ID", "ENDED", "AGENT"], remote)?;
        let webhooks = self.webhooks.iter().cloned().map(|webhook| {
            let lost = webhook.lost.map(|lost| format!("{} ago: {}", age(lost.time), lost.cause));
            [webhook.id, webhook.origin, webhook.pending.to_string(), lost.unwrap_or_default()]
        });
        out.table("Webhooks", ["ID", "ORIGIN", "PENDING", "LOST"], webhooks)?;
        out.table("Checkpoints", ["KEY", "VALUE"], self.checkpoints.clone().into_iter().map(<[String; 2]>::from))
    }
}

/// One row for each attempt, with a bar that shows where it lies among the others.
fn step_table(out: &mut Text, task: &TaskDetail) -> io::Result<()> {
    let span =
        |attempt: &Attempt| (attempt.began.unix_millis(), attempt.ended.unwrap_or_else(Timestamp::now).unix_millis());
    let spans = Vec::from_iter(task.steps.iter().flat_map(|step| &step.attempts).map(span));
    let first = spans.iter().map(|(began, _)| *began).min().unwrap_or_default();
    let whole = spans.iter().map(|(_, ended)| ended - first).max().unwrap_or_default().max(1);
    let column = |time: i64| ((time - first) * (BAR_WIDTH - 1) / whole).clamp(0, BAR_WIDTH - 1);
    let mut rows = Vec::new();
    for step in &task.steps {
        let mut labels = [step.name.clone(), step.stage.clone()];
        if step.attempts.is_empty() {
            rows.push([step.name.clone(), step.stage.clone(), String::new(), String::new(), String::new()]);
        }
        for attempt in &step.attempts {
            let (began, ended) = span(attempt);
            let bar =
                (0..BAR_WIDTH).map(|place| if (column(began)..=column(ended)).contains(&place) { '█' } else { '·' });
            let note = attempt.cause.clone().or_else(|| step.result.clone()).unwrap_or_default();
            let [name, stage] = std::mem::take(&mut labels);
            rows.push([name, stage, bar.collect(), duration(ended - began), note]);
        }
    }
    out.table("Steps", ["STEP", "STAGE", "ATTEMPTS", "TOOK", "RESULT OR CAUSE"], rows)
}

impl Show for Overview {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        mention_indexing(self.is_indexing);
        out.field("Window", format_args!("since {}", self.since))?;
        let states = self.tasks.iter().map(|(status, count)| {
            let rate = self.ended.get(status).map(|rate| [rate.count.to_string(), format!("{:.2}", rate.per_minute)]);
            let [in_window, per_minute] = rate.unwrap_or_default();
            [status.name().into(), count.to_string(), in_window, per_minute]
        });
        out.table("Tasks", ["STATE", "NOW", "IN WINDOW", "PER MINUTE"], states)?;
        let failures =
            self.failures.iter().cloned().map(|it| [it.count.to_string(), it.task.step, it.task.id, it.cause]);
        out.table("Failures", ["COUNT", "STEP", "LATEST", "CAUSE"], failures)?;
        task_table(out, "Oldest waits", &self.oldest_waits)?;
        let replicas = self.replicas.iter().map(|it| {
            let id = format!("{}{}", it.id, if it.is_this { " (this one)" } else { "" });
            [
                id,
                format!("{} ago", age(it.renewed)),
                it.expires.to_string(),
                it.format.to_string(),
                it.tasks.to_string(),
            ]
        });
        out.table("Replicas", ["LEASE", "RENEWED", "EXPIRES", "FORMAT", "TASKS"], replicas)?;
        let tokens = self.tokens.iter().cloned().map(|it| [it.tokens.to_string(), it.caller, it.realm]);
        out.table("Model tokens", ["TOKENS", "CALLER", "REALM"], tokens)
    }
}

impl Show for Acted {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        out.field("Outcome", &self.outcome)?;
        out.field("New task", self.task.as_ref().map_or("", |task| &task.id))
    }
}

impl Show for Results {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        let rows = self.results.iter().cloned().map(|item| {
            let outcome = item.result.map(|acted| match acted.task {
                Some(new) => format!("{} as {}", acted.outcome, new.id),
                None => acted.outcome,
            });
            let outcome = outcome.or(item.error.map(|error| format!("error: {error}"))).unwrap_or_default();
            [item.task.id, item.task.state.name().into(), item.task.caller, item.task.step, outcome]
        });
        out.table("", ["ID", "STATE", "CALLER", "STEP", "OUTCOME"], rows)?;
        out.field(if self.dry_run { "Would act on" } else { "Count" }, self.results.len())
    }
}

impl Show for Erased {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        out.field("Caller", &self.caller)?;
        out.field("Realm", &self.realm)?;
        out.field("Tasks", self.tasks)
    }
}

impl Show for Rekeyed {
    fn show(&self, out: &mut Text) -> io::Result<()> {
        out.field("Values encrypted anew", self.values)?;
        out.field("Files encrypted anew", self.files)
    }
}
