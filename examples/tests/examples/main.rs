//! Runs each example as a user would, and reads what it prints.

mod claims;
mod movie_agent;
mod program;
mod short;
mod traces;
mod traces_over_tls;
mod weather;
