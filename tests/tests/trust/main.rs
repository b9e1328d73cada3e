//! Who is calling, whose task it is, and whether the card is real.

mod audit;
mod browsers;
mod callers;
mod claims;
mod credentials;
mod extensions;
mod files;
mod inspector;
mod interceptors;
mod issuer;
mod jwt;
mod loopback;
mod matrix;
mod operators;
mod quotas;
mod reloading;
mod schemes;
mod signatures;
mod support;
mod tls;
