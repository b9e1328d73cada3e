//! gRPC as a tool sees it that has no code of ours.

use std::io::Read;

use flate2::read::{GzEncoder, ZlibEncoder};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, stream};
use http::HeaderMap;
use prost::Message;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;
use tonic_reflection::pb::v1::{ServerReflectionRequest, ServerReflectionResponse};
use triwire::{GetTaskRequest, SendMessageRequest, SendMessageResponse};
use triwire_tests::{Gate, Served, Setup, eventually};

fn framed(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
}

fn compressed(encoding: &str, message: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    match encoding {
        "deflate" => ZlibEncoder::new(message, Default::default()).read_to_end(&mut bytes).unwrap(),
        _ => GzEncoder::new(message, Default::default()).read_to_end(&mut bytes).unwrap(),
    };
    [&[1], &framed(&bytes)[1..]].concat()
}

async fn post(agent: &Served, path: &str, headers: &[(&str, &str)], body: Vec<u8>) -> (HeaderMap, bytes::Bytes) {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).http2_prior_knowledge().build().unwrap();
    let request = http.post(format!("{}/{path}", agent.url())).header("content-type", "application/grpc").body(body);
    let response =
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value)).send().await.unwrap();
    (response.headers().clone(), response.bytes().await.unwrap())
}

async fn status(agent: &Served, method: &str, headers: &[(&str, &str)], body: Vec<u8>) -> tonic::Code {
    let (headers, _) = post(agent, &format!("lf.a2a.v1.A2AService/{method}"), headers, body).await;
    tonic::Status::from_header_map(&headers).unwrap().code()
}

/// Whether reflection of this version has the file that defines a symbol.
async fn describes(agent: &Served, version: &str, symbol: &str) -> bool {
    let message_request = Some(MessageRequest::FileContainingSymbol(symbol.into()));
    let request = framed(&ServerReflectionRequest { host: String::new(), message_request }.encode_to_vec());
    let path = format!("grpc.reflection.{version}.ServerReflection/ServerReflectionInfo");
    let (_, body) = post(agent, &path, &[], request).await;
    let response = ServerReflectionResponse::decode(body.get(5..).unwrap_or_default()).unwrap();
    matches!(response.message_response, Some(MessageResponse::FileDescriptorResponse(_)))
}

#[tokio::test]
async fn both_versions_of_reflection_describe_the_protocol() {
    let agent = Setup::default().demo().await;
    for version in ["v1", "v1alpha"] {
        for (symbol, known) in [("lf.a2a.v1.A2AService", true), ("google.protobuf.Struct", true), ("lf.Nothing", false)]
        {
            assert_eq!(describes(&agent, version, symbol).await, known, "{version} {symbol}");
        }
    }
}

#[tokio::test]
async fn a_faulty_call_gets_a_status_and_the_server_goes_on() {
    use tonic::Code::*;
    let agent = Setup::default().demo().await;
    let get = framed(&GetTaskRequest::new("nowhere").encode_to_vec());
    for (method, body, code) in [
        ("GetTask", get.clone(), NotFound),
        ("Dance", get.clone(), Unimplemented),
        ("GetTask", Vec::new(), InvalidArgument),
        ("GetTask", get[..8].to_vec(), InvalidArgument),
        ("GetTask", framed(b"\xff\xff"), InvalidArgument),
        ("GetTask", framed(b"\x12\x01\xff"), InvalidArgument),
        ("GetTask", b"\x00\xff\xff\xff\xff".to_vec(), ResourceExhausted),
    ] {
        assert_eq!(status(&agent, method, &[], body.clone()).await, code, "{method} {body:?}");
    }
    let slow = framed(&SendMessageRequest::new("sleep 600000").encode_to_vec());
    assert_eq!(status(&agent, "SendMessage", &[("grpc-timeout", "50m")], slow).await, DeadlineExceeded);
    assert_eq!(agent.send("hi").await.unwrap().text(), "hi");
}

#[tokio::test]
async fn reflection_describes_the_details_of_an_error() {
    let agent = Setup::default().demo().await;
    for symbol in ["google.rpc.ErrorInfo", "google.rpc.BadRequest", "google.rpc.RetryInfo", "google.protobuf.Duration"]
    {
        assert!(describes(&agent, "v1", symbol).await, "{symbol}");
    }
}

#[tokio::test]
async fn a_compressed_call_is_served_within_the_limit_after_inflating() {
    let agent = Setup::default().demo_with(|server| server.limits(|limits| limits.request_bytes = 4000)).await;
    let send = |length| SendMessageRequest::new("x".repeat(length)).encode_to_vec();
    for encoding in ["gzip", "deflate"] {
        let headers = [("grpc-encoding", encoding)];
        let call = async |path, message: &[u8]| post(&agent, path, &headers, compressed(encoding, message)).await;
        let (_, reply) = call("lf.a2a.v1.A2AService/SendMessage", &send(3000)).await;
        assert_eq!(SendMessageResponse::decode(&reply[5..]).unwrap().text(), "x".repeat(3000));

        let (refusal, _) = call("lf.a2a.v1.A2AService/SendMessage", &send(1 << 20)).await;
        let refusal = tonic::Status::from_header_map(&refusal).unwrap();
        assert_eq!(refusal.code(), tonic::Code::ResourceExhausted);
        assert_eq!(refusal.message(), "the request, once inflated, is larger than the limit of 4000 bytes");

        let (unknown, _) = call("a2a.v1.A2AService/GetTask", b"\x0a\x07tasks/1").await;
        assert_eq!(tonic::Status::from_header_map(&unknown).unwrap().code(), tonic::Code::NotFound);
        assert_eq!(call("grpc.health.v1.Health/Check", b"").await.1, framed(b"\x08\x01"));
        let (_, services) = call("grpc.reflection.v1.ServerReflection/ServerReflectionInfo", b"\x3a\x00").await;
        assert!(String::from_utf8_lossy(&services).contains("A2AService"));
    }
}

#[tokio::test]
async fn a_call_that_cannot_be_inflated_is_told_why() {
    use tonic::Code::*;
    let agent = Setup::default().demo().await;
    let get = GetTaskRequest::new("nowhere").encode_to_vec();
    let snappy = [("grpc-encoding", "snappy")];
    let (headers, _) = post(&agent, "lf.a2a.v1.A2AService/GetTask", &snappy, compressed("gzip", &get)).await;
    let refusal = tonic::Status::from_header_map(&headers).unwrap();
    assert!(refusal.code() == Unimplemented && refusal.message().contains("snappy"), "{refusal:?}");
    assert_eq!(headers["grpc-accept-encoding"], "gzip,deflate,identity");

    assert_eq!(status(&agent, "GetTask", &snappy, framed(&get)).await, NotFound);
    assert_eq!(status(&agent, "GetTask", &[], compressed("gzip", &get)).await, InvalidArgument);
    assert_eq!(
        status(&agent, "GetTask", &[("grpc-encoding", "gzip")], compressed("deflate", &get)).await,
        InvalidArgument
    );
}

#[tokio::test]
async fn only_so_many_calls_of_reflection_are_open_at_once() {
    let agent = Setup::default().demo().await;
    let channel = tonic::transport::Endpoint::from_shared(agent.url()).unwrap().connect().await.unwrap();
    let call = async |end: &Gate| {
        let silence = stream::pending().take_until(end.clone().cancelled_owned());
        ServerReflectionClient::new(channel.clone()).server_reflection_info(silence).await
    };
    let (end, never) = (Gate::new(), Gate::new());
    let _open = try_join_all((0..1000).map(|index| call(if index == 0 { &end } else { &never }))).await.unwrap();
    assert_eq!(call(&never).await.unwrap_err().code(), tonic::Code::Unavailable);
    end.cancel();
    eventually("there is a place", async || call(&never).await.ok()).await;
}
