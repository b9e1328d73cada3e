//! What must hold for any input to the parsers that Triwire has of its own. `cargo xtask fuzz` looks for one that
//! breaks it. Only `frames` opens a socket, on loopback.

pub mod cards;
pub mod frames;
pub mod jsonrpc;
pub mod links;
pub mod positions;
pub mod protojson;
mod recorder;
pub mod recordings;
pub mod rest;
pub mod snapshots;
pub mod v03;

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

/// A libFuzzer target under cargo-fuzz, and otherwise a program that checks the files that it is given.
#[macro_export]
macro_rules! target {
    ($name:ident) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $crate::$name::check(input));

        #[cfg(not(fuzzing))]
        fn main() -> std::io::Result<()> {
            std::env::args_os().skip(1).try_for_each(|file| Ok($crate::$name::check(&std::fs::read(file)?)))
        }
    };
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
    RUNTIME.block_on(work)
}

/// For work that waits on nothing, and so is stuck if it takes long.
async fn promptly<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(20), work).await.expect("it does not hang")
}

fn lines(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    input.split(|&byte| byte == b'\n').filter(|line| !line.is_empty())
}

#[cfg(test)]
mod tests {
    macro_rules! seeds {
        ($($target:ident)*) => {$(
            #[test]
            fn $target() {
                let seeds = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds/", stringify!($target)));
                let seeds: Vec<_> = seeds.unwrap().map(|seed| std::fs::read(seed.unwrap().path()).unwrap()).collect();
                assert!(!seeds.is_empty());
                for seed in seeds {
                    (0..=seed.len()).rev().step_by(7).for_each(|length| crate::$target::check(&seed[..length]));
                }
            }
        )*};
    }

    mod holds_for_seeds_whole_or_cut_short {
        seeds!(cards frames jsonrpc links positions protojson recordings rest snapshots v03);
    }
}
