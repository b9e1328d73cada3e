#![doc = include_str!("../README.md")]

mod backend;
mod bucket;
mod content;
mod layout;
mod links;
mod policy;
mod quota;
mod routes;
#[cfg(feature = "s3")]
mod s3;
mod sealed;
mod store;
mod sweep;

pub use policy::FilePolicy;
pub use store::FileStore;
#[doc(hidden)] // The crate `triwire` puts these together.
pub use {
    backend::Files,
    routes::{Access, FileRoutes},
};
