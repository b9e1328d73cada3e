//! The scenarios. Each gives its figures as a JSON object.

pub mod calls;
pub mod counts;
pub mod soak;
pub mod store;
pub mod streams;
