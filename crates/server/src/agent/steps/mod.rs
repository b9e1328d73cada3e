//! Durable steps. After a crash, a wait or an answer the agent's function runs again from the top, and each step that
//! has finished gives its stored result.
//!
//! A step's [record] is a checkpoint, and a run's records are its [journal]. Each step or wait holds a
//! [slot] in the journal. The [driver] polls the agent, and ends the run once every branch of it waits. Signals, answers
//! and messages reach a task as [mail].

#[cfg(feature = "admin")]
pub(crate) mod carry;
mod clock;
mod deferred;
mod driver;
mod group;
mod journal;
pub(crate) mod mail;
mod messages;
mod record;
mod replay;
mod reports;
mod slot;
mod step;
mod tokens;
mod waiters;
mod waits;

pub(crate) use clock::now;
pub use deferred::Deferred;
pub(crate) use deferred::run_deferred;
pub(crate) use driver::drive;
pub use group::Group;
pub(crate) use journal::{Steps, names_at};
pub(crate) use messages::open_question;
pub(crate) use record::{Record, Stage};
pub use step::Step;
