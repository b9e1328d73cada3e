//! Runs [`triwire_fuzz::recordings::check`].
#![cfg_attr(fuzzing, no_main)]

triwire_fuzz::target!(recordings);
