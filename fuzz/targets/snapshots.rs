//! Runs [`triwire_fuzz::snapshots::check`].
#![cfg_attr(fuzzing, no_main)]

triwire_fuzz::target!(snapshots);
