//! What is measured.

use super::credentials::Credentials;
use super::server::Peer;
use crate::load::CALLGRIND;

#[derive(Default)]
pub struct Row {
    pub name: String,
    pub scenario: &'static str,
    /// The field of the scenario's report that is shown.
    pub figure: &'static str,
    pub unit: &'static str,
    pub more_is_better: bool,
    pub goal: &'static str,
    pub load_flags: Vec<String>,
    /// These two apply to Triwire alone, so the peers' cells are their plain figures.
    pub our_load_flags: Vec<String>,
    pub server_flags: Vec<String>,
    pub peer_settings: Vec<(&'static str, u64)>,
    /// Those who cannot do this, or would take many minutes over it.
    without: &'static [Peer],
}

const SCRIPTED: &[Peer] = &[Peer::Js, Peer::Python];
const ALL_PEERS: &[Peer] = &[Peer::Official, Peer::Community, Peer::Js, Peer::Python];
const CPU: (&str, &str) = ("cpu_us_per_op", "CPU µs");
const CPU_PER_EVENT: (&str, &str) = ("cpu_us_per_event", "CPU µs an event");

impl Row {
    fn new(name: impl Into<String>, scenario: &'static str, (figure, unit): (&'static str, &'static str)) -> Self {
        Self { name: name.into(), scenario, figure, unit, ..Self::default() }
    }

    fn load(mut self, flag: impl Into<String>) -> Self {
        self.load_flags.push(flag.into());
        self
    }

    fn goal(self, goal: &'static str) -> Self {
        Self { goal, ..self }
    }

    fn without(self, without: &'static [Peer]) -> Self {
        Self { without, ..self }
    }

    /// The command that the server runs under, if any.
    pub fn wrapper(&self) -> &'static [&'static str] {
        if self.scenario == "counted-send" { &CALLGRIND } else { &[] }
    }

    pub fn is_for(&self, peer: Peer) -> bool {
        match peer {
            Peer::Floor => ["send jsonrpc", "send rest"].contains(&self.name.as_str()),
            // The client rows measure this program, which neither of our profiles builds.
            Peer::JsWorker | Peer::PythonWorker | Peer::Release => self.scenario != "client",
            _ => !self.without.contains(&peer),
        }
    }
}

pub fn all(credentials: &Credentials) -> Vec<Row> {
    let on_each_binding = |name: &str, row: &dyn Fn(String, &str) -> Row| {
        ["jsonrpc", "rest", "grpc"]
            .map(|binding| row(format!("{name} {binding}"), binding).load(format!("--binding={binding}")))
    };
    let stream = |name: String, chunks: u64| Row {
        peer_settings: vec![("PEER_QUEUE", chunks + 8)],
        ..Row::new(name, "stream", CPU_PER_EVENT).load(format!("--count={chunks}"))
    };
    let sqlite = |row: Row| Row { server_flags: vec!["--store=sqlite:tasks.db".into()], ..row.without(SCRIPTED) };
    let guarded = |name: &str, (server_flags, our_load_flags): (Vec<String>, Vec<String>)| Row {
        server_flags,
        our_load_flags,
        ..Row::new(name, "send", CPU).without(ALL_PEERS)
    };
    let client = |name: String, figure| Row::new(name, "client", figure).goal("1").without(&ALL_PEERS[1..]);
    let idle = |count: u32| {
        Row::new(format!("idle {count}"), "idle", ("kib_per_stream", "KiB a stream")).load(format!("--count={count}"))
    };
    let memory = |name: &str, figure| Row::new(name, "memory", figure).load("--count=400000").without(SCRIPTED);
    let send_goal = |binding: &str| if binding == "grpc" { "0.6" } else { "0.5" };
    let mut rows = Vec::new();
    rows.extend(on_each_binding("send", &|name, on| Row::new(name, "send", CPU).goal(send_goal(on))));
    rows.extend(on_each_binding("full send", &|name, on| {
        Row::new(name, "full-send", CPU).load("--count=400000").goal(send_goal(on)).without(SCRIPTED)
    }));
    for (what, figure, goal) in [
        ("instructions", "instructions", "0.25"),
        ("code misses", "code_misses", "0.6"),
        ("data misses", "data_misses", "0.25"),
    ] {
        rows.extend(on_each_binding(&format!("callgrind {what}"), &|name, on| {
            let row = Row::new(name, "counted-send", (figure, "a send")).load("--count=3000").without(&ALL_PEERS[1..]);
            if on == "grpc" { row } else { row.goal(goal) }
        }));
    }
    rows.extend(on_each_binding("get", &|name, on| {
        Row::new(name, "get", CPU).goal(if on == "grpc" { "0.8" } else { "0.85" })
    }));
    rows.extend(on_each_binding("stream 10000", &|name, _| {
        stream(name, 10_000).goal("0.25").without(&[Peer::Official, Peer::Js, Peer::Python])
    }));
    rows.extend(on_each_binding("stream 100000", &|name, _| stream(name, 100_000).without(ALL_PEERS)));
    rows.push(stream("stream 1000 jsonrpc".into(), 1000));
    rows.extend(on_each_binding("big", &|name, _| Row::new(name, "big", CPU).goal("0.4")));
    rows.extend([
        idle(2000).goal("0.5"),
        idle(10_000).without(&[Peer::Python]),
        Row { peer_settings: vec![("PEER_MAX_TASKS", 100_000)], ..Row::new("list 50000", "list", CPU) }
            .load("--count=50000")
            .goal("0.5")
            .without(SCRIPTED),
        memory("memory, 400000 tasks", ("filled_mib", "MiB")),
        memory("memory of a finished echo", ("bytes_per_kept_task", "B")).goal("1000 B"),
        memory("memory, growth in the second half", ("late_bytes_per_task", "B a task")),
        sqlite(Row::new("sqlite send", "send", CPU).goal("2")),
        sqlite(Row {
            more_is_better: true,
            ..Row::new("sqlite rate", "send", ("ops_per_s", "sends a second")).goal("≥ 0.6")
        }),
        Row::new("p99 at half the best peer's rate", "paced", ("p99_ms", "ms")).without(SCRIPTED),
        Row::new("first chunk", "first-chunk", ("p50_ms", "ms")),
        Row::new("fanout to 1000", "fanout", CPU_PER_EVENT).goal("0.5").without(SCRIPTED),
        Row::new("context of 1000 turns", "send", CPU).load("--turns=1000").load("--connections=8").without(SCRIPTED),
        guarded("jwt send", credentials.jwt()),
        guarded("tls send", credentials.tls()),
    ]);
    rows.extend(on_each_binding("client call", &|name, _| client(name, CPU)));
    rows.extend(on_each_binding("client event", &|name, _| client(name, CPU_PER_EVENT)));
    rows.push(
        Row::new("soak", "soak", ("late_mib", "MiB grown in the second half")).load("--seconds=600").without(ALL_PEERS),
    );
    rows
}
