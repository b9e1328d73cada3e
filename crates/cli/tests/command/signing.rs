//! `card keygen`, `card sign`, and what `card get` says about trust.

use std::os::unix::fs::PermissionsExt;

use triwire::{Server, Tls, json};
use triwire_agents::Demo;
use triwire_tests::Authority;

use crate::support::run;
use crate::{demo, field};

#[tokio::test]
async fn a_new_key_signs_a_card_that_its_public_half_verifies() {
    let (agent, home) = (demo().await, tempfile::tempdir().unwrap());
    let [key, keys, card] =
        ["key.pem", "keys.json", "card.json"].map(|name| home.path().join(name).display().to_string());
    std::fs::write(&keys, run(&["card", "keygen", &key]).await.text()).unwrap();
    assert_eq!(std::fs::metadata(&key).unwrap().permissions().mode() & 0o777, 0o600);
    run(&["card", "keygen", &key]).await.exited(2);

    std::fs::write(&card, json!(agent.running.card()).to_string()).unwrap();
    let get = ["card", "get", "-a", &card, "--verify", &keys];
    assert_eq!(field(&run(&get[..4]).await.text(), "Signature"), "absent");
    run(&get).await.exited(1);
    std::fs::write(&card, run(&["card", "sign", &card, "--key", &key]).await.text()).unwrap();
    assert!(field(&run(&get[..4]).await.text(), "Signature").starts_with("unverifiable"));
    assert_eq!(field(&run(&get).await.text(), "Signature"), "verified");
}

#[tokio::test]
async fn insecure_accepts_an_unknown_certificate_and_warns() {
    let own = Authority::new("CA").issue("server", None);
    let server = Server::new(Demo::card(), Demo).tls(Tls::from_pem(own.certificate, own.key).unwrap());
    let agent = server.bind("127.0.0.1:0").await.unwrap();
    run(&["send", "hi", "-a", &agent.url()]).await.exited(3);
    for transport in ["REST", "GRPC"] {
        let ran = run(&["send", "hi", "-a", &agent.url(), "--insecure", "--transport", transport]).await.exited(0);
        assert!(ran.stderr.starts_with("WARNING: --insecure"), "{ran:?}");
    }
}
