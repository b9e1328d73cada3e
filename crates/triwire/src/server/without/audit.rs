//! Stands in for `audit` when the feature `admin` is off.

use triwire_core::Caller;

pub(super) fn note_caller(_: &http::Extensions, _: Option<&Caller>) {}
