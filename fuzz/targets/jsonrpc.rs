//! Runs [`triwire_fuzz::jsonrpc::check`].
#![cfg_attr(fuzzing, no_main)]

triwire_fuzz::target!(jsonrpc);
