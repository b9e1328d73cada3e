//! What a caller sees of a server, on real sockets. Each behaviour runs on every binding and store that it applies to.

mod agent;
mod artifacts;
mod cancel;
mod card;
mod descriptor;
mod errors;
mod factory;
mod grpc;
mod json;
mod limits;
mod list;
mod modes;
mod mount;
mod options;
mod outage;
mod receiver;
mod repeats;
mod send;
mod serving;
mod shutdown;
mod streams;
mod support;
mod webhook_configs;
mod webhook_guard;
mod webhooks;
