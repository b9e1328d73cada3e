//! The table of checks.

use serde::Serialize;

/// How strongly the specification asks for something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Level {
    /// An agent that breaks it does not conform.
    Must,
    /// An agent that breaks it gets a warning.
    Should,
}

macro_rules! checks {
    ($($name:ident $level:ident $section:literal $rule:literal;)*) => {
        /// One rule of the specification.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        #[non_exhaustive]
        pub enum Check {
            $(#[doc = concat!($rule, " (§", $section, ").")] $name,)*
        }

        impl Check {
            /// Every check.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// Its level, its section and its rule.
            pub(crate) fn about(self) -> (Level, &'static str, &'static str) {
                match self {
                    $(Self::$name => (Level::$level, $section, $rule),)*
                }
            }
        }
    };
}

checks! {
    CardFields Must "5.7" "The card has each required field";
    CardSkills Should "5.7" "The card has a skill";
    CardJson Must "5.5" "The card is the protocol's JSON";
    CardInterfaces Must "8.3.1" "The card gives the address of an interface of version 1.0";
    CardSchemes Should "4.4.1" "The card declares each security scheme that it requires";
    CardTls Should "7.1" "An agent on another machine uses TLS, as it must in production";
    CardCaching Should "8.6.1" "The card is served with Cache-Control and an ETag";
    Send Must "3.1.1" "A message is answered with a whole task or message";
    Blocking Must "3.2.2" "A blocking send waits until the task ends or pauses";
    ReplyJson Must "5.5" "Replies have camelCase fields, enums by name and times in UTC";
    Envelope Must "9.1" "A reply names JSON-RPC 2.0 and its request's id";
    GetTask Must "3.1.3" "A task can be fetched by its id";
    HistoryLength Should "3.2.4" "A history length of 0 gives no history";
    ListTasks Must "3.1.4" "Tasks are listed by context, without artifacts and with a page token";
    PageSize Must "3.1.4" "A page has no more tasks than were asked for";
    StreamOrder Must "3.1.2" "A stream is one message, or a task and then its updates until it ends";
    Subscribe Must "3.1.6" "A subscription begins with the task";
    Streaming Must "3.3.4" "An agent that declares no streaming refuses a stream";
    Push Must "3.3.4" "Webhooks are offered exactly if the card says so";
    ExtendedCard Must "3.3.4" "An extended card is offered exactly if the card says so";
    RequiredExtension Must "3.3.4" "A caller without a required extension is refused";
    Stranger Must "3.3.2" "A caller without the required credentials is refused";
    GetUnknown Must "3.1.3" "Getting an unknown task is TaskNotFoundError";
    ErrorInfo Must "5.4" "An error over REST or gRPC names itself in an ErrorInfo";
    CancelUnknown Must "3.1.5" "Canceling an unknown task is TaskNotFoundError";
    SubscribeToUnknown Must "3.1.6" "Subscribing to an unknown task is TaskNotFoundError";
    SendToUnknown Must "3.4.2" "A message to an unknown task is TaskNotFoundError";
    CancelFinished Must "3.1.5" "Canceling a completed task is TaskNotCancelableError";
    SendToFinished Must "3.1.1" "A message to a completed task is UnsupportedOperationError";
    SubscribeToFinished Must "3.1.6" "Subscribing to a completed task is UnsupportedOperationError";
    WrongContext Must "3.4.3" "An answer in another context than its task's is refused";
    Validation Must "3.3.2" "A send without a message is refused as invalid";
    Version Must "3.6.2" "An unknown protocol version is VersionNotSupportedError";
    ParseError Must "9.5" "A body that is not JSON is error -32700";
    UnknownMethod Must "9.5" "An unknown method is error -32601";
    Agreement Must "5.1" "Each binding gives the same task";
    // A run finds these faults by the checks above. An observer cannot know what was expected, and so needs its own.
    KnownState Must "4.1.3" "A task's state is one that the protocol defines";
    ErrorStatus Must "11.6" "An error over REST has the HTTP status of a failure";
    ReadableCall Must "3.1" "A call names an operation, and holds its request";
    ReadableReply Must "3.1" "A reply holds its operation's response, or an error";
    SkillTypes Must "4.6" "Typed skills are declared as the draft Media Type Schemas says";
}
