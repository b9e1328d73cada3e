//! Who is calling, and whether a card is real.
//!
//! - Feature `server`: an `Auth` is one way to be let in, and a `Gate` of them stands in front of every binding.
//! - Feature `client`: a `Credential` is something to show, and the agent's card says where it goes.
//! - Always: a [`SigningKey`] signs a card, and a [`TrustStore`] verifies one.
//!
//! All cryptography is aws-lc-rs, called directly, so no process-wide provider is needed or chosen.

#[cfg(feature = "client")]
mod client;
mod fetch;
mod jose;
mod secret;
#[cfg(feature = "server")]
mod server;
mod signature;

#[cfg(feature = "client")]
pub use client::{Credential, Credentials, Login, LoginProvider, OAuth2, Token};
pub use fetch::read_file;
pub use jose::{Keys, SigningKey};
pub use secret::Secret;
#[cfg(feature = "server")]
pub use server::{Auth, Check, Gate, Jwt, Presented, Refusal};
pub use signature::{CardSigner, TrustStore};

/// The header of an API key, where nothing names another.
pub const API_KEY_HEADER: &str = "X-API-Key";
