//! A throwaway S3 server: SeaweedFS, on loopback.

use std::ffi::OsStr;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Companion, eventually, steady_port};

const KEY: &str = "tests";
const SECRET: &str = "a secret for the tests";

/// A server with one bucket. Dropping it stops the server, and removes all that it holds.
#[derive(Debug)]
pub struct S3Server {
    _process: Companion,
    home: TempDir,
    endpoint: String,
    /// SeaweedFS's own view of the bucket, as a folder.
    filer: String,
    http: reqwest::Client,
}

impl S3Server {
    /// The place to give to `--files`.
    pub const PLACE: &str = "s3://agents/some/prefix";

    /// Starts `weed`, and waits until it stores an object.
    pub async fn start() -> Self {
        let installed = Command::new("weed").arg("version").output();
        installed.expect("SeaweedFS's `weed` is on the path");
        let home = tempfile::tempdir().unwrap();
        let credentials = json!([{ "accessKey": KEY, "secretKey": SECRET }]);
        let identities = json!({ "identities": [{ "name": KEY, "credentials": credentials, "actions": ["Admin"] }] });
        std::fs::write(home.path().join("s3.json"), identities.to_string()).unwrap();

        let [filer, s3] = [steady_port(), steady_port()];
        let mut flags = format!(
            "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none \
             -master.volumeSizeLimitMB=1024 -volume.max=32 -volume.minFreeSpace=0 -volume.port={} \
             -master.port={} -filer -filer.port={filer} -filer.localSocket=filer.sock \
             -s3 -s3.port={s3} -s3.port.iceberg=0 -s3.config=s3.json -s3.localSocket=s3.sock",
            steady_port(),
            steady_port(),
        );
        // It makes these in /tmp whatever it is told, and a kill leaves them there.
        let mut sockets = String::new();
        for part in ["master", "volume", "filer", "s3"] {
            let port = steady_port();
            flags += &format!(" -{part}.port.grpc={port}");
            sockets += &format!(" /tmp/seaweedfs-{part}-grpc-{port}.sock");
        }
        let mut shell = Command::new("sh");
        shell.current_dir(&home).env("SOCKETS", sockets);
        let script =
            r#"weed "$0" "$@" >weed.log 2>&1 & echo $! >weed.pid; read _; kill -KILL $!; wait; rm -f $SOCKETS"#;
        let server = Self {
            _process: Companion::start(shell, script, &Vec::from_iter(flags.split(' ').map(OsStr::new))),
            home,
            endpoint: format!("http://127.0.0.1:{s3}"),
            filer: format!("http://127.0.0.1:{filer}/buckets/agents"),
            http: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
        };
        eventually("SeaweedFS is ready", async || server.is_ready().await.then_some(())).await;
        server
    }

    async fn is_ready(&self) -> bool {
        // This makes the bucket too.
        let stored = async || self.http.put(format!("{}/ready", self.filer)).body(vec![0; 4096]).send().await;
        self.http.get(&self.endpoint).send().await.is_ok() && stored().await.is_ok_and(|it| it.status().is_success())
    }

    /// The variables by which a client reaches it.
    pub fn settings(&self) -> [(&'static str, &str); 3] {
        [("AWS_ENDPOINT_URL", &self.endpoint), ("AWS_ACCESS_KEY_ID", KEY), ("AWS_SECRET_ACCESS_KEY", SECRET)]
    }

    /// Sends it a signal, such as `STOP`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} $(cat weed.pid)");
        assert!(Command::new("sh").args(["-c", &kill]).current_dir(&self.home).status().unwrap().success());
    }

    /// How many multipart uploads have been neither completed nor aborted.
    pub async fn open_uploads(&self) -> usize {
        let listing = self.http.get(format!("{}/.uploads/", self.filer)).header("accept", "application/json");
        let listing: Value = listing.send().await.unwrap().json().await.unwrap_or_default();
        listing["Entries"].as_array().map_or(0, Vec::len)
    }
}
