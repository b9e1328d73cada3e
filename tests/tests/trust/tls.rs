//! TLS and mutual TLS on the one port.

use triwire::ErrorKind::{self, TaskNotFound, Unauthenticated, Unreachable};
use triwire::{Auth, ClientFactory, Credential, Server, Tls};
use triwire_agents::Demo;
use triwire_tests::{Authority, Certified, Setup, behaviours};

use crate::support::{ann_and_bob, assert_refused, factory, whoami};

fn tls(authority: &Authority) -> Tls {
    let Certified { certificate, key } = authority.issue("server", None);
    Tls::from_pem(certificate, key).unwrap()
}

fn holding(setup: Setup, authority: &Authority, own: Option<Certified>) -> ClientFactory {
    let factory = factory(setup).trust_ca(authority.pem()).unwrap();
    own.into_iter().fold(factory, |factory, own| factory.client_certificate(own.certificate, own.key).unwrap())
}

behaviours!(
    async fn every_binding_is_served_over_tls_to_a_client_that_trusts_the_ca(setup: Setup) {
        let authority = Authority::new("CA");
        let agent = setup.demo_with(|server| server.tls(tls(&authority))).await;
        let client = holding(setup, &authority, None).connect(&agent.url()).await.unwrap();
        assert!(client.interface().unwrap().url.starts_with("https://"));
        assert_eq!(client.stream("stream 3").await.unwrap().finish().await.unwrap().text().len(), 48);
        assert_refused(
            holding(setup, &Authority::new("Other"), None).connect(&agent.url()).await,
            Unreachable,
            "certificate",
        );
        assert_refused(factory(setup).connect(&agent.url().replace("https", "http")).await, Unreachable, "");
    }

    async fn a_client_certificate_names_the_caller(setup: Setup) {
        let (authority, partner, stranger) = (Authority::new("CA"), Authority::new("Partner"), Authority::new("CA"));
        let mutual = tls(&authority).client_ca(authority.pem() + &partner.pem()).unwrap();
        let agent = setup.demo_with(|server| server.tls(mutual)).await;
        let with = async |own| holding(setup, &authority, own).client(agent.running.card()).unwrap();
        let ann = with(Some(authority.issue("ann", None))).await.send("whoami").await.unwrap().into_task().unwrap();
        assert_eq!(ann.text(), "ann");
        assert_refused(with(Some(partner.issue("ann", None))).await.get_task(&ann.id).await, TaskNotFound, "");
        let workload = with(Some(authority.issue("pod", Some("spiffe://example.com/billing")))).await;
        assert_eq!(whoami(&workload).await, Ok("spiffe://example.com/billing".into()));
        assert_eq!(whoami(&with(None).await).await, Err(Unauthenticated));
        assert_eq!(whoami(&with(Some(stranger.issue("ann", None))).await).await, Err(Unreachable));
    }

    async fn a_client_ca_is_required_beside_other_checks_unless_it_is_named_as_an_alternative(setup: Setup) {
        let authority = Authority::new("CA");
        let mutual =
            |server: Server| server.tls(tls(&authority).client_ca(authority.pem()).unwrap()).accept(ann_and_bob());
        let both = setup.demo_with(mutual).await;
        let either = setup.demo_with(|server| mutual(server).accept(Auth::client_certificate())).await;
        let call = async |url: String, own: Option<Certified>| {
            let factory = holding(setup, &authority, own).credential(Credential::bearer("ann's token"));
            whoami(&factory.connect(&url).await.unwrap()).await
        };
        assert_eq!(call(both.url(), Some(authority.issue("host", None))).await, Ok("ann".into()));
        assert_eq!(call(both.url(), None).await, Err(Unauthenticated));
        assert_eq!(call(either.url(), None).await, Ok("ann".into()));
    }
);

#[tokio::test]
async fn pem_files_are_read_as_people_save_them() {
    let (authority, home) = (Authority::new("CA"), tempfile::tempdir().unwrap());
    let save = |name: &str, text: &str| {
        std::fs::write(home.path().join(name), format!("\u{feff}{text}").replace('\n', "\r\n")).unwrap();
        home.path().join(name).to_str().unwrap().to_owned()
    };
    let Certified { certificate, key } = authority.issue("server", None);
    let (certificate, key) = (save("cert.pem", &certificate), save("key.pem", &key));
    let agent = Setup::default().demo_with_flags(&["--tls-cert", &certificate, "--tls-key", &key]).await;
    let client = holding(Setup::default(), &authority, None).connect(&agent.url()).await.unwrap();
    assert_eq!(client.send("hi").await.unwrap().text(), "hi");

    assert_refused(Tls::from_files(&key, &certificate), ErrorKind::Setup, "private key");
    let mismatched = Tls::from_files(&certificate, save("other.pem", &authority.issue("other", None).key)).unwrap();
    assert_refused(
        Server::new(Demo::card(), Demo).tls(mismatched).bind("127.0.0.1:0").await,
        ErrorKind::Setup,
        "Mismatch",
    );
}

/// Stores keep this id, so a library that came to print names differently would part callers from their tasks.
#[tokio::test]
async fn the_id_of_a_certificates_caller_keeps_its_form() {
    let authority = Authority::new("Zürich, Ltd");
    let mutual = tls(&authority).client_ca(authority.pem()).unwrap();
    let tell = |turn: triwire::Turn| async move { Ok(turn.caller().unwrap().id()) };
    let agent = Setup::default().serve_with(tell, |server| server.tls(mutual)).await;
    let ann = holding(Setup::default(), &authority, Some(authority.issue("ann", None)));
    let id = ann.client(agent.running.card()).unwrap().send("").await.unwrap().text();
    assert_eq!(id, "mtls:CN=Zürich,%20Ltd ann");
}
