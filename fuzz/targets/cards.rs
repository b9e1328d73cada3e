//! Runs [`triwire_fuzz::cards::check`].
#![cfg_attr(fuzzing, no_main)]

triwire_fuzz::target!(cards);
