use triwire::{Server, ServerOptions};
use triwire_agents::Demo;

use crate::failure::Failure;

pub(crate) async fn demo(options: ServerOptions) -> Result<(), Failure> {
    let running = Server::new(Demo::card(), Demo).options(options).start().await?;
    let announcement = format!("{running}\nTry: triwire send -a {} \"hi\"", running.url());
    Ok(running.announce_until_signal(&announcement).await?)
}
