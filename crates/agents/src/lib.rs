//! Ready-made agents. Each is written on the public API alone.

mod demo;

pub use demo::Demo;
