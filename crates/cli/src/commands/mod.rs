//! One module for each command.

pub(crate) mod card;
pub(crate) mod chat;
pub(crate) mod mcp;
pub(crate) mod send;
pub(crate) mod serve;
pub(crate) mod task;
