//! Starting another program, so that it learns none of our secrets and never outlives us.

#[cfg(any(feature = "exec", feature = "mcp"))]
mod stderr;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::str::FromStr;
use std::{fmt, io};

use tokio::process::{Child, ChildStdin, Command};
use triwire_core::{Error, ErrorKind, Result};

const INHERITED: &str = "PATH HOME USER LANG LC_ALL LC_CTYPE TZ TMPDIR VIRTUAL_ENV \
                         APPDATA COMSPEC LOCALAPPDATA PATHEXT SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE";

/// A shell script that leads the program's process group, and reads a pipe that only we can write. When we end, even by
/// SIGKILL, the pipe closes and the script ends the group: SIGTERM first, and SIGKILL 2 s later. A line on the pipe
/// means that the program has exited, so its leftover children are killed at once.
#[cfg(unix)]
const WATCHDOG: &str = "trap '' HUP INT TERM; read -r _ || { kill -s TERM 0; sleep 2; }; kill -s KILL 0";

/// A command line, split into words once as a shell would split it, and never given to a shell.
///
/// Of our environment it gets only what says where things are and which language to speak, such as `PATH`, `HOME` and
/// `LANG`. On Unix its whole process group ends when it is no longer needed or when this process dies, which takes
/// `/bin/sh`. Elsewhere only the program itself is ended, and only while this process lives.
#[derive(Clone)]
pub struct Program {
    name: String,
    path: PathBuf,
    arguments: Vec<OsString>,
    environment: BTreeMap<String, OsString>,
}

/// Fails if the line cannot be split, or its first word is no program.
impl FromStr for Program {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        // On Windows a backslash is part of a path, so a NUL stands in for it during the split.
        let backslash = if cfg!(windows) { "\0" } else { "\\" };
        let words = shlex::split(&line.replace('\\', backslash));
        let words = words.ok_or_else(|| Error::setup("the command has an unclosed quote"))?;
        let words: Vec<_> = words.iter().map(|word| word.replace(backslash, "\\")).collect();
        let (name, arguments) = words.split_first().ok_or_else(|| Error::setup("the command is empty"))?;
        let mut program = Self::new(name)?;
        program.arguments.extend(arguments.iter().map(OsString::from));
        Ok(program)
    }
}

impl Program {
    /// The program with this name on the `PATH`, or at this path.
    ///
    /// # Errors
    ///
    /// If there is none, or it is a script whose `#!` line cannot work.
    pub fn new(name: impl AsRef<Path>) -> Result<Self> {
        let name = name.as_ref();
        let missing =
            |_| Error::setup(format!("there is no executable file {name:?}; for a script, name its interpreter first"));
        let path = which::which(name).map_err(missing)?;
        if has_unusable_shebang(&path) {
            return Err(Error::setup(format!(
                "{name:?} cannot run: save it with LF line endings, and without a byte order mark"
            )));
        }
        let name = name.display().to_string();
        let mut program = Self { name, path, arguments: Vec::new(), environment: BTreeMap::new() };
        for name in INHERITED.split(' ') {
            program = program.inherit(name);
        }
        // Python would otherwise hold its output back until it exits, and on Windows use another encoding.
        Ok(program.env("PYTHONUNBUFFERED", "1").env("PYTHONUTF8", "1"))
    }

    /// Adds an argument.
    #[must_use]
    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Sets a variable in its environment.
    #[must_use]
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment.insert(name.into(), value.into());
        self
    }

    /// Passes on one more of our own variables, if it is set.
    #[must_use]
    pub fn inherit(mut self, name: &str) -> Self {
        self.environment.extend(std::env::var_os(name).map(|value| (name.into(), value)));
        self
    }

    /// The command's first word.
    pub fn name(&self) -> &str {
        &self.name
    }

    #[cfg(any(feature = "exec", feature = "mcp"))]
    pub(crate) fn start(&self) -> Result<(Process, ChildStdin, tokio::process::ChildStdout)> {
        let mut process = self.spawn([Stdio::piped(), Stdio::piped(), Stdio::piped()])?;
        let child = &mut process.child;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(input), Some(output), Some(errors)) = pipes else { unreachable!("all three are piped") };
        tokio::spawn(stderr::log(self.name.clone(), errors));
        Ok((process, input, output))
    }

    /// Starts it with no input, and with all that it prints on our standard error.
    #[cfg(feature = "worker")]
    pub(crate) fn start_printing(&self) -> Result<Process> {
        self.spawn([Stdio::null(), io::stderr().into(), Stdio::inherit()])
    }

    fn spawn(&self, [input, output, errors]: [Stdio; 3]) -> Result<Process> {
        let cannot_start =
            |name: &str, cause: &io::Error| Error::caused_by(ErrorKind::Setup, format!("cannot start {name}"), cause);
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).env_clear().envs(&self.environment).stdin(input).stdout(output).stderr(errors);
        let watchdog_pipe = start_watchdog(&mut command).map_err(|cause| cannot_start("/bin/sh", &cause))?;
        let child = command.spawn().map_err(|cause| cannot_start(&self.name, &cause))?;
        Ok(Process { child, watchdog_pipe })
    }
}

/// Whether a script begins with a byte order mark, or its `#!` line ends in CR. The system would report those only at
/// the start, as a missing file or an unknown format.
fn has_unusable_shebang(path: &Path) -> bool {
    let mut head = [0; 256];
    let _may_be_unreadable = File::open(path).and_then(|mut file| file.read(&mut head));
    let line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    line.starts_with("\u{feff}#!".as_bytes()) || line.starts_with(b"#!") && line.ends_with(b"\r")
}

/// Shows only the path, since arguments and variables may be secrets.
impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Program").field("path", &self.path).finish_non_exhaustive()
    }
}

/// A running program. Dropping it ends the program and its children.
#[cfg_attr(
    not(any(feature = "exec", feature = "worker")),
    expect(dead_code, reason = "an MCP server is only ever dropped")
)]
pub(crate) struct Process {
    child: Child,
    watchdog_pipe: Option<ChildStdin>,
}

#[cfg(any(feature = "exec", feature = "worker"))]
impl Process {
    /// Waits for the program to exit, and ends the children that it leaves behind.
    pub(crate) async fn wait(&mut self) -> io::Result<std::process::ExitStatus> {
        let status = self.child.wait().await?;
        if let Some(mut watchdog_pipe) = self.watchdog_pipe.take() {
            let _program_may_have_killed_its_group =
                tokio::io::AsyncWriteExt::write_all(&mut watchdog_pipe, b"\n").await;
        }
        Ok(status)
    }

    /// Ends the program and its children, and waits until the program has gone.
    pub(crate) async fn stop(mut self) {
        self.watchdog_pipe = None;
        // The watchdog cannot reach a program that has left its process group.
        if tokio::time::timeout(std::time::Duration::from_secs(3), self.child.wait()).await.is_err() {
            let _may_have_exited_since = self.child.kill().await;
        }
    }
}

#[cfg(unix)]
fn start_watchdog(command: &mut Command) -> io::Result<Option<ChildStdin>> {
    let mut watchdog = Command::new("/bin/sh");
    watchdog.args(["-c", WATCHDOG]).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    let mut watchdog =
        watchdog.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    command.process_group(watchdog.id().expect("it has not been waited for").cast_signed());
    Ok(watchdog.stdin.take())
}

#[cfg(not(unix))]
fn start_watchdog(command: &mut Command) -> io::Result<Option<ChildStdin>> {
    command.kill_on_drop(true);
    Ok(None)
}
