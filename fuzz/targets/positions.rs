//! Runs [`triwire_fuzz::positions::check`].
#![cfg_attr(fuzzing, no_main)]

triwire_fuzz::target!(positions);
