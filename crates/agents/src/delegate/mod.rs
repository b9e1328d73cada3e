//! Another agent as an agent.

mod remote;
mod updates;

pub use remote::RemoteTurn;
pub use updates::Update;
