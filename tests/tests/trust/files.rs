//! Whose a file is, and where a link may lead. The network of the guard's tests is a fake, which dials only loopback.

use std::sync::Arc;

use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use http::Method;
use tempfile::TempDir;
use triwire::prelude::*;
use triwire::{FileStore, FilesExtension};
use triwire_tests::files::{downloaded, files_in, first_result, held_at, objects_in, pattern};
use triwire_tests::{FakeNetwork, Gate, RawReply, Served, Setup, Site, eventually};

use crate::support::{ann_and_bob, as_caller, assert_refused, showing};

const BYTES: &str = "application/octet-stream";

struct Shared {
    agent: Served,
    ann: Client,
    bob: Client,
    folder: TempDir,
}

impl Shared {
    async fn start(flags: &[&str]) -> Self {
        let setup = Setup::default();
        let folder = tempfile::tempdir().unwrap();
        let options = ServerOptions::parse(flags.iter().copied()).unwrap();
        let store = FileStore::folder(folder.path());
        let agent = setup.demo_with(|server| server.accept(ann_and_bob()).files(store).options(options)).await;
        Self { ann: as_caller(setup, &agent, "ann").await, bob: as_caller(setup, &agent, "bob").await, agent, folder }
    }

    /// A GET with no credentials.
    async fn get(&self, link: &str) -> RawReply {
        self.agent.raw.get(link.strip_prefix(&self.agent.url()).unwrap()).await
    }
}

#[tokio::test]
async fn a_link_needs_its_owners_credentials() {
    let shared = Shared::start(&[]).await;
    let Shared { ann, bob, agent, folder } = &shared;
    let made = first_result(ann.send("file 100").await.unwrap().task().unwrap()).clone();
    for part in [made, ann.upload("a", BYTES, pattern(100)).await.unwrap()] {
        assert_eq!(downloaded(ann, &part).await.unwrap(), pattern(100));
        assert_refused(downloaded(bob, &part).await, ErrorKind::TaskNotFound, "no such file");
        let anonymous = shared.get(part.as_url().unwrap()).await;
        assert!(anonymous.status == 401 && anonymous.header("www-authenticate").starts_with("Bearer"));

        let reference = format!("triwire-file:{}", part.as_url().unwrap().rsplit('/').next().unwrap());
        for stolen in [part, Part::url(reference)] {
            assert_refused(bob.send(stolen).await, ErrorKind::InvalidParams, "message.parts[0]: no such file");
        }
    }
    assert_refused(agent.upload("a", BYTES, "a").await, ErrorKind::Unauthenticated, "");
    assert_eq!(files_in(folder.path()), 2);
}

#[tokio::test]
async fn a_file_stays_in_its_tenant() {
    let Shared { ann, agent: _agent, folder: _folder, .. } = Shared::start(&["--tenant=acme"]).await;
    let at_acme = ann.with_tenant("acme");
    let upload = at_acme.upload("a", BYTES, "content").await.unwrap();
    let echoed = at_acme.send(upload.clone()).await.unwrap();
    assert_eq!(downloaded(&ann, first_result(echoed.task().unwrap())).await.unwrap(), b"content");
    assert_refused(ann.send(upload).await, ErrorKind::InvalidParams, "no such file");
}

#[tokio::test]
async fn a_transfer_has_the_credentials_that_the_card_asks_for() {
    let folder = tempfile::tempdir().unwrap();
    let key = Auth::api_key_in_query("key", [("ann", "ann's key")]);
    let agent = Setup::default().demo_with(|server| server.accept(key).files(FileStore::folder(folder.path()))).await;
    let ann = showing(Setup::default(), &agent, [Credential::api_key("ann's key")]).await;
    let upload = ann.upload("a", BYTES, "content").await.unwrap();
    assert!(!upload.as_url().unwrap().contains("key"));
    assert_eq!(downloaded(&ann, &upload).await.unwrap(), b"content");
}

#[tokio::test]
async fn a_signed_link_needs_no_credentials_and_gives_only_its_own_file() {
    let shared = Shared::start(&["--sign-links=1h"]).await;
    let first = shared.ann.upload("a", BYTES, "first").await.unwrap();
    let second = shared.ann.upload("a", BYTES, "second").await.unwrap();
    let link = first.as_url().unwrap();
    assert_eq!(shared.get(link).await.text, "first");

    let (_, query) = link.split_once('?').unwrap();
    let (other_file, _) = second.as_url().unwrap().split_once('?').unwrap();
    let changed = ["owner=", "expires=", "signature="].map(|name| link.replace(name, &format!("{name}9")));
    for tampered in changed.into_iter().chain([format!("{other_file}?{query}")]) {
        let reply = shared.get(&tampered).await;
        assert!(reply.status == 403 && reply.text.contains("does not match"), "{reply:?}");
    }
    let path = link.strip_prefix(&shared.agent.url()).unwrap();
    assert_eq!(RawReply::to(shared.agent.raw.request(Method::PUT, path).body("other")).await.status, 401);

    // Whoever is given the link can pass it on, but does not come to own the file.
    assert_eq!(*first_result(shared.bob.send(first.clone()).await.unwrap().task().unwrap()), first);
}

#[tokio::test]
async fn an_expired_link_works_only_for_its_owner_whose_task_has_a_new_one() {
    let shared = Shared::start(&["--sign-links=1s"]).await;
    let task = shared.ann.send("file 10").await.unwrap().into_task().unwrap();
    let old = first_result(&task);
    let refused = async || Some(shared.get(old.as_url().unwrap()).await).filter(|reply| reply.status != 200);
    let reply = eventually("the link expires", refused).await;
    assert!(reply.status == 403 && reply.text.contains("expired"), "{reply:?}");
    assert_eq!(downloaded(&shared.ann, old).await.unwrap(), pattern(10));
    assert_refused(downloaded(&shared.bob, old).await, ErrorKind::TaskNotFound, "no such file");
    assert_ne!(first_result(&shared.ann.get_task(&task.id).await.unwrap()), old);
}

#[tokio::test]
async fn a_file_is_never_a_page_and_its_labels_stay_text() {
    let shared = Shared::start(&["--sign-links=1h", "--max-inline-size=0"]).await;
    let hostile = "../..\\a\"; x=\r\nSet-Cookie: é.html";
    for (declared, served) in [
        ("text/html", BYTES),
        ("image/svg+xml", BYTES),
        ("text/javascript", BYTES),
        ("image/png,text/html", BYTES),
        ("image/png\r\nSet-Cookie: a", BYTES),
        ("Image/PNG; x=1", "image/png"),
    ] {
        let sent = shared.ann.send(Part::file(hostile, declared, "<script>")).await.unwrap();
        let part = first_result(sent.task().unwrap());
        assert_eq!((&*part.filename, &*part.media_type), (hostile, declared));
        let reply = shared.get(part.as_url().unwrap()).await;
        assert_eq!((reply.header("content-type"), reply.header("x-content-type-options")), (served, "nosniff"));
        assert!(
            reply.header("content-security-policy").starts_with("sandbox") && reply.header("set-cookie").is_empty()
        );
        assert_eq!(
            reply.header("content-disposition"),
            "attachment; filename=\"a__ x___Set-Cookie_ _.html\"; filename*=UTF-8''a%22%3B%20x%3D__Set-Cookie%3A%20%C3%A9.html"
        );
    }
    assert_eq!(shared.ann.upload("../../é ?#%", BYTES, "a").await.unwrap().filename, "../../é ?#%");
    assert!(objects_in(shared.folder.path()).iter().all(|path| path.to_str().unwrap().is_ascii()));
    assert_eq!(files_in(shared.folder.path()), 7);
}

#[tokio::test]
async fn a_caller_at_its_quota_is_refused_until_a_task_goes_and_others_are_not() {
    let Shared { ann, bob, agent, folder: _folder } = Shared::start(&["--max-caller-file-bytes=100kB"]).await;
    let task = ann.send("file 60000").await.unwrap().into_task().unwrap();
    for content in [pattern(60_000).into(), held_at(60_000, &Gate::new())] {
        assert_refused(ann.upload("a", BYTES, content).await, ErrorKind::TooLarge, "100000 bytes");
    }
    assert_eq!(ann.send("file 60000").await.unwrap().task().unwrap().state(), TaskState::Failed);
    bob.upload("a", BYTES, pattern(60_000)).await.unwrap();

    let caller = Caller::new("ann").with_realm("bearer");
    agent.running.handler().delete_task("", Some(&caller), &task.id).await.unwrap();
    eventually("there is room again", async || ann.upload("a", BYTES, pattern(60_000)).await.ok()).await;
}

#[tokio::test]
async fn unfinished_uploads_count_and_one_caller_gets_only_half_of_the_places() {
    let Shared { ann, bob, agent: _agent, folder } = Shared::start(&["--max-uploads=2"]).await;
    let gate = Gate::new();
    let meanwhile = async {
        eventually("the upload has begun", async || objects_in(folder.path()).pop()).await;
        assert_refused(ann.upload("b", BYTES, "b").await, ErrorKind::RateLimited, "1 uploads");
        bob.upload("b", BYTES, "b").await.unwrap();
        gate.cancel();
    };
    tokio::join!(ann.upload("a", BYTES, held_at(10, &gate)), meanwhile).0.unwrap();
    ann.upload("b", BYTES, "b").await.unwrap();
}

#[tokio::test]
async fn a_foreign_link_is_fetched_only_on_request_and_never_from_a_private_address() {
    let site = Site::start(|_| {
        Router::new()
            .route("/file", get(async || "theirs"))
            .route("/moved", get(async || Redirect::to("/file")))
            .route("/inward", get(async || Redirect::to("http://10.0.0.1/file")))
            .route("/loop", get(async || Redirect::to("/loop")))
    })
    .await;
    let network = Arc::new(FakeNetwork::leading_to(site.url.strip_prefix("http://").unwrap().parse().unwrap()));
    network.name("public.test", &["11.0.0.1"]);
    network.name("private.test", &["10.0.0.1"]);
    let read = |turn: Turn| async move {
        let link = &turn.message().parts[1];
        let content = if turn.text() == "fetch" { turn.fetch_file(link).await? } else { turn.open_file(link).await? };
        Ok(String::from_utf8(content.bytes(100).await?.into())?)
    };
    let agent = Setup::default().serve_with(read, |server| server.push(|push| push.network = network.clone())).await;
    let said = async |verb: &str, link: &str| agent.send([Part::text(verb), Part::url(link)]).await.unwrap().text();

    assert!(said("open", "http://public.test/file").await.contains("does not fetch links"));
    assert!(said("fetch", "http://10.0.0.1/file").await.contains("private address"));
    assert!(said("fetch", "file:///etc/hostname").await.contains("http or https"));
    assert_eq!(said("fetch", "http://private.test/file").await, "The agent failed.");
    assert_eq!(network.dialled(), []);

    assert_eq!(said("fetch", "http://public.test/moved").await, "theirs");
    assert!(said("fetch", "http://public.test/inward").await.contains("private address"));
    assert!(said("fetch", "http://public.test/loop").await.contains("redirects more than"));
    assert!(said("fetch", "http://public.test/missing").await.contains("404"));
    assert!(network.dialled().iter().all(|address| address.to_string() == "11.0.0.1:80"));
}

#[tokio::test]
async fn a_client_takes_no_other_servers_address_for_its_agents_files() {
    let Shared { ann, agent, folder: _folder, .. } = Shared::start(&[]).await;
    let other = Shared::start(&[]).await;
    let theirs = other.ann.upload("a", BYTES, "theirs").await.unwrap();
    assert_refused(downloaded(&ann, &theirs).await, ErrorKind::InvalidParams, "not one of this agent's own");
    assert_eq!(*first_result(ann.send(theirs.clone()).await.unwrap().task().unwrap()), theirs);

    let mut card = agent.running.card();
    let elsewhere = FilesExtension::of(&other.agent.running.card()).unwrap();
    card.capabilities.as_mut().unwrap().extensions = vec![elsewhere.declaration()];
    let misled = ClientFactory::new().credential(Credential::bearer("ann's token")).client(card).unwrap();
    assert!(misled.uploads().is_none() && !misled.is_own_link(&theirs));
}
