//! Peers that behave as others have been seen to: mostly servers, against our client.

mod adk;
mod cache;
mod cards;
mod errors;
mod receiver;
mod routes;
mod scripted;
mod streams;
