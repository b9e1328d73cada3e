//! Development commands, run as `cargo xtask <command>`.

mod baseline;
mod bench;
mod crash;
mod crates;
mod features;
mod fuzz;
mod interop;
mod lean;
mod lint;
mod peers;
mod semver;
mod shell;
mod test;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Install what the tests need under target/, then run them all.
    Test {
        /// Run only the tests whose names contain this.
        filter: Option<String>,
    },
    /// Only install what the tests need.
    Peers,
    /// Run our client against other implementations' servers, and their clients against our server.
    Interop {
        /// Only these peers.
        peers: Vec<interop::Group>,
    },
    /// Lint and type-check all Python and JavaScript.
    Lint,
    /// Kill loaded servers again and again, and check that nothing they acknowledged is lost.
    Crash {
        /// Begin with the last release's own server, and upgrade from it meanwhile.
        #[arg(long)]
        upgrade: bool,
        /// Such as `--kills 100 --seed 1`; see `-- --help`.
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        options: Vec<String>,
    },
    /// Measure two replicas on a throwaway PostgreSQL.
    BenchReplicas {
        /// Such as `--subscribers 1000`; see `-- --help`.
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        options: Vec<String>,
    },
    /// Measure durable steps beside Restate and DBOS.
    BenchSteps {
        /// Such as `--only peers`; see `-- --help`.
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        options: Vec<String>,
    },
    /// Measure what reads cost after long logs, on each store.
    BenchReads {
        /// Only the rows whose names contain this.
        filter: Option<String>,
    },
    /// Measure Triwire beside its peers, and print the table.
    Bench {
        /// Such as `send get --peers official`; see `-- --help`.
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        options: Vec<String>,
    },
    /// Lint each crate with each of its features alone, and with none, and count the lean set's dependencies.
    Features,
    /// Check that the API of the last release still works, with cargo-semver-checks.
    Semver,
    /// Look for input that breaks a parser, with cargo-fuzz.
    Fuzz {
        /// Only these targets.
        targets: Vec<String>,
        /// How long to give each.
        #[arg(long, default_value_t = 600)]
        seconds: u32,
    },
    /// Generate the Rust types from proto/.
    Codegen {
        /// Write nothing, and fail if the committed files are out of date.
        #[arg(long)]
        check: bool,
    },
}

fn main() -> anyhow::Result<()> {
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    match Command::parse() {
        Command::Test { filter } => test::run(filter.as_deref()),
        Command::Peers => peers::install_all(),
        Command::Interop { peers } => interop::run(&peers),
        Command::Lint => lint::run(),
        Command::Crash { upgrade, options } => crash::run(upgrade, &options),
        Command::BenchReplicas { options } => bench::replicas(&options),
        Command::BenchSteps { options } => bench::steps(&options),
        Command::BenchReads { filter } => bench::reads(filter.as_deref()),
        Command::Bench { options } => bench::run(&options),
        Command::Features => features::run(),
        Command::Semver => semver::run(),
        Command::Fuzz { targets, seconds } => fuzz::run(&targets, seconds),
        Command::Codegen { check: false } => shell::generate(&["sources"]),
        Command::Codegen { check: true } => shell::generate(&["sources", "--check"]),
    }
}
