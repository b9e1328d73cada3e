#![doc = include_str!("../README.md")]

mod exchange;
mod proxy;
mod recording;
mod replay;

pub use proxy::Tap;
pub use recording::{Ending, Record, Recorder, Step};
pub use replay::{Fault, Replay};
