//! One operation, on the interface that the page chose from the card.

use futures_util::{StreamExt, TryStreamExt};
use http::HeaderMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use triwire_core::{CallContext, Error, ErrorKind, Operation, Request, Response, Service};

use crate::Inspector;
use crate::credentials::TypedCredentials;
use crate::follow;
use crate::lines::{Line, Lines, Wiretap};
use crate::monitor::Monitor;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CallParams {
    /// An index into the card's interfaces, so that the page never names an address.
    #[serde(default)]
    interface: usize,
    method: String,
    params: Box<RawValue>,
    /// Whether to stay with the task of a send or a subscription, and tell what is new in it.
    #[serde(default)]
    follow: bool,
    #[serde(default)]
    credentials: TypedCredentials,
}

pub(crate) fn perform(inspector: Inspector, visit: HeaderMap, call: CallParams, tap: Wiretap) -> Lines {
    let lines = async_stream::try_stream! {
        let unknown = || Error::new(ErrorKind::MethodNotFound, format!("{:?} is not an operation", call.method));
        let operation = Operation::from_name(&call.method).ok_or_else(unknown)?;
        let request = operation.request_from_json(call.params.get().as_bytes())?;

        let factory = call.credentials.add_headers(inspector.factory.clone(), &visit)?;
        let mut found = inspector.find_card(&factory).await.map_err(Error::unsent)?;
        let gone = || Error::new(ErrorKind::InvalidCard, "the card has no such interface; fetch it again");
        let chosen = found.card.supported_interfaces.get(call.interface).cloned().ok_or_else(gone)?;
        let factory = call.credentials.add_keys(factory.prefer([&chosen.protocol_binding]), &mut found.card)?;
        let monitor = Monitor::new(tap, &chosen);
        // With no other interface to fall back on, the client shows a fault of this one.
        found.card.supported_interfaces = vec![chosen];

        let client = monitor.client(factory, found)?;
        let mut lines = match request {
            request if call.follow => follow::changes(&client, request, inspector.timeout).await?,
            Request::GetTask(get) => one_result(client.get_joined(get).await?.into()),
            request => match client.call(CallContext::default(), request).await?.response {
                Response::Stream(events) => events.map_ok(|event| Line::Event(event.response)).boxed(),
                response => one_result(response),
            },
        };
        while let Some(line) = lines.try_next().await? {
            yield line;
        }
    };
    lines.boxed()
}

fn one_result(response: Response) -> Lines {
    futures_util::stream::iter([Ok(Line::Result(response))]).boxed()
}
