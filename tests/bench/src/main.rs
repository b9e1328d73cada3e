//! Measures A2A servers on loopback. `cargo xtask bench` builds them, and runs `bench table`.

mod clients;
mod floor;
mod load;
mod table;

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
enum Command {
    /// Start each server in turn, measure it, and print a Markdown table
    Table(table::Options),
    /// Run one scenario against a server that is running, and print its figures as JSON
    Load(load::Options),
    /// Be a bare axum server, with a constant answer to a send
    Floor {
        #[arg(long)]
        port: u16,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    match Command::parse() {
        Command::Table(options) => tokio::task::LocalSet::new().run_until(table::print(&options)).await,
        Command::Load(options) => {
            println!("{}", tokio::task::LocalSet::new().run_until(load::execute(&options)).await?);
            Ok(())
        }
        Command::Floor { port } => floor::serve(port).await,
    }
}
