//! Runs [`triwire_fuzz::rest::check`].
#![cfg_attr(fuzzing, no_main)]

triwire_fuzz::target!(rest);
