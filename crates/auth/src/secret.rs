use std::fmt;

/// Text that `Debug` does not show.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// The halves of `NAME=SECRET`, if it has both.
    pub fn split_named(pair: &str) -> Option<(&str, &str)> {
        let (name, secret) = pair.split_once('=')?;
        // What ends in `=` and has no other is a bare base64 secret.
        (!name.is_empty() && !secret.trim_matches('=').trim().is_empty()).then_some((name.trim(), secret.trim()))
    }
}

impl<T: Into<String>> From<T> for Secret {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Secret")
    }
}
