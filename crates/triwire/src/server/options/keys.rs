//! The values of an option that gives keys: each is `NAME=KEY`, or `@FILE` for a file of those.

use triwire_auth::{Auth, Secret, read_file};
use triwire_core::{Error, Result};

#[derive(Default)]
pub(super) struct GivenKeys<'a> {
    named: Vec<(&'a str, &'a str)>,
    files: Vec<&'a str>,
}

impl<'a> GivenKeys<'a> {
    /// This is not left to the parser, whose errors quote what they were given.
    pub(super) fn new(flag: &str, values: &'a [Secret]) -> Result<Self> {
        let mut keys = Self::default();
        for value in values.iter().map(Secret::expose) {
            match (Secret::split_named(value), value.strip_prefix('@')) {
                (Some(pair), _) => keys.named.push(pair),
                (None, Some(path)) => keys.files.push(path),
                (None, None) => {
                    return Err(Error::setup(format!(
                        "{flag}: expected NAME=SECRET, with no comma in either, or @FILE"
                    )));
                }
            }
        }
        Ok(keys)
    }

    pub(super) fn as_api_keys(&self) -> Result<Vec<Auth>> {
        let named = (!self.named.is_empty()).then(|| Ok(Auth::api_key(self.named.clone())));
        named.into_iter().chain(self.files.iter().map(Auth::api_key_file)).collect()
    }

    pub(super) fn as_bearer_tokens(&self) -> Result<Vec<Auth>> {
        let named = (!self.named.is_empty()).then(|| Ok(Auth::bearer(self.named.clone())));
        named.into_iter().chain(self.files.iter().map(Auth::bearer_file)).collect()
    }
}

/// The secrets that these values give now. Whatever is wrong with them is left for [`GivenKeys`] to say.
pub(super) fn secrets_in(values: &[Secret]) -> Vec<String> {
    let keys = GivenKeys::new("", values).unwrap_or_default();
    let texts = Vec::from_iter(keys.files.iter().filter_map(|path| String::from_utf8(read_file(path).ok()?).ok()));
    let lines = texts.iter().flat_map(|text| text.lines()).filter(|line| !line.trim_start().starts_with('#'));
    lines.filter_map(Secret::split_named).chain(keys.named).map(|(_, secret)| secret.into()).collect()
}
