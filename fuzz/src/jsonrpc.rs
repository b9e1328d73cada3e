//! The JSON-RPC envelope.

use std::collections::HashMap;

use bytes::Bytes;
use serde_json::value::RawValue;
use triwire_core::ServiceExt;
use triwire_http::server::Body;
use triwire_jsonrpc::{HttpClient, JsonRpcClient, JsonRpcServer};

use crate::block_on;
use crate::recorder::{Recorder, request, text};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Any body gets a JSON-RPC response, and the quick reader agrees with the thorough one, which a byte-order mark calls
/// for. A client survives the same bytes as a reply.
pub fn check(input: &[u8]) {
    let recorder = Recorder::default();
    let server = JsonRpcServer::new(recorder.clone()).also(&triwire_v03::JSONRPC, recorder.clone());
    let answer = |body: &[u8]| {
        let response = block_on(async { text(server.handle(request("POST", b"/", body).unwrap()).await).await });
        (response, recorder.take())
    };
    let (response, read) = answer(input);
    // A streaming method of 0.3 reports its error as an event.
    let members: HashMap<&str, &RawValue> = serde_json::from_str(response.trim_start_matches("data: ")).unwrap();
    assert!(["jsonrpc", "id", "error"].iter().all(|name| members.contains_key(name)), "{response}");
    if read.is_some() {
        let marked = [BYTE_ORDER_MARK, input.strip_prefix(BYTE_ORDER_MARK).unwrap_or(input)].concat();
        assert_eq!((response, read), answer(&marked));
    }

    let reply = Bytes::copy_from_slice(input);
    let http = HttpClient::in_process(move |_| std::future::ready(Ok(http::Response::new(Body::whole(reply.clone())))));
    let _either_will_do = block_on(JsonRpcClient::new("http://agent.test").unwrap().with_http(http).get_task("t"));
}
