//! The interoperability matrix, printed as Markdown. It fails on anything but the known faults of peers.
//!
//! `cargo xtask test` runs the JavaScript and Python cells. `cargo xtask interop` installs the other peers too, and names
//! them in `INTEROP_PEERS`.

mod callers;
mod checks;
mod faults;
mod frameworks;
mod front_ends;
mod harbour;
mod ours;
mod peers;
mod report;
mod tapped;

use std::process::ExitCode;

use anyhow::Result;
use checks::Cell;
use ours::{Ours, TOKEN};
use peers::{Listening, SDKS, Sdk};
use report::{Report, Side};
use triwire::{Binding, ClientFactory, Credential};

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let groups = std::env::var("INTEROP_PEERS").unwrap_or("js,python".into());
    // The arguments are those of any test: flags, and perhaps a filter on names.
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments.iter().any(|argument| argument == "--list") {
        return Ok(ExitCode::SUCCESS);
    }
    let filter = arguments.iter().find(|argument| !argument.starts_with('-')).map_or("", String::as_str);
    let is_wanted = |group: &str, name: &str| {
        groups.split(',').any(|wanted| wanted == group) && format!("interop::{name}").contains(filter)
    };

    let mut report = Report::default();
    for sdk in SDKS.iter().filter(|sdk| is_wanted(sdk.group, sdk.name)) {
        as_server(sdk, &mut report).await?;
        if sdk.has_relay {
            as_client(sdk, &mut report).await?;
        }
    }
    for framework in frameworks::ALL.iter().filter(|framework| is_wanted(framework.name, framework.name)) {
        framework.run(&mut report).await?;
    }
    print!("{report}");
    if is_wanted("js", "tapped") && is_wanted("python", "tapped") {
        tapped::run().await?;
    }
    Ok(if report.is_green() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn as_server(sdk: &Sdk, report: &mut Report) -> Result<()> {
    let agent = Listening::start((sdk.command)("agent").env("TOKEN", TOKEN)).await?;
    for &binding in Binding::ALL {
        let connect = async |token: &str| {
            // Its gRPC has a port of its own, and so another origin.
            let factory = ClientFactory::new().prefer([binding]).credential(Credential::bearer(token));
            let card = factory.card(&agent.url).await?;
            let grpc = card.card.supported_interfaces.iter().find(|each| each.protocol_binding == "GRPC");
            let address = grpc.map(|grpc| format!("http://{}", grpc.url)).unwrap_or_default();
            factory.allow_credentials_at(&address)?.client(card)
        };
        let client = connect(TOKEN).await?;
        let chosen = client.interface().map(|interface| interface.protocol_binding.as_str());
        anyhow::ensure!(chosen == Some(binding.name()), "{} was called over {chosen:?}, not {binding}", sdk.name);
        let (admitted, stranger) = (client.clone(), connect("wrong").await?);
        let cell = Cell { client, admitted, stranger, witness: None, is_old: sdk.is_old };
        report.add(sdk.name, (sdk.label)(Side::Server), Side::Server, binding, cell.run().await);
    }
    Ok(())
}

async fn as_client(sdk: &Sdk, report: &mut Report) -> Result<()> {
    let relay = Listening::start(&mut (sdk.command)("relay")).await?;
    let (open, guarded) = (Ours::open().await?, Ours::guarded().await?);
    for &binding in Binding::ALL {
        let through_relay = |server: &Ours| relay.client(&server.url, binding, sdk.is_old);
        let with_token =
            |token| anyhow::Ok(through_relay(&guarded)?.with_parameter("authorization", &format!("Bearer {token}"))?);
        let cell = Cell {
            client: through_relay(&open)?,
            admitted: with_token(TOKEN)?,
            stranger: with_token("wrong")?,
            witness: Some(triwire::connect(&open.url).await?),
            is_old: sdk.is_old,
        };
        report.add(sdk.name, (sdk.label)(Side::Client), Side::Client, binding, cell.run().await);
    }
    Ok(())
}
