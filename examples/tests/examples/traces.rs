//! What the examples export over OTLP.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::routing::post;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use tokio::process::Command;
use triwire_tests::{Site, soon};

use crate::program::Serving;

/// Keeps the spans that it is sent by the service `example`, over HTTP or gRPC.
#[derive(Clone, Default)]
pub(crate) struct Receiver(Arc<Mutex<Vec<Span>>>);

impl Receiver {
    async fn start() -> (Self, Site) {
        let receiver = Self::default();
        let site = Site::start(|_| receiver.routes()).await;
        (receiver, site)
    }

    pub(crate) fn routes(&self) -> axum::Router {
        let (http, grpc) = (self.clone(), TraceServiceServer::new(self.clone()));
        let http = async move |body: Bytes| http.keep(ExportTraceServiceRequest::decode(body).unwrap());
        axum::Router::new().route("/v1/traces", post(http)).fallback_service(grpc)
    }

    fn keep(&self, request: ExportTraceServiceRequest) {
        for sent in request.resource_spans {
            assert_eq!(text(&sent.resource.unwrap().attributes, "service.name"), Some("example"));
            self.0.lock().unwrap().extend(sent.scope_spans.into_iter().flat_map(|scope| scope.spans));
        }
    }

    pub(crate) fn spans(&self) -> Vec<Span> {
        self.0.lock().unwrap().clone()
    }
}

#[tonic::async_trait]
impl TraceService for Receiver {
    async fn export(
        &self,
        request: tonic::Request<ExportTraceServiceRequest>,
    ) -> Result<tonic::Response<ExportTraceServiceResponse>, tonic::Status> {
        self.keep(request.into_inner());
        Ok(tonic::Response::new(ExportTraceServiceResponse::default()))
    }
}

fn text<'a>(attributes: &'a [KeyValue], key: &str) -> Option<&'a str> {
    match attributes.iter().find(|each| each.key == key)?.value.as_ref()?.value.as_ref()? {
        Value::StringValue(text) => Some(text),
        _ => None,
    }
}

fn exporting(program: &str, site: &Site) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("OTEL_EXPORTER_OTLP_ENDPOINT", &site.url).env("OTEL_SERVICE_NAME", "example");
    command
}

async fn travel(settings: &[(&str, &str)]) -> Vec<Span> {
    let (receiver, site) = Receiver::start().await;
    let mut command = exporting(env!("CARGO_BIN_EXE_travel"), &site);
    let output = soon("it ends", command.envs(settings.iter().copied()).kill_on_drop(true).output()).await.unwrap();
    assert!(output.status.success(), "{output:?}");
    receiver.spans()
}

/// The way to each span from the outermost, as names with their binding or agent.
fn paths(spans: &[Span]) -> BTreeSet<String> {
    let by_id: HashMap<&[u8], &Span> = spans.iter().map(|span| (&span.span_id[..], span)).collect();
    let label = |span: &Span| {
        let detail = ["binding", "agent"].into_iter().find_map(|key| text(&span.attributes, key));
        detail.map_or_else(|| span.name.clone(), |detail| format!("{}@{detail}", span.name))
    };
    let path = |span| {
        let outwards = std::iter::successors(Some(span), |span: &&Span| by_id.get(&span.parent_span_id[..]).copied());
        outwards.map(label).reduce(|inner, outer| format!("{outer} > {inner}")).unwrap()
    };
    spans.iter().map(path).collect()
}

#[tokio::test]
async fn travel_is_one_trace_through_three_agents_and_three_bindings() {
    for protocol in ["http/protobuf", "grpc"] {
        let spans = travel(&[("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)]).await;
        assert_eq!(BTreeSet::from_iter(spans.iter().map(|span| &span.trace_id)).len(), 1);
        let paths = paths(&spans);
        assert!(paths.iter().all(|path| path.starts_with("travel")), "{paths:#?}");
        let assistant = "travel > SendMessage > SendMessage@JSONRPC > run@Assistant";
        for supplier in [
            "flight/send > SendStreamingMessage > SendStreamingMessage@GRPC > run@flights",
            "room/send > SendStreamingMessage > SendStreamingMessage@HTTP+JSON > run@rooms",
        ] {
            assert!(paths.contains(&format!("{assistant} > {supplier}")), "{paths:#?}");
        }
        for span in spans.iter().filter(|span| ["run", "SendMessage", "SendStreamingMessage"].contains(&&*span.name)) {
            assert!(["task_id", "context_id"].iter().all(|id| text(&span.attributes, id).is_some()), "{span:?}");
        }
        assert!(!format!("{spans:?}").contains("Lisbon"));
    }
}

#[tokio::test]
async fn each_standard_switch_stops_the_export() {
    let off = tokio::join!(
        travel(&[("OTEL_SDK_DISABLED", "TRUE")]),
        travel(&[("OTEL_TRACES_EXPORTER", "none")]),
        travel(&[("OTEL_TRACES_SAMPLER", "always_off")]),
    );
    assert_eq!(off, Default::default());
}

#[tokio::test]
async fn a_server_continues_its_callers_trace_and_exports_it_before_it_exits() {
    let (receiver, site) = Receiver::start().await;
    let mut command = exporting(env!("CARGO_BIN_EXE_deployed"), &site);
    let server = Serving::start(command.env("OTEL_BSP_SCHEDULE_DELAY", "3600000")).await;
    let quiet = triwire::connect(&format!("{}/quiet", server.url)).await.unwrap();
    let quiet = quiet.with_parameter("traceparent", &format!("00-{}-{}-01", "07".repeat(16), "09".repeat(8))).unwrap();
    assert_eq!(quiet.send("HELLO").await.unwrap().text(), "hello");
    server.stop().await;

    let spans = receiver.spans();
    assert_eq!(Vec::from_iter(paths(&spans)), ["SendMessage@JSONRPC", "SendMessage@JSONRPC > run@Whisperer"]);
    assert!(
        spans.iter().all(|span| span.trace_id == [7; 16]) && spans.iter().any(|span| span.parent_span_id == [9; 8])
    );
}
