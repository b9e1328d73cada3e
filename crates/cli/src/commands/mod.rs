//! One module for each command.

pub(crate) mod admin;
pub(crate) mod auth;
pub(crate) mod card;
pub(crate) mod chat;
pub(crate) mod config;
pub(crate) mod conformance;
pub(crate) mod inspect;
pub(crate) mod mcp;
pub(crate) mod send;
pub(crate) mod serve;
pub(crate) mod store;
pub(crate) mod tap;
pub(crate) mod task;
pub(crate) mod webhook;
