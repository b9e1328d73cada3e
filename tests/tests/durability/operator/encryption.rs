//! What is stored is unreadable without its key, and keys change.

use std::path::Path;

use triwire::admin::Rekeyed;
use triwire::prelude::*;
use triwire::{Running, SendMessageConfiguration};
use triwire_tests::files::{downloaded, pattern};
use triwire_tests::{Desk, Operated, Webhook, client_of};

use super::{assert_says, holds};
use crate::database::{Database, on_databases};

const SECRETS: [&str; 5] = ["said-in-secret", Desk::PRIVATE, "webhook-token", "early-signal", "file-name"];

struct Site<'a> {
    database: &'a Database,
    home: tempfile::TempDir,
}

impl<'a> Site<'a> {
    fn new(database: &'a Database) -> Self {
        let home = tempfile::tempdir().unwrap();
        for name in ["old", "new", "wrong"] {
            std::fs::write(home.path().join(name), format!("{name:-<40}\n")).unwrap();
        }
        Self { database, home }
    }

    async fn start(&self, keys: &[&str], more: &[&str]) -> triwire::Result<(Running, Client)> {
        let home = self.home.path().display();
        let mut flags = vec![format!("--store={}", self.database.option()), format!("--files={home}/files")];
        flags.extend(keys.iter().map(|key| format!("--encryption-key={home}/{key}")));
        flags.extend(more.iter().chain(&["--push-allow=127.0.0.1"]).map(|flag| flag.to_string()));
        let server = Operated::server(&Desk::default()).options(ServerOptions::parse(flags).unwrap());
        let running = server.bind("127.0.0.1:0").await?;
        let ann = client_of(&running, Binding::Rest).with_parameter("authorization", "Bearer ann-key").unwrap();
        Ok((running, ann))
    }

    /// Which of the secrets can be read in the store or the files.
    async fn readable(&self) -> Vec<&'static str> {
        let mut found = Vec::new();
        for secret in SECRETS {
            let is_in_store = match self.database {
                Database::Sqlite(folder) => holds(folder.path(), secret),
                Database::Postgres(_) => {
                    let rows =
                        ["entries", "snapshots", "webhooks", "signals"].map(|it| format!("SELECT t::text FROM {it} t"));
                    let hex = String::from_iter(secret.bytes().map(|byte| format!("{byte:02x}")));
                    let sql = format!(
                        "SELECT count(*) FROM ({}) rows(row) WHERE row LIKE '%{hex}%'",
                        rows.join(" UNION ALL ")
                    );
                    self.database.number(&sql).await > 0
                }
            };
            found.extend((is_in_store || holds(&self.home.path().join("files"), secret)).then_some(secret));
        }
        found
    }
}

fn file_content() -> Vec<u8> {
    [pattern(300_000), SECRETS[0].into()].concat()
}

/// Stores each secret, and gives the id of a task that has the text and the file.
async fn fill(running: &Running, ann: &Client) -> String {
    let webhook = Webhook::start().await;
    let file = ann.upload(SECRETS[4], "application/octet-stream", file_content()).await.unwrap();
    let configuration =
        SendMessageConfiguration::new().with_task_push_notification_config(webhook.config().with_token(SECRETS[2]));
    let request =
        SendMessageRequest::new(Message::user(vec![Part::text(SECRETS[0]), file])).with_configuration(configuration);
    let id = ann.send(request).await.unwrap().into_task().unwrap().id;
    webhook.events_until(TaskState::Completed).await;
    ann.send("pay").await.unwrap();
    running.handler().signal("later", SECRETS[3]).await.unwrap();
    id
}

async fn assert_whole(ann: &Client, id: &str) {
    let task = ann.get_task(id).await.unwrap();
    assert_eq!(task.text(), SECRETS[0]);
    assert!(downloaded(ann, &task.history[0].parts[1]).await.unwrap() == file_content());
    assert_eq!(
        ann.list_push_configs(triwire::ListTaskPushNotificationConfigsRequest::new(id)).await.unwrap().configs.len(),
        1
    );
    assert_eq!(ann.send("wait later").await.unwrap().task().unwrap().state(), TaskState::Completed);
}

async fn rekey(running: &Running) -> Rekeyed {
    let mut done = Operated::admin_of(running).rekey(None).await.unwrap();
    while done.next.is_some() {
        done = Operated::admin_of(running).rekey(done.next.as_deref()).await.unwrap();
    }
    done
}

on_databases!(
    async fn nothing_is_readable_and_a_missing_or_wrong_key_is_refused_and_harms_nothing(database: Database) {
        let site = Site::new(&database);
        let (running, ann) = site.start(&["old"], &[]).await.unwrap();
        let id = fill(&running, &ann).await;
        assert_eq!(site.readable().await, [""; 0]);
        running.shutdown().await;

        assert_says(site.start(&[], &[]).await, "no key was given");
        assert_says(site.start(&["wrong"], &[]).await, "not among the keys");
        assert_says(site.start(&["absent"], &[]).await, "absent");
        let (_running, ann) = site.start(&["old"], &[]).await.unwrap();
        assert_whole(&ann, &id).await;
    }

    async fn a_plain_store_is_encrypted_and_then_its_key_is_replaced(database: Database) {
        let site = Site::new(&database);
        let (running, ann) = site.start(&[], &[]).await.unwrap();
        let id = fill(&running, &ann).await;
        assert_eq!(site.readable().await, SECRETS);
        running.shutdown().await;

        let (running, _) = site.start(&["old"], &[]).await.unwrap();
        assert_eq!(rekey(&running).await.files, 1);
        assert_eq!(site.readable().await, [""; 0]);
        running.shutdown().await;

        site.start(&["new", "old"], &[]).await.unwrap().0.shutdown().await;
        assert_says(site.start(&["new"], &[]).await, "not among the keys");
        let (running, _) = site.start(&["new", "old"], &[]).await.unwrap();
        assert_eq!((rekey(&running).await.files, rekey(&running).await.values), (1, 0));
        running.shutdown().await;
        let (_running, ann) = site.start(&["new"], &[]).await.unwrap();
        assert_whole(&ann, &id).await;
    }

    async fn a_store_that_is_opened_as_it_is_takes_on_no_key(database: Database) {
        let site = Site::new(&database);
        let option: triwire::StoreOption = database.option().parse().unwrap();
        for needed in [&[][..], &["old"]] {
            site.start(needed, &[]).await.unwrap().0.shutdown().await;
            option.open_as_it_is(&["new", "old"].map(|key| site.home.path().join(key))).await.unwrap().end().await;
            site.start(needed, &[]).await.unwrap().0.shutdown().await;
        }
    }

    async fn a_file_that_cannot_be_encrypted_anew_keeps_the_old_key_needed(database: Database) {
        let site = Site::new(&database);
        let (running, ann) = site.start(&["old"], &[]).await.unwrap();
        fill(&running, &ann).await;
        running.shutdown().await;
        let objects = triwire_tests::files::objects_in(&site.home.path().join("files"));
        let largest = objects.into_iter().max_by_key(|path| path.metadata().unwrap().len()).unwrap();
        let mut bytes = std::fs::read(&largest).unwrap();
        bytes[1000] ^= 1;
        std::fs::write(largest, bytes).unwrap();
        let (running, _) = site.start(&["new", "old"], &[]).await.unwrap();
        assert_says(Operated::admin_of(&running).rekey(Some("[5,0,0]")).await, "old keys are still needed");
        assert_says(Operated::admin_of(&running).rekey(Some("soon")).await, "is not the `next`");
        running.shutdown().await;
        assert_says(site.start(&["new"], &[]).await, "not among the keys");
    }

    async fn a_store_that_an_older_release_can_open_takes_a_key_only_with_its_upgrade(database: Database) {
        crate::formats::restore_format_1(&database).await;
        let site = Site::new(&database);
        assert_says(site.start(&["old"], &[]).await, "--upgrade-store");
        assert_eq!(database.oldest_format().await, 1);
        database.execute("DELETE FROM webhooks").await;
        site.start(&["old"], &["--upgrade-store"]).await.unwrap().0.shutdown().await;
        assert_says(site.start(&[], &[]).await, "no key was given");
    }
);

#[tokio::test]
async fn replicas_on_postgres_take_a_first_key_together_and_give_up_an_old_one_together() {
    let database = Database::Postgres(triwire_tests::Schema::new());
    let site = Site::new(&database);
    let (plain, ann) = site.start(&[], &[]).await.unwrap();
    ann.send("hello").await.unwrap();
    assert_says(site.start(&["old"], &[]).await, "stop all of them first");
    plain.shutdown().await;

    let (behind, ann) = site.start(&["old", "new"], &[]).await.unwrap();
    ann.send("hello").await.unwrap();
    let (ahead, _) = site.start(&["new", "old"], &[]).await.unwrap();
    assert_says(Operated::admin_of(&ahead).rekey(None).await, "write with another key");
    behind.shutdown().await;
    rekey(&ahead).await;
    assert_eq!(database.rows("encryption_keys").await, 1);
}

#[tokio::test]
async fn a_key_is_not_ignored_for_a_store_that_the_program_opened() {
    let home = tempfile::tempdir().unwrap();
    let store = triwire::SqliteStore::open(home.path().join("tasks.db")).await.unwrap();
    let key: &Path = &home.path().join("key");
    std::fs::write(key, [7; 32]).unwrap();
    let options = ServerOptions::parse([format!("--encryption-key={}", key.display())]).unwrap();
    assert_says(
        Operated::server(&Desk::default()).store(store).options(options).bind("127.0.0.1:0").await,
        "needs --store",
    );
}
