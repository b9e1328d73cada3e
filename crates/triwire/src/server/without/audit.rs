//! Stands in for `audit` when the feature `admin` is off. There is then never an audit log.

use std::net::IpAddr;
use std::path::Path;

use triwire_core::{BoxFuture, CallContext, Caller, Error, Reply, Request, Result, Service};
use triwire_http::server::Body;

#[derive(Clone, Debug)]
pub(super) enum Audit {}

impl Audit {
    pub(super) fn open(_: &Path) -> Result<Self> {
        Err(Error::setup("--audit: this program was built without triwire's feature `admin`"))
    }

    pub(super) fn is_writable(&self) -> bool {
        match *self {}
    }

    pub(super) fn record<B>(
        &self,
        _: http::Request<B>,
        _: (&'static str, Option<&str>),
        _: Option<IpAddr>,
        _: impl FnOnce(http::Request<B>) -> BoxFuture<'static, http::Response<Body>>,
    ) -> BoxFuture<'static, http::Response<Body>> {
        match *self {}
    }
}

pub(super) fn note_caller(_: &http::Extensions, _: Option<&Caller>) {}

pub(super) struct Noted<S>(#[expect(dead_code)] pub(super) bool, pub(super) S);

impl<S: Service> Service for Noted<S> {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        self.1.call(context, request)
    }
}
