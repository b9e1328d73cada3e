#![doc = include_str!("../README.md")]

#[cfg(feature = "client")]
mod client;
mod fetch;
mod jose;
#[cfg(feature = "server")]
mod reloading;
mod secret;
#[cfg(feature = "server")]
mod server;
mod signature;

#[cfg(feature = "client")]
pub use client::{Credential, Credentials, Grant, Login, LoginProvider, OAuth2, OnBehalfOf, Principal, Token};
#[doc(hidden)] // For the command.
pub use fetch::read_file;
#[cfg(feature = "server")]
#[doc(no_inline)]
pub use ipnet::IpNet;
pub use jose::{Keys, SigningKey};
#[cfg(feature = "server")]
pub use reloading::Reloading;
pub use secret::Secret;
#[cfg(feature = "server")]
pub use server::{Auth, Check, Gate, Jwt, Presented, Refusal};
pub use signature::{CardSigner, TrustStore};
#[doc(no_inline)]
pub use triwire_http::client::{HttpClient, Url};

/// The header of an API key, where nothing names another.
#[cfg(any(feature = "client", feature = "server"))]
const API_KEY_HEADER: &str = "X-API-Key";
