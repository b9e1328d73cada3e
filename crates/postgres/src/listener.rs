//! Hearing of what other replicas append. A notification only says where to look: heads and entries come from the
//! tables, once for all of a task's watchers.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_postgres::{AsyncMessage, Notification};
use triwire_store::{READ_BYTES, StoreResult, rows};

use crate::connector::Connector;
use crate::database::{Database, Failure};
use crate::writer::{Mailbox, RETRY};
use crate::{ANSWER_TIMEOUT, Cause, row};

/// The most tasks that one statement asks about.
const MOST_TASKS: usize = 1024;
/// In place of a position: no entries are wanted.
const HEAD_ONLY: i64 = i64::MAX;

/// `heartbeat` is how often this replica's own renewal should be heard.
pub(crate) async fn run(connector: Connector, db: Database, mailbox: Arc<Mailbox>, heartbeat: Duration) {
    let listener = Listener { connector, db, mailbox, heartbeat };
    let mut has_warned = false;
    loop {
        let mut has_heard = false;
        let Err(cause) = listener.listen(&mut has_heard).await;
        if has_heard || !has_warned {
            let cause = Failure::of(&*cause);
            tracing::warn!(%cause, "not hearing PostgreSQL's notifications; events from other replicas come late");
        }
        has_warned = true;
        sleep(RETRY).await;
        let _next_round_tries_again = listener.refresh_all().await;
    }
}

struct Listener {
    connector: Connector,
    db: Database,
    mailbox: Arc<Mailbox>,
    heartbeat: Duration,
}

impl Listener {
    async fn listen(&self, has_heard: &mut bool) -> Result<std::convert::Infallible, Cause> {
        let (client, mut connection) = timeout(ANSWER_TIMEOUT, self.connector.connect()).await??;
        let (sender, mut heard) = mpsc::unbounded_channel();
        let receiving = async {
            while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message? {
                    sender.send(notification)?;
                }
            }
            Err("the connection closed".into())
        };
        let handling = async {
            timeout(ANSWER_TIMEOUT, client.batch_execute(&self.db.qualify("LISTEN $schema"))).await??;
            self.mailbox.work_may_be_due.notify_one();
            self.refresh_all().await?;
            loop {
                let mut notifications = Vec::new();
                tokio::select! {
                    biased;
                    () = self.mailbox.missed_append.notified() => self.refresh_all().await?,
                    _ = heard.recv_many(&mut notifications, MOST_TASKS) => *has_heard = true,
                    () = sleep(3 * self.heartbeat) => return Err("none came; behind a pooler, the URL needs `listen=`".into()),
                }
                self.refresh(self.changed(&notifications)).await?;
            }
        };
        tokio::select! {
            biased;
            ended = receiving => ended,
            ended = handling => ended,
        }
    }

    /// The watched tasks that others have changed, each with its position before that.
    fn changed<'a>(&self, notifications: &'a [Notification]) -> Vec<(&'a str, i64)> {
        let mut changed = HashMap::new();
        for notification in notifications {
            let mut lines = notification.payload().lines();
            match lines.next() {
                Some("work") => self.mailbox.work_may_be_due.notify_one(),
                Some(sender) if sender.parse() != Ok(self.mailbox.replica()) => {
                    let watched = lines.filter_map(|line| line.split_once(' '));
                    for (position, id) in watched.filter(|(_, id)| self.mailbox.watchers.is_watched(id)) {
                        changed.entry(id).or_insert(position.parse().map_or(HEAD_ONLY, |at: u32| at.into()));
                    }
                }
                _ => {}
            }
        }
        changed.into_iter().collect()
    }

    async fn refresh_all(&self) -> StoreResult<()> {
        self.refresh(self.mailbox.watchers.watched().iter().map(|id| (&**id, HEAD_ONLY)).collect()).await
    }

    async fn refresh(&self, tasks: Vec<(&str, i64)>) -> StoreResult<()> {
        for some in tasks.chunks(MOST_TASKS) {
            let (ids, positions): (Vec<&[u8]>, Vec<i64>) = some.iter().map(|(id, at)| (id.as_bytes(), at)).unzip();
            let sql = "SELECT * FROM $schema.news($1, $2, $3)";
            for news in self.db.rows(sql, &[&ids, &positions, &row::bigint(READ_BYTES)]).await? {
                let id = row::text(&news, 1)?;
                let watchers = &self.mailbox.watchers;
                match row::head(&news)? {
                    // A watcher that gets no entries reads them itself, and so learns of any damage.
                    Some(head) => watchers.publish(
                        id,
                        head,
                        rows::entries(row::jsons(&news, 2)?, &self.db.keys).unwrap_or_default().into(),
                    ),
                    None => watchers.publish_deletion(id),
                }
            }
        }
        Ok(())
    }
}
