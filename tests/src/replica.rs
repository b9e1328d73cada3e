//! A server on PostgreSQL that shares nothing else with its test, so that it can be frozen or killed.

use std::ops::Deref;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use triwire::{Binding, Client, Running, Server, ServerOptions};

use crate::{LoopbackNetwork, client_of};

/// A server with one thread of its own. It dereferences to a JSON-RPC client of it, and dropping it is a crash.
#[derive(Debug)]
pub struct Replica {
    client: Client,
    running: Option<Running>,
    runtime: Option<Runtime>,
}

impl Replica {
    /// Starts it on the store at this URL, with further flags of [`ServerOptions`].
    pub async fn start(server: Server, url: &str, flags: &[&str]) -> Self {
        let flags = ["--store", url, "--push-allow=127.0.0.1"].into_iter().chain(flags.iter().copied());
        let server = server.options(ServerOptions::parse(flags).unwrap()).push(|push| {
            push.network = Arc::new(LoopbackNetwork);
            push.first_retry = Duration::from_millis(20);
        });
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        match runtime.spawn(server.bind("127.0.0.1:0")).await.unwrap() {
            Ok(running) => {
                Self { client: client_of(&running, Binding::JsonRpc), running: Some(running), runtime: Some(runtime) }
            }
            Err(error) => {
                runtime.shutdown_background();
                panic!("the replica did not start: {error}")
            }
        }
    }

    /// The server.
    pub fn running(&self) -> &Running {
        self.running.as_ref().unwrap()
    }

    /// Stops it dead, with its connections open, until what this gives is dropped.
    pub async fn freeze(&self) -> impl Sized + use<> {
        let ((froze, frozen), (thaw, thawed)) = (oneshot::channel(), mpsc::channel::<()>());
        self.runtime.as_ref().unwrap().spawn(async move { froze.send(()).map(|()| thawed.recv()) });
        frozen.await.unwrap();
        thaw
    }

    /// Shuts it down as SIGTERM would.
    pub async fn stop(mut self) {
        self.runtime.as_ref().unwrap().spawn(self.running.take().unwrap().shutdown()).await.unwrap();
    }
}

impl Deref for Replica {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}
