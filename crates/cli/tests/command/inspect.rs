//! `triwire inspect`, and which servers have an inspector. The page itself is tested in `browser.rs`.

use triwire::Binding;
use triwire_tests::{Raw, steady_port};

use crate::demo;
use crate::support::{Process, run, triwire};

async fn status_of_page(url: &str) -> u16 {
    Raw::new(url, Binding::Rest).get("/inspector").await.status
}

#[tokio::test]
async fn it_prints_an_address_on_loopback_with_a_key() {
    let (agent, port) = (demo().await, steady_port());
    let mut inspector = Process::spawn(&mut triwire(&["inspect", &agent.url(), &format!("--port={port}")]));
    let address = inspector.stdout_until("http").await;
    let (url, key) = address.trim().split_once("/inspector#").unwrap();
    assert_eq!((url, key.len()), (&*format!("http://127.0.0.1:{port}"), 32));
    assert_eq!(status_of_page(url).await, 200);
}

#[tokio::test]
async fn it_opens_where_there_is_no_card() {
    let agent = demo().await;
    let mut inspector = Process::spawn(&mut triwire(&["inspect", &format!("{}/nobody", agent.url())]));
    let address = inspector.stdout_until("http").await;
    assert_eq!(status_of_page(address.split_once("/inspector#").unwrap().0).await, 200);
}

#[tokio::test]
async fn it_fails_at_once_for_what_is_neither_an_address_nor_a_file() {
    for (reference, reason) in [("./nobody.json", "A2ACLI_ERR_CARD_NOT_FOUND"), ("ftp://127.0.0.1", "not an http")] {
        let ran = run(&["inspect", reference]).await;
        assert!(ran.stdout.is_empty() && ran.stderr.contains(reason), "{ran:?}");
    }
}

#[tokio::test]
async fn the_demo_server_has_an_inspector_and_serve_only_when_asked() {
    let serve = ["serve", "--exec=cat", "--store=memory"];
    let cases: [(&[&str], &[&str], u16); 4] = [
        (&["demo-server"], &[], 200),
        (&["demo-server"], &["--inspector=false"], 404),
        (&serve, &[], 404),
        (&serve, &["--inspector"], 200),
    ];
    for (command, flags, status) in cases {
        let (mut server, url) = Process::server(triwire(command).args(flags).arg("--port=0")).await;
        assert_eq!(status_of_page(&url).await, status, "{command:?} {flags:?}");
        assert_eq!(server.stderr_until("Try: ").await.contains(&format!("{url}/inspector")), status == 200);
    }
}
