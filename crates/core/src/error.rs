//! The one error type, and the table that maps it to each binding.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

/// The result of anything that speaks A2A.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Messages quote their input, and gRPC carries them in a header, which peers cap at about 8 KiB.
const LONGEST_TEXT: usize = 768;

macro_rules! error_kinds {
    ($($domain:literal { $($(#[$doc:meta])* $kind:ident: $reason:literal, $jsonrpc:literal, $grpc:ident, $http:literal;)* })*) => {
        /// What went wrong, in terms that are the same on every binding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $($(
                $(#[$doc])*
                #[doc = concat!("\n\nJSON-RPC ", $jsonrpc, ", gRPC `", stringify!($grpc), "`, HTTP ", $http, ".")]
                $kind,
            )*)*
        }

        const TABLE: &[Row] = &[$($(Row {
            kind: ErrorKind::$kind,
            name: concat!(stringify!($kind), "Error"),
            domain: $domain,
            reason: $reason,
            jsonrpc: $jsonrpc,
            grpc: (GrpcCode::$grpc as i32, stringify!($grpc)),
            http: $http,
        },)*)*];
    };
}

struct Row {
    kind: ErrorKind,
    name: &'static str,
    domain: &'static str,
    reason: &'static str,
    jsonrpc: i32,
    grpc: (i32, &'static str),
    http: u16,
}

#[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "the names go on the wire")]
enum GrpcCode {
    INVALID_ARGUMENT = 3,
    DEADLINE_EXCEEDED = 4,
    NOT_FOUND = 5,
    PERMISSION_DENIED = 7,
    RESOURCE_EXHAUSTED = 8,
    FAILED_PRECONDITION = 9,
    UNIMPLEMENTED = 12,
    INTERNAL = 13,
    UNAVAILABLE = 14,
    UNAUTHENTICATED = 16,
}

error_kinds! {
    "a2a-protocol.org" {
        /// No such task, or it is somebody else's.
        TaskNotFound: "TASK_NOT_FOUND", -32001, NOT_FOUND, 404;
        /// The task has already ended.
        TaskNotCancelable: "TASK_NOT_CANCELABLE", -32002, FAILED_PRECONDITION, 400;
        /// The agent calls no webhooks.
        PushNotificationNotSupported: "PUSH_NOTIFICATION_NOT_SUPPORTED", -32003, FAILED_PRECONDITION, 400;
        /// The agent cannot do this, or not to a task in this state.
        UnsupportedOperation: "UNSUPPORTED_OPERATION", -32004, FAILED_PRECONDITION, 400;
        /// The agent does not take this media type.
        ContentTypeNotSupported: "CONTENT_TYPE_NOT_SUPPORTED", -32005, INVALID_ARGUMENT, 400;
        /// The agent answered with something that the protocol does not allow.
        InvalidAgentResponse: "INVALID_AGENT_RESPONSE", -32006, INTERNAL, 500;
        /// The card promises an extended card, and there is none.
        ExtendedAgentCardNotConfigured: "EXTENDED_AGENT_CARD_NOT_CONFIGURED", -32007, FAILED_PRECONDITION, 400;
        /// The caller did not ask for an extension that the agent requires.
        ExtensionSupportRequired: "EXTENSION_SUPPORT_REQUIRED", -32008, FAILED_PRECONDITION, 400;
        /// The agent does not speak this version of the protocol.
        VersionNotSupported: "VERSION_NOT_SUPPORTED", -32009, FAILED_PRECONDITION, 400;
        /// The request is not JSON, or not protobuf.
        Parse: "PARSE_ERROR", -32700, INVALID_ARGUMENT, 400;
        /// The request is not a call at all.
        InvalidRequest: "INVALID_REQUEST", -32600, INVALID_ARGUMENT, 400;
        /// No such operation.
        MethodNotFound: "METHOD_NOT_FOUND", -32601, UNIMPLEMENTED, 404;
        /// A field is missing or wrong; [`Error::field`] names it.
        InvalidParams: "INVALID_PARAMS", -32602, INVALID_ARGUMENT, 400;
        /// A fault in the server.
        Internal: "INTERNAL_ERROR", -32603, INTERNAL, 500;
    }
    "triwire" {
        /// Credentials are missing or were not accepted.
        Unauthenticated: "UNAUTHENTICATED", -32000, UNAUTHENTICATED, 401;
        /// The caller is known, and may not do this.
        Forbidden: "FORBIDDEN", -32000, PERMISSION_DENIED, 403;
        /// Something is past a limit on size.
        TooLarge: "TOO_LARGE", -32600, RESOURCE_EXHAUSTED, 413;
        /// The caller is past a limit of its own. Try again later.
        RateLimited: "RATE_LIMITED", -32000, RESOURCE_EXHAUSTED, 429;
        /// The server is full, stopping, or without its store. Try again later.
        Unavailable: "UNAVAILABLE", -32603, UNAVAILABLE, 503;
        /// Time ran out. The agent may still be at work.
        Timeout: "TIMEOUT", -32000, DEADLINE_EXCEEDED, 408;
        /// No connection could be made, or it broke.
        Unreachable: "UNREACHABLE", -32603, UNAVAILABLE, 502;
        /// There is no card at that place.
        CardNotFound: "CARD_NOT_FOUND", -32603, INTERNAL, 502;
        /// The card cannot be read, or offers nothing that we can use.
        InvalidCard: "INVALID_CARD", -32603, INTERNAL, 502;
        /// A task failed, paused or was rejected where the program expected success.
        TaskNotCompleted: "TASK_NOT_COMPLETED", -32603, INTERNAL, 500;
        /// The program's own settings are wrong, or it cannot have a port or a file.
        Setup: "SETUP", -32603, INTERNAL, 500;
    }
}

impl ErrorKind {
    fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    /// Every kind.
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.kind)
    }

    /// The name in the specification's style, such as `TaskNotFoundError`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The `reason` of the error's `google.rpc.ErrorInfo`.
    pub fn reason(self) -> &'static str {
        self.row().reason
    }

    /// The `domain` of the error's `google.rpc.ErrorInfo`.
    pub fn domain(self) -> &'static str {
        self.row().domain
    }

    /// The JSON-RPC error code.
    pub fn jsonrpc_code(self) -> i32 {
        self.row().jsonrpc
    }

    /// The gRPC status code.
    pub fn grpc_code(self) -> i32 {
        self.row().grpc.0
    }

    /// The name of the gRPC status code, which REST errors carry too.
    pub fn grpc_name(self) -> &'static str {
        self.row().grpc.1
    }

    /// The HTTP status.
    pub fn http_status(self) -> u16 {
        self.row().http
    }

    /// The kind with this `ErrorInfo` reason.
    pub fn from_reason(reason: &str) -> Option<Self> {
        Self::all().find(|kind| kind.reason() == reason)
    }

    /// Whether the same call may work later.
    pub fn is_retryable(self) -> bool {
        matches!(self, Self::RateLimited | Self::Unavailable | Self::Timeout | Self::Unreachable)
    }
}

/// A failed call, or a failure to set one up. An error from a server is equal whichever binding carried it.
///
/// The message is complete by itself, since nothing else crosses the wire. An error that was made in this process
/// also gives its cause as its [`source`](std::error::Error::source), which equality ignores.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    field: Option<String>,
    metadata: BTreeMap<String, String>,
    retry_after: Option<Duration>,
    unsent: bool,
    source: Source,
}

/// An error's cause. It is only ever read, so a panic cannot leave it half changed.
#[derive(Default)]
struct Source(Option<AssertUnwindSafe<Arc<dyn std::error::Error + Send + Sync>>>);

impl Clone for Source {
    fn clone(&self) -> Self {
        Self(self.0.as_ref().map(|cause| AssertUnwindSafe(cause.0.clone())))
    }
}

/// All are equal, so that an error equals what arrives of it at the other end of a binding.
impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Source {}

/// The text of a cause that was only borrowed, and of each of its sources.
#[derive(Debug)]
struct CopiedCause {
    message: String,
    source: Option<Box<Self>>,
}

impl CopiedCause {
    fn of(cause: &dyn std::error::Error) -> Self {
        Self { message: shortened(cause.to_string()), source: cause.source().map(|source| Box::new(Self::of(source))) }
    }
}

impl fmt::Display for CopiedCause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for CopiedCause {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

impl Error {
    /// An error of this kind. The message may be shown to a caller; a very long one loses its middle.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = shortened(message.into());
        Self(Box::new(Details {
            kind,
            message,
            field: None,
            metadata: BTreeMap::new(),
            retry_after: None,
            unsent: false,
            source: Source::default(),
        }))
    }

    /// An error whose message is `what`, followed by the cause and each of its sources.
    ///
    /// The cause is only borrowed, so the error's [`source`](std::error::Error::source) is a copy of those texts.
    /// [`Error::with_source`] keeps the value itself.
    pub fn caused_by(kind: ErrorKind, what: impl fmt::Display, cause: &dyn std::error::Error) -> Self {
        Self::new(kind, with_causes(what.to_string(), cause)).with_source(CopiedCause::of(cause))
    }

    /// [`ErrorKind::InvalidParams`] for a field, named by its JSON path such as `message.parts[0]`.
    pub fn invalid(field: impl Into<String>, problem: impl fmt::Display) -> Self {
        let field = field.into();
        Self::new(ErrorKind::InvalidParams, format!("{field}: {problem}")).with_field(field)
    }

    /// [`ErrorKind::InvalidParams`] for a field that is missing or empty.
    pub fn required(field: impl Into<String>) -> Self {
        Self::invalid(field, "is required")
    }

    /// [`ErrorKind::Setup`]: the program's own settings are wrong.
    pub fn setup(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Setup, message)
    }

    /// [`ErrorKind::TaskNotFound`] for this id.
    pub fn task_not_found(id: &str) -> Self {
        Self::new(ErrorKind::TaskNotFound, "task not found").with_metadata("taskId", id)
    }

    /// [`ErrorKind::TooLarge`], naming what was too large and its limit.
    pub fn too_large(what: &str, limit: usize) -> Self {
        Self::new(ErrorKind::TooLarge, format!("{what} is larger than the limit of {limit} bytes"))
    }

    /// `Unavailable`, for what passes by itself: the caller is asked to try again in a second.
    pub fn try_later(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message).with_retry_after(Duration::from_secs(1))
    }

    /// Keeps this value as the error's [`source`](std::error::Error::source), where a program can downcast it. The
    /// message stays as it is.
    #[must_use]
    pub fn with_source(mut self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.0.source = Source(Some(AssertUnwindSafe(cause.into().into())));
        self
    }

    /// Names the field at fault.
    #[must_use]
    pub fn with_field(mut self, field: impl Into<String>) -> Self {
        self.0.field = Some(shortened(field.into()));
        self
    }

    /// Adds a fact for programs to read.
    #[must_use]
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.metadata.insert(key.into(), value.into());
        self
    }

    /// Says how long to wait before trying again.
    #[must_use]
    pub fn with_retry_after(mut self, delay: Duration) -> Self {
        self.0.retry_after = Some(delay);
        self
    }

    /// Says that the call failed before any of it left this process.
    #[must_use]
    pub fn unsent(mut self) -> Self {
        self.0.unsent = true;
        self
    }

    /// Whether the agent surely never saw the call, as when no connection could be made.
    pub fn is_unsent(&self) -> bool {
        self.0.unsent
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, for people.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The field at fault, as a JSON path.
    pub fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }

    /// The metadata of the error's `google.rpc.ErrorInfo`, such as `taskId`.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.0.metadata
    }

    /// How long the server asks us to wait before trying again.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }
}

/// Adds a cause and its sources to a text, except those that the text ends with already.
fn with_causes(mut text: String, cause: &dyn std::error::Error) -> String {
    // A copied cause is part of the message of the error that holds it.
    let sources = std::iter::successors(cause.source(), |&source| source.source());
    let sources = sources.take_while(|source| !source.is::<CopiedCause>()).map(ToString::to_string);
    let causes: Vec<String> = std::iter::once(cause.to_string()).chain(sources).collect();
    for (index, cause) in causes.iter().enumerate() {
        if text.ends_with(&causes[index..].join(": ")) {
            break;
        }
        if !text.ends_with(cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

fn shortened(text: String) -> String {
    if text.len() <= LONGEST_TEXT {
        return text;
    }
    let kept = LONGEST_TEXT / 2 - 2;
    format!("{}…{}", &text[..text.floor_char_boundary(kept)], &text[text.ceil_char_boundary(text.len() - kept)..])
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())
    }
}

/// Reads as a sentence, since this is what a `main` that returns the error prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind(), self.message().escape_debug())?;
        if !self.metadata().is_empty() {
            write!(f, " {:?}", self.metadata())?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let AssertUnwindSafe(cause) = self.0.source.0.as_ref()?;
        Some(&**cause)
    }
}
