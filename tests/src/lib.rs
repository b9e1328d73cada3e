//! What the tests share. A behaviour is written once, inside [`behaviours!`], and runs on every binding and store:
//!
//! ```
//! use triwire_tests::{Setup, behaviours};
//!
//! behaviours!(
//!     async fn an_agent_answers(setup: Setup) {
//!         let agent = setup.demo().await;
//!         assert_eq!(agent.send("hello").await.unwrap().text(), "hello");
//!     }
//! );
//! ```
#![expect(clippy::exhaustive_enums, clippy::exhaustive_structs, reason = "only our own tests use it")]

mod desk;
mod faulty;
pub mod files;
mod half_sent;
#[cfg(doctest)]
mod manual;
mod matrix;
mod network;
mod pki;
mod postgres;
mod raw;
mod released;
mod replica;
mod s3;
mod served;
mod site;
mod unread;
mod wait;
mod webhook;

pub use desk::{Desk, Operated};
pub use faulty::FaultyStore;
pub use half_sent::HalfSent;
pub use matrix::{Setup, StoreKind};
pub use network::{FakeNetwork, LoopbackNetwork};
pub use pki::{Authority, Certified};
pub use postgres::{Companion, Postgres, Schema};
pub use raw::{Raw, RawReply, sse_data};
pub use replica::Replica;
pub use s3::S3Server;
pub use served::{Served, client_of};
pub use site::{Site, steady_port};
pub use unread::unread;
pub use wait::{Gate, PATIENCE, events_of, events_until, eventually, soon};
pub use webhook::{Answer, Notification, Webhook};
