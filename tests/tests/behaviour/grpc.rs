//! gRPC as a tool sees it that has no code of ours.

use http::HeaderMap;
use prost::Message;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;
use tonic_reflection::pb::v1::{ServerReflectionRequest, ServerReflectionResponse};
use triwire::{GetTaskRequest, SendMessageRequest};
use triwire_tests::{Served, Setup};

fn framed(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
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
