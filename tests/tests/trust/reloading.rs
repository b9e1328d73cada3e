//! Certificates and keys that change while the server runs.

use triwire::prelude::*;
use triwire_tests::{Authority, Setup, eventually};

use crate::support::{assert_refused, factory, whoami};

#[tokio::test]
async fn a_new_certificate_and_a_new_client_ca_hold_without_a_restart_and_half_a_change_harms_nothing() {
    let home = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(home.path().join(name), text).unwrap();
    let [old, new] = ["Old", "New"].map(Authority::new);
    let [first, second] = [&old, &new].map(|authority| authority.issue("server", None));
    write("tls-cert", &first.certificate);
    write("tls-key", &first.key);
    write("client-ca", &old.pem());
    let flags =
        ["tls-cert", "tls-key", "client-ca"].map(|name| format!("--{name}={}", home.path().join(name).display()));
    let agent = Setup::default().demo_with_flags(&flags.each_ref().map(String::as_str)).await;
    let call = async |trusted: &Authority, issuer: &Authority| {
        let own = issuer.issue("ann", None);
        let factory = factory(Setup::default()).trust_ca(trusted.pem()).unwrap();
        whoami(&factory.client_certificate(own.certificate, own.key).unwrap().client(agent.running.card()).unwrap())
            .await
            .ok()
    };

    write("tls-cert", &second.certificate);
    tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
    assert_eq!(call(&old, &old).await.as_deref(), Some("ann"));
    write("tls-key", &second.key);
    eventually("the new certificate is served", async || call(&new, &old).await).await;
    write("client-ca", &new.pem());
    eventually("the new CA counts", async || call(&new, &new).await).await;
    assert_eq!(call(&new, &old).await, None);
}

#[tokio::test]
async fn a_file_of_keys_is_read_again_however_it_was_saved() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("keys");
    let flag = format!("--accept-bearer=@{}", path.display());
    for line in ["a-secret", "bob=\"a-secret\"", "bob=a-secret # laptop", "export bob=a-secret"] {
        std::fs::write(&path, format!("ann=one\n{line}\n")).unwrap();
        let server = Server::new(triwire_agents::Demo::card(), triwire_agents::Demo);
        let refused = server.options(ServerOptions::parse([&flag]).unwrap()).bind("127.0.0.1:0").await;
        assert!(!format!("{refused:?}").contains("a-secret"));
        assert_refused(refused, ErrorKind::Setup, "line 2");
    }

    std::fs::write(&path, "\u{feff}# The team\r\n\r\nann = one \r\n").unwrap();
    let agent = Setup::default().demo_with_flags(&[&flag, "--failed-login-rate=0"]).await;
    let call =
        async |key: &str| whoami(&agent.with_parameter("authorization", &format!("Bearer {key}")).unwrap()).await;
    assert_eq!(call("one").await, Ok("ann".into()));
    std::fs::write(&path, "bob=two").unwrap();
    assert_eq!(eventually("the new key counts", async || call("two").await.ok()).await, "bob");
    assert_eq!(call("one").await, Err(ErrorKind::Unauthenticated));
    std::fs::write(&path, "").unwrap();
    eventually("an empty file lets nobody in", async || call("two").await.err()).await;
}
