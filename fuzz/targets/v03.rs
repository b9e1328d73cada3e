//! Runs [`triwire_fuzz::v03::check`].
#![cfg_attr(fuzzing, no_main)]

triwire_fuzz::target!(v03);
