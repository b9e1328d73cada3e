use std::time::Duration;

const MIB: usize = 1 << 20;

/// What a server or a client refuses. The limits are the same on every binding.
///
/// ```
/// let mut limits = triwire_core::Limits::default();
/// limits.request_bytes = 64 << 20;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The body of one request to a server: 16 MiB.
    pub request_bytes: usize,
    /// The bodies of all requests that a server is still reading, together: 256 MiB. The replies that callers have yet to
    /// read get as much again. Past it, stalled ones are dropped, and large ones are told to try again.
    pub pending_bytes: usize,
    /// One event that a client reads from a stream, after the first: 16 MiB. A server [splits](crate::split) a larger one.
    pub event_bytes: usize,
    /// One reply that a client reads, or the first event of a stream, since either may hold a whole task: 256 MiB.
    pub reply_bytes: usize,
    /// How deep data and metadata nest: 30. Protobuf readers stop at 100 levels, and spend three on each object.
    pub nesting: usize,
    /// Any id: 1 KiB.
    pub id_bytes: usize,
    /// How long a connection may take to send the headers of its next request: 10 s.
    pub header_timeout: Duration,
    /// How long a request may take to send its body: 60 s.
    pub body_timeout: Duration,
    /// How long a connection may take none of what a server is sending it: 60 s.
    pub write_timeout: Duration,
    /// How long a client waits on a stream that carries nothing, not even a keep-alive: 10 minutes.
    pub stream_idle_timeout: Duration,
    /// Tasks that a server runs at once: 100,000.
    pub running_tasks: usize,
    /// Streams that a server keeps open at once: 100,000.
    pub open_streams: usize,
    /// Webhooks on one task: 16.
    pub webhooks_per_task: usize,
    /// One task, counted as the memory that its content takes, with the progress messages of its present run: 128 MiB.
    pub task_bytes: usize,
    /// One checkpoint, or the value of one signal, counted in the same way: 1 MiB.
    pub checkpoint_bytes: usize,
    /// Calls that one caller makes in a second, which may also come all at once: no limit. Anonymous callers count as
    /// one, here and below.
    pub caller_rate: Option<u32>,
    /// Tasks that run at once for one caller: no limit but the server's.
    pub caller_running_tasks: Option<usize>,
    /// Streams that are open at once for one caller: no limit but the server's.
    pub caller_open_streams: Option<usize>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            request_bytes: 16 * MIB,
            pending_bytes: 256 * MIB,
            event_bytes: 16 * MIB,
            reply_bytes: 256 * MIB,
            nesting: 30,
            id_bytes: 1024,
            header_timeout: Duration::from_secs(10),
            body_timeout: Duration::from_secs(60),
            write_timeout: Duration::from_secs(60),
            stream_idle_timeout: Duration::from_secs(600),
            running_tasks: 100_000,
            open_streams: 100_000,
            webhooks_per_task: 16,
            task_bytes: 128 * MIB,
            checkpoint_bytes: MIB,
            caller_rate: None,
            caller_running_tasks: None,
            caller_open_streams: None,
        }
    }
}
