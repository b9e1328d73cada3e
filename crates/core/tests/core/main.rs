//! The protocol's types, state machine and errors, with no runtime.

mod arbitrary;
mod binary;
mod encodings;
mod errors;
mod metadata;
mod split;
mod state_machine;
mod timestamps;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Checks a property on the same inputs each time.
#[track_caller]
fn check<S: Strategy>(cases: u32, inputs: S, property: impl Fn(S::Value)) {
    let config = Config { cases, rng_seed: RngSeed::Fixed(41241), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&inputs, |input| {
        property(input);
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{failure}");
    }
}
