//! Runs [`triwire_fuzz::links::check`].
#![cfg_attr(fuzzing, no_main)]

triwire_fuzz::target!(links);
