//! Parts, and the messages and artifacts that are made of them.

use bytes::Bytes;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::part::Content;
use crate::{
    Artifact, Error, ErrorKind, Message, Part, Result, Role, SendMessageRequest, Value, from_json, new_id, read_json,
};

/// The longest text that is parsed as JSON. Limits count a text by its length, and parsed it can take 128 times that.
const TYPED_JSON_BYTES: usize = 1 << 20;

impl Part {
    /// A part that holds text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new().with_text(text)
    }

    /// A part that holds JSON.
    pub fn data(data: impl Into<Value>) -> Self {
        Self::new().with_data(data.into())
    }

    /// A part that holds a file.
    pub fn file(filename: impl Into<String>, media_type: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self::new().with_raw(bytes).with_filename(filename).with_media_type(media_type)
    }

    /// A part that says where a file can be fetched.
    pub fn url(url: impl Into<String>) -> Self {
        Self::new().with_url(url)
    }

    /// The text, if this is a text part.
    pub fn as_text(&self) -> Option<&str> {
        if let Some(Content::Text(text)) = &self.content { Some(text) } else { None }
    }

    /// The JSON, if this is a data part.
    pub fn as_data(&self) -> Option<&Value> {
        if let Some(Content::Data(data)) = &self.content { Some(data) } else { None }
    }

    /// The bytes, if this part holds a file.
    pub fn as_raw(&self) -> Option<&Bytes> {
        if let Some(Content::Raw(bytes)) = &self.content { Some(bytes) } else { None }
    }

    /// The address, if this part links to a file.
    pub fn as_url(&self) -> Option<&str> {
        if let Some(Content::Url(url)) = &self.content { Some(url) } else { None }
    }
}

/// The content of a message or an artifact. Text, JSON, a [`Part`] or several parts convert into it.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(clippy::exhaustive_structs, reason = "a newtype")]
pub struct Parts(pub Vec<Part>);

/// Each of these converts into [`Parts`], and so into an artifact, or into a message from a caller.
macro_rules! content {
    ($([$($generics:tt)*] $source:ty => |$value:ident| $parts:expr;)*) => {$(
        impl<$($generics)*> From<$source> for Parts {
            fn from($value: $source) -> Self {
                Self($parts)
            }
        }

        impl<$($generics)*> From<$source> for Artifact {
            fn from(content: $source) -> Self {
                Self { artifact_id: new_id(), parts: Parts::from(content).0, ..Self::default() }
            }
        }

        impl<$($generics)*> From<$source> for Message {
            fn from(content: $source) -> Self {
                Self::user(content)
            }
        }

        impl<$($generics)*> From<$source> for SendMessageRequest {
            fn from(content: $source) -> Self {
                Self::new(content)
            }
        }
    )*};
}

content! {
    [] &str => |text| vec![Part::text(text)];
    [] &String => |text| vec![Part::text(text)];
    [] String => |text| vec![Part::text(text)];
    [] Value => |data| vec![Part::data(data)];
    [] Part => |part| vec![part];
    [] Vec<Part> => |parts| parts;
    [const N: usize] [Part; N] => |parts| parts.into();
}

impl Message {
    /// A message from a caller, with a fresh id.
    pub fn user(content: impl Into<Parts>) -> Self {
        Self { message_id: new_id(), role: Role::User.into(), parts: content.into().0, ..Self::default() }
    }

    /// A message from an agent, with a fresh id.
    pub fn agent(content: impl Into<Parts>) -> Self {
        Self::user(content).with_role(Role::Agent)
    }

    /// The text parts, one to a line, without [thoughts](Part::is_thought).
    pub fn text(&self) -> String {
        self.parts.iter().filter(|part| !part.is_thought()).filter_map(Part::as_text).collect::<Vec<_>>().join("\n")
    }

    /// What the message says, as a type of your own: its [data](Message::data), or else its text. So `yes` can be a
    /// `String` or an enum's variant, and `3` a number.
    pub fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        self.data().or_else(|error| {
            let text = self.text();
            if self.parts.iter().any(|part| part.as_data().is_some()) {
                return Err(error);
            }
            serde_json::from_value(text.as_str().into()).or_else(|_| serde_json::from_str(&text)).map_err(|_| error)
        })
    }

    /// The first data part, as a type of your own. An error names the field that does not fit. A message that is only
    /// the text of a JSON object or list counts too, up to 1 MiB, since that is what a person can type.
    pub fn data<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        let is_json = |text: &&str| text.trim_start().starts_with(['{', '[']);
        let [only] = &*self.parts else { return first_data(&self.parts) };
        let Some(typed) = only.as_text().filter(is_json) else { return first_data([only]) };
        if typed.len() > TYPED_JSON_BYTES {
            let why = format!("JSON as text is limited to {TYPED_JSON_BYTES} bytes; send it as a data part");
            return Err(Error::new(ErrorKind::InvalidParams, why));
        }
        from_json::<IgnoredAny>(typed.as_bytes())
            .map_err(|error| Error::new(ErrorKind::InvalidParams, error.message()))?;
        read_json(&mut serde_json::Deserializer::from_str(typed))
    }
}

pub(super) fn first_data<'a, T: Deserialize<'a>>(parts: impl IntoIterator<Item = &'a Part>) -> Result<T> {
    let missing = || Error::new(ErrorKind::InvalidParams, "expected a part with JSON data");
    read_json(parts.into_iter().find_map(Part::as_data).ok_or_else(missing)?)
}

impl Artifact {
    /// An artifact whose name is also its id, so a later one of the same name replaces it.
    pub fn named(name: impl Into<String>, content: impl Into<Parts>) -> Self {
        let name = name.into();
        Self { artifact_id: name.clone(), name, parts: content.into().0, ..Self::default() }
    }
}

impl From<Message> for SendMessageRequest {
    fn from(message: Message) -> Self {
        Self::new(message)
    }
}
