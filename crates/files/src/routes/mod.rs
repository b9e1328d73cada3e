//! Files over HTTP: `PUT PATH/NAME` uploads one, and `GET PATH/ID` downloads one.
//!
//! An upload is a PUT because a web page cannot send one to another origin without asking first.

mod headers;
mod range;

use std::sync::Arc;

use http::request::Parts;
use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use percent_encoding::percent_decode_str;
use range::Wanted;
use triwire_core::{Caller, Error, ErrorKind, Part, Result};
use triwire_http::files::FileStream;
use triwire_http::server::{self, Body, RequestBody};
use triwire_server::Handler;
use triwire_server::files::{FileBackend, LinkBase};
use triwire_server::store::Scope;

use crate::Files;
use crate::backend::{NewFile, no_such_file};
use crate::layout::{About, FileKey, LABEL_BYTES, Owner};
use crate::links::{self, Signature};

/// An upload with the same value here as an earlier one, and the same name, is that one.
const IDEMPOTENCY_KEY: &str = "idempotency-key";

/// Answers the requests for files. Its server checks their credentials first, as [`FileRoutes::access`] says.
#[derive(Debug)]
pub struct FileRoutes {
    path: String,
    files: Arc<Files>,
    handler: Handler,
}

/// Whether a request needs credentials.
#[derive(Debug)]
#[expect(clippy::exhaustive_enums, reason = "a server must decide on each")]
pub enum Access {
    /// It needs those of any call.
    Credentials,
    /// It needs none, since its link is signed.
    Signed,
    /// Its signature does not hold, so it gets this refusal unless its credentials name a caller.
    Invalid(Error),
}

impl FileRoutes {
    /// The routes at this path, which ends in `/files`, for a handler that has these files as its backend.
    pub fn new(path: impl Into<String>, files: Arc<Files>, handler: Handler) -> Self {
        Self { path: path.into(), files, handler }
    }

    /// Whether a path is one of these routes.
    pub fn serves(&self, path: &str) -> bool {
        path.strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// What a request for one of these routes must show.
    pub fn access(&self, head: &Parts) -> Access {
        let invalid = |why: &str| {
            Access::Invalid(Error::new(ErrorKind::Forbidden, format!("{why}; get the task again for a new link")))
        };
        match self.signature(head) {
            Signature::Absent => Access::Credentials,
            Signature::Valid(_) => Access::Signed,
            Signature::Expired => invalid("the link has expired"),
            Signature::Forged => invalid("the link's signature does not match"),
        }
    }

    /// Answers a request that was let in. Its extensions hold its [`Caller`], if it has one, and its [`LinkBase`].
    ///
    /// # Errors
    /// The refusal to send, of the kind `MethodNotFound` for a method other than GET, HEAD and PUT.
    pub async fn handle(&self, request: Request<impl RequestBody>) -> Result<Response<Body>> {
        let (head, body) = request.into_parts();
        let mut content = FileStream::from_body(body, self.handler.limits().body_timeout);
        let answer = match head.method {
            Method::GET | Method::HEAD => return self.download(&head).await,
            Method::PUT => self.upload(&head, &mut content).await,
            _ => Err(Error::new(ErrorKind::MethodNotFound, "a file is uploaded by PUT, and downloaded by GET")),
        };
        server::discard(content.into_body());
        answer
    }

    async fn upload(&self, head: &Parts, content: &mut FileStream) -> Result<Response<Body>> {
        let scope = self.scope(head)?;
        let _admitted = self.handler.admit_transfer(&scope)?;
        let name = percent_decode_str(self.tail(head)).decode_utf8();
        let name = name.map_err(|_| Error::invalid("the file's name", "is not UTF-8"))?;
        let media_type = headers::uploaded_type(&head.headers)?;
        for (field, text) in [("the file's name", &*name), ("Content-Type", media_type)] {
            if text.len() > LABEL_BYTES {
                return Err(Error::invalid(field, format_args!("is longer than the limit of {LABEL_BYTES} bytes")));
            }
        }

        let id = head.headers.get(IDEMPOTENCY_KEY).map(|key| {
            self.files.links.derived_id(&[b"upload", key.as_bytes(), name.as_bytes(), media_type.as_bytes()])
        });
        let new = NewFile { about: About::new(&scope, &name, media_type), id, task_id: None };
        let reference = links::reference(&self.files.store(new, content).await?);

        let link = self.files.link(&scope, &reference, head.extensions.get::<LinkBase>()).unwrap_or(reference);
        let mut json = Vec::new();
        triwire_http::write_json(&mut json, &Part::url(&link).with_filename(name).with_media_type(media_type));
        let mut response = server::respond_whole(Default::default(), triwire_http::JSON, json);
        *response.status_mut() = StatusCode::CREATED;
        response.headers_mut().extend(HeaderValue::try_from(link).map(|link| (header::LOCATION, link)));
        Ok(response)
    }

    async fn download(&self, head: &Parts) -> Result<Response<Body>> {
        let missing = || no_such_file(ErrorKind::TaskNotFound);
        let id = Some(self.tail(head)).filter(|id| links::is_id(id)).ok_or_else(missing)?;
        // A caller is counted before it costs the store anything. A signed link's scope is known only from its file.
        let (owner, admitted) = match self.signature(head) {
            Signature::Valid(owner) => (owner, None),
            _ => {
                let scope = self.scope(head)?;
                (Owner::of(&scope), Some(self.handler.admit_transfer(&scope)?))
            }
        };
        let file = FileKey { owner, id: id.into() };
        let found = self.files.find(&file).await?.ok_or_else(missing)?;
        let admitted = admitted.map_or_else(|| self.handler.admit_transfer(&found.about.scope()), Ok)?;

        let mut response = Response::new(Body::default());
        *response.headers_mut() = headers::of_download(id, &found.about);
        let wanted = Wanted::of(&head.headers, &response.headers()[header::ETAG], found.content.size);
        let range = wanted.answer(&mut response, found.content.size);
        if head.method == Method::GET {
            let content = self.files.bucket.read(&file, found.content, range).await?;
            let counted = content.on_progress(move |_| {
                let _until_the_body_is_dropped = &admitted;
            });
            *response.body_mut() = Body::new(counted.into_body());
        }
        Ok(response)
    }

    /// What follows our own path: a name to upload, or an id to download.
    fn tail<'a>(&self, head: &'a Parts) -> &'a str {
        head.uri.path().strip_prefix(&self.path).and_then(|rest| rest.strip_prefix('/')).unwrap_or_default()
    }

    /// A signature lets its holder read, and no more.
    fn signature(&self, head: &Parts) -> Signature {
        match head.method {
            Method::GET | Method::HEAD => {
                self.files.links.verify(self.tail(head), head.uri.query().unwrap_or_default())
            }
            _ => Signature::Absent,
        }
    }

    /// The tenant that a request for a file names; empty for none.
    pub fn tenant(head: &Parts) -> String {
        links::parameter(head.uri.query().unwrap_or_default(), "tenant").unwrap_or_default()
    }

    fn scope(&self, head: &Parts) -> Result<Scope> {
        self.handler.scope_of(&Self::tenant(head), head.extensions.get::<Caller>())
    }
}
