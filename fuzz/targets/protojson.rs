//! Runs [`triwire_fuzz::protojson::check`].
#![cfg_attr(fuzzing, no_main)]

triwire_fuzz::target!(protojson);
