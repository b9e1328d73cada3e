//! Passing on somebody else's request, as a proxy does.

use bytes::Bytes;
use http::request;
use http_body::Body;
use http_body_util::BodyExt;
use triwire_core::{Binding, Error, ErrorKind, Result};

use super::in_process::shareable;
use super::{HttpClient, Purpose, Url, root_cause};

impl HttpClient {
    /// Sends a request's method, headers and body to this URL, and gives the response as it comes.
    ///
    /// It has the client's TLS settings, and neither its limits nor its wiretap. It follows no redirect, and adds no
    /// header but `Host`, and `Accept: */*` where there is no `Accept`.
    ///
    /// # Errors
    ///
    /// `Unreachable` if no reply came.
    pub async fn forward<B>(
        &self,
        url: Url,
        head: request::Parts,
        body: B,
    ) -> Result<http::Response<impl Body<Data = Bytes, Error = Error> + Send + Unpin + use<B>>>
    where
        B: Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + Unpin + 'static,
    {
        // gRPC-Web needs no HTTP/2.
        let is_grpc = crate::media_type(&head.headers).split('+').next() == Some("application/grpc");
        let binding = is_grpc.then_some(Binding::Grpc);
        let mut request = reqwest::Request::new(head.method, url);
        *request.headers_mut() = head.headers;
        *request.body_mut() = Some(shareable(body));
        let response = http::Response::from(self.execute(request, binding, Purpose::Forward).await?);
        let broke_off = |error| Error::caused_by(ErrorKind::Unreachable, "the reply broke off", root_cause(&error));
        Ok(response.map(|body| body.map_err(broke_off)))
    }
}
