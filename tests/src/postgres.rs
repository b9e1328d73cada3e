//! Throwaway PostgreSQL servers, from the installed programs.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use tokio_postgres::{Client, NoTls};

use crate::steady_port;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| {
    let output = Command::new("pg_config").arg("--bindir").output().expect("PostgreSQL is installed");
    String::from_utf8_lossy(&output.stdout).trim().into()
});

/// A server in a temporary directory, which listens only at a socket there.
#[derive(Debug)]
pub struct Postgres {
    /// Where its files and its socket are.
    pub home: PathBuf,
    /// The number of its socket, and its port if `listen_addresses` is set.
    pub port: u16,
    is_root: bool,
    _janitor: Companion,
}

/// A shell that tidies up when this is dropped, or however else this process ends.
#[derive(Debug)]
pub struct Companion(Child);

impl Companion {
    /// `script` waits with `read`, and has these arguments from `$0` on.
    pub(crate) fn start(mut shell: Command, script: &str, arguments: &[&OsStr]) -> Self {
        shell.args(["-c", script]).args(arguments).process_group(0);
        Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Companion {
    fn drop(&mut self) {
        let _waiting_closes_its_input = self.0.wait();
    }
}

impl Postgres {
    /// Makes one, to be given its files and then [started](Self::start).
    pub fn create() -> Self {
        let home = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir().unwrap().keep();
        let is_root = home.metadata().unwrap().uid() == 0;
        if is_root {
            std::os::unix::fs::chown(&home, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let script = r#"read _; "$0" stop -D data -m immediate; rm -rf "$1""#;
        let arguments = [PROGRAMS.join("pg_ctl").into_os_string(), home.clone().into()];
        let _janitor = Companion::start(unprivileged("sh", &home, is_root), script, &[&arguments[0], &arguments[1]]);
        let server = Self { home, port: steady_port(), is_root, _janitor };
        server
            .run("initdb", &["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]);
        server
    }

    /// Makes one and starts it, with these lines of postgresql.conf.
    pub fn with(settings: &str) -> Self {
        let server = Self::create();
        server.configure(settings);
        server.start();
        server
    }

    /// Gives it these lines of postgresql.conf.
    pub fn configure(&self, settings: &str) {
        let place =
            format!("listen_addresses = ''\nport = {}\nunix_socket_directories = '{}'", self.port, self.home.display());
        self.write("data/postgresql.conf", &format!("{place}\n{settings}\n"));
    }

    /// Writes a file that only the server's user can read.
    pub fn write(&self, name: &str, text: &str) {
        let mut file = std::fs::File::create(self.home.join(name)).unwrap();
        file.set_permissions(PermissionsExt::from_mode(0o600)).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        if self.is_root {
            std::os::unix::fs::fchown(file, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    /// Starts it, and waits until it answers.
    pub fn start(&self) {
        self.run("pg_ctl", &["start", "-D", "data", "-l", "log"]);
    }

    /// Stops it as a crash would, so that it must recover when it starts.
    pub fn crash(&self) {
        self.run("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]);
    }

    /// Its URL, which has a query already.
    pub fn url(&self) -> String {
        format!("postgres://postgres@{}/postgres?connect_timeout=60", self.socket(self.port))
    }

    /// A socket in its directory, as a URL's host and port.
    pub fn socket(&self, port: u16) -> String {
        format!("{}:{port}", self.home.display().to_string().replace('/', "%2F"))
    }

    /// Runs another server as the same user and in the same directory, with its output in the file `PROGRAM.log`.
    pub fn beside(&self, program: &str, arguments: &[&str]) -> Companion {
        let script = r#"PATH="$PATH:/usr/sbin"; "$0" "$@" >"$0.log" 2>&1 & read _; kill $!; wait"#;
        let arguments = Vec::from_iter([&program].into_iter().chain(arguments).map(OsStr::new));
        Companion::start(unprivileged("sh", &self.home, self.is_root), script, &arguments)
    }

    /// A connection as its superuser.
    pub async fn connect(&self) -> Client {
        connect(&self.url()).await
    }

    fn run(&self, program: &str, arguments: &[&str]) {
        let output = unprivileged(PROGRAMS.join(program), &self.home, self.is_root).args(arguments).output();
        let output = output.expect("PostgreSQL is installed");
        let log = || std::fs::read_to_string(self.home.join("log")).unwrap_or_default();
        assert!(output.status.success(), "{program}: {}{}", String::from_utf8_lossy(&output.stderr), log());
    }
}

fn unprivileged(program: impl AsRef<OsStr>, home: &Path, is_root: bool) -> Command {
    let mut command = Command::new(program);
    if is_root {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(home);
    command
}

async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

/// A name for a new schema in the database of `TRIWIRE_TEST_POSTGRES`, or else in a server that this process's tests
/// share.
#[derive(Debug)]
pub struct Schema {
    /// The name.
    pub name: String,
    database: String,
    outlives_us: bool,
}

impl Schema {
    /// Another name.
    #[expect(clippy::new_without_default)]
    pub fn new() -> Self {
        static SHARED: LazyLock<Postgres> =
            LazyLock::new(|| Postgres::with("fsync = off\nautovacuum = off\nmax_connections = 1000"));
        let given = std::env::var("TRIWIRE_TEST_POSTGRES").ok();
        let name = format!("test_{:016x}", fastrand::u64(..));
        Self { name, outlives_us: given.is_some(), database: given.unwrap_or_else(|| SHARED.url()) }
    }

    /// The URL of a store there.
    pub fn url(&self) -> String {
        format!("{}{}schema={}", self.database, if self.database.contains('?') { '&' } else { '?' }, self.name)
    }

    /// A connection that looks for tables there.
    pub async fn connect(&self) -> Client {
        let client = connect(&self.database).await;
        client.batch_execute(&format!("SET search_path = {}", self.name)).await.unwrap();
        client
    }
}

impl Drop for Schema {
    fn drop(&mut self) {
        if self.outlives_us {
            let remove =
                async { self.connect().await.batch_execute(&format!("DROP SCHEMA {} CASCADE", self.name)).await };
            let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            let _only_untidy = std::thread::scope(|scope| scope.spawn(|| runtime().block_on(remove)).join());
        }
    }
}
