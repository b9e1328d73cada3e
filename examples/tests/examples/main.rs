//! Runs each example as a user would, and reads what it prints.

mod program;
mod short;
mod weather;
