//! Runs [`triwire_fuzz::frames::check`].
#![cfg_attr(fuzzing, no_main)]

triwire_fuzz::target!(frames);
