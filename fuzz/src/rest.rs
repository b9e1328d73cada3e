//! The paths and queries of REST.

use triwire_core::{CallContext, Service};
use triwire_http::server::Body;
use triwire_rest::{HttpClient, RestClient, RestServer};

use crate::block_on;
use crate::recorder::{Recorder, json, request, text};

/// The input is a method, a space, a target, a line break and a body. It gets an error in JSON that blames the caller,
/// and the request that it stands for arrives unchanged when our client sends it.
pub fn check(input: &[u8]) {
    let mut pieces = input.splitn(3, |byte| b" \n".contains(byte));
    let [method, target, body] = [(); 3].map(|()| pieces.next().unwrap_or_default());
    let Ok(request) = request(&String::from_utf8_lossy(method), target, body) else { return };
    let (current, old) = (Recorder::default(), Recorder::default());
    let server = RestServer::new(current.clone());
    let response = block_on(server.clone().also(&triwire_v03::REST, old).handle(request));
    assert!(response.status().is_client_error());
    assert!(json(&block_on(text(response))).is_object());

    let Some(read) = current.take() else { return };
    let http = HttpClient::in_process(move |request| {
        let server = server.clone();
        async move { Ok(server.handle(request.map(Body::whole)).await) }
    });
    let client = RestClient::new("http://agent.test").unwrap().with_http(http);
    let refusal = block_on(client.call(CallContext::default(), read.clone())).unwrap_err();
    match current.take() {
        Some(again) => assert_eq!(again, read),
        None => assert!(refusal.field().is_some() || refusal.kind() == triwire_core::ErrorKind::Setup, "{refusal:?}"),
    }
}
