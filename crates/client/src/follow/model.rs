//! The follower against a model of an agent and its network, under a clock of the test's own.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use tokio::time::Instant;
use triwire_core::log::Fold;
use triwire_core::{
    Artifact, Error, ErrorKind, Event, Message, Part, StreamResponse, Task, TaskArtifactUpdateEvent, TaskState,
    TaskStatus, TaskStatusUpdateEvent,
};
use triwire_http::client::Warnings;

use super::{Action, Follower, Input, Origin, Patience};
use crate::Change;
use crate::answer::{Answer, Peer};

const SEEDS: u64 = 250;
const PATIENCE: Duration = Duration::from_secs(60);
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);

/// What a server does with a subscription.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Subscriptions {
    GoOnFromPosition,
    BeginWithSnapshot,
    RepeatChunkOfSnapshot,
    HaveNoSnapshot,
    AreEmpty,
    AreRefused,
    AreUnavailable,
}

const KINDS: [Subscriptions; 7] = {
    use Subscriptions::*;
    [GoOnFromPosition, BeginWithSnapshot, RepeatChunkOfSnapshot, HaveNoSnapshot, AreEmpty, AreRefused, AreUnavailable]
};

struct World {
    rng: Rng,
    subscriptions: Subscriptions,
    keeps_artifacts: bool,
    /// The task's events, and when each happens.
    log: Vec<(Duration, StreamResponse)>,
    now: Duration,
    /// The server cannot be reached before this.
    down_until: Duration,
    /// It never comes back from the first cut after this.
    dies_after: Duration,
    died_at: Option<Duration>,
    connection: Connection,
}

#[derive(Default)]
struct Connection {
    first: Option<Event>,
    /// The place in the log of the next event.
    next: usize,
    cut_at: Duration,
}

fn status(task_id: &str, state: TaskState) -> StreamResponse {
    let status = TaskStatus::new(state).with_message(Message::agent(format!("{task_id}: {state}")));
    StreamResponse::new().with_status_update(TaskStatusUpdateEvent::new(task_id, "c", status))
}

fn chunk(task_id: &str, text: &str, append: bool) -> StreamResponse {
    let update = TaskArtifactUpdateEvent::new(task_id, "c", Artifact::new("a", [Part::text(text)]));
    StreamResponse::new().with_artifact_update(update.with_append(append))
}

impl World {
    fn new(seed: u64, subscriptions: Subscriptions) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut events = vec![StreamResponse::new().with_task(Task::new("t", TaskStatus::new(TaskState::Working)))];
        for index in 0..rng.usize(1..12) {
            events.extend(rng.bool().then(|| status("t", TaskState::Working)));
            events.push(chunk("t", &format!("{index}-"), index > 0));
        }
        events.push(status("t", [TaskState::Completed, TaskState::InputRequired][rng.usize(..2)]));
        let mut at = Duration::ZERO;
        let log = events.into_iter().map(|event| {
            let happens = at;
            at += Self::some_time(&mut rng);
            (happens, event)
        });
        let log = log.collect();
        let connection = Connection { cut_at: Self::some_time(&mut rng), ..Connection::default() };
        let now = Duration::ZERO;
        let down_until = Duration::ZERO;
        let dies_after = Duration::MAX;
        Self { rng, subscriptions, keeps_artifacts: true, log, now, down_until, dies_after, died_at: None, connection }
    }

    /// From no time to a silence that outlasts both the patience and the idle timeout.
    fn some_time(rng: &mut Rng) -> Duration {
        let longest = [1, 100, 5_000, 100_000, 900_000][rng.usize(..5)];
        Duration::from_millis(rng.u64(..longest))
    }

    fn text(&self) -> String {
        self.log.iter().map(|(_, event)| event.text()).collect()
    }

    fn happened(&self) -> usize {
        self.log.partition_point(|(at, _)| *at <= self.now)
    }

    fn snapshot(&self) -> Task {
        let mut fold = Fold::default();
        self.log[..self.happened()].iter().for_each(|(_, event)| fold.observe(event));
        let mut task = fold.into_task();
        task.artifacts.retain(|_| self.keeps_artifacts);
        task
    }

    fn perform(&mut self, action: Action, position: Option<u64>) -> Input {
        let pause = if let Action::Subscribe(pause) | Action::Get(pause) = action { pause } else { Duration::ZERO };
        self.now += pause + Duration::from_millis(1);
        match action {
            Action::Read | Action::Linger => self.read(),
            _ if self.now < self.down_until => Input::Failed(Error::new(ErrorKind::Unreachable, "down")),
            Action::Subscribe(_) => self.subscribe(position),
            _ => Input::Got(self.snapshot()),
        }
    }

    fn subscribe(&mut self, position: Option<u64>) -> Input {
        let happened = self.happened();
        let cut_at = self.now + Self::some_time(&mut self.rng);
        let first = Some(Event::new(StreamResponse::new().with_task(self.snapshot()), None));
        self.connection = match self.subscriptions {
            // A cache on the way may repeat a few events.
            Subscriptions::GoOnFromPosition => {
                let next = usize::try_from(position.unwrap()).unwrap().saturating_sub(self.rng.usize(..3)).max(1);
                Connection { first: None, next, cut_at }
            }
            Subscriptions::AreEmpty => Connection { first: None, next: self.log.len(), cut_at },
            Subscriptions::AreUnavailable => return Input::Failed(Error::new(ErrorKind::Unavailable, "no streams")),
            _ if self.subscriptions == Subscriptions::AreRefused || self.snapshot().state().is_terminal() => {
                return Input::Failed(Error::new(ErrorKind::UnsupportedOperation, "refused"));
            }
            Subscriptions::HaveNoSnapshot => Connection { first: None, next: happened, cut_at },
            Subscriptions::RepeatChunkOfSnapshot => Connection { first, next: (happened - 1).max(1), cut_at },
            _ => Connection { first, next: happened, cut_at },
        };
        Input::Opened
    }

    fn read(&mut self) -> Input {
        if let Some(first) = self.connection.first.take() {
            return Input::Event(first);
        }
        let place = self.connection.next;
        let has_positions = self.subscriptions == Subscriptions::GoOnFromPosition;
        let Some((at, event)) = self.log.get(place).cloned() else { return Input::Closed };
        if place > 0 && !has_positions && self.rng.u8(..8) == 0 {
            let strays = [status("other", TaskState::Completed), chunk("other", "stray", true)];
            return Input::Event(Event::new(strays[self.rng.usize(..2)].clone(), None));
        }
        if at.min(self.connection.cut_at) > self.now + IDLE_TIMEOUT {
            self.now += IDLE_TIMEOUT;
            return Input::Failed(Error::new(ErrorKind::Timeout, "silent"));
        }
        if place > 0 && at >= self.connection.cut_at {
            return self.cut();
        }
        (self.now, self.connection.next) = (self.now.max(at), place + 1);
        Input::Event(Event::new(event, has_positions.then_some(place as u64 + 1)))
    }

    fn cut(&mut self) -> Input {
        self.now = self.now.max(self.connection.cut_at);
        if self.now >= self.dies_after {
            (self.down_until, self.died_at) = (Duration::MAX, Some(self.now));
        } else if self.rng.u8(..4) == 0 {
            self.down_until = self.now + Duration::from_secs(self.rng.u64(..PATIENCE.as_secs() - 5));
        }
        if self.rng.bool() { Input::Closed } else { Input::Failed(Error::new(ErrorKind::Unreachable, "cut")) }
    }
}

struct Followed {
    follower: Follower,
    changes: Vec<Change>,
    warnings: Vec<String>,
}

fn follow(world: &mut World, seed: u64) -> Followed {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let listener = heard.clone();
    let warnings = Warnings::heard_by(move |warning| listener.lock().push(warning.to_owned()));
    let mut answer = Answer::new(String::new(), Peer::of(None), TaskState::is_settled, warnings);
    answer.keep_changes();
    let mut follower = Follower::new(answer, Patience::seeded(PATIENCE, seed));
    let start = Instant::now();
    let mut action = follower.read(Origin::Send, start);
    while action != Action::Stop {
        assert!(world.now < world.log.last().unwrap().0 + 3 * PATIENCE, "seed {seed} never ends");
        let input = world.perform(action, follower.position);
        action = follower.step(input, start + world.now);
    }
    let changes = std::iter::from_fn(|| follower.answer.next_change()).collect();
    let warnings = heard.lock().iter().filter(|warning| !warning.contains("another task")).cloned().collect();
    Followed { follower, changes, warnings }
}

impl Followed {
    fn text(&self) -> String {
        self.follower.answer.task().unwrap().artifacts.iter().map(Artifact::text).collect()
    }

    fn text_of_changes(&self) -> String {
        let mut fold = Fold::default();
        for change in &self.changes {
            if let Change::Artifact { artifact, append, .. } = change {
                fold.add_joining(artifact, *append);
            }
        }
        fold.task().artifacts.iter().map(Artifact::text).collect()
    }
}

fn each_world() -> impl Iterator<Item = (u64, World)> {
    KINDS.into_iter().flat_map(|kind| (0..SEEDS).map(move |seed| (seed, World::new(seed, kind))))
}

#[test]
fn the_whole_answer_comes_through_any_cuts_silences_repeats_and_strays() {
    for (seed, mut world) in each_world() {
        let followed = follow(&mut world, seed);
        let case = format!("{:?}, seed {seed}", world.subscriptions);
        assert_eq!((&followed.follower.failure, &followed.warnings), (&None, &Vec::new()), "{case}");
        assert_eq!([followed.text(), followed.text_of_changes()], [world.text(), world.text()], "{case}");
        let is_end = |change: &Change| matches!(change, Change::Status(status) if status.state().is_settled());
        assert_eq!(followed.changes.iter().position(is_end), Some(followed.changes.len() - 1), "{case}");
        assert_eq!(followed.changes.iter().rposition(|change| *change == Change::Begun), Some(0), "{case}");
    }
}

#[test]
fn with_positions_each_event_comes_once() {
    for seed in 0..SEEDS {
        let mut world = World::new(seed, Subscriptions::GoOnFromPosition);
        let events = follow(&mut world, seed).follower.events;
        assert!(events.iter().eq(world.log.iter().map(|(_, event)| event)), "seed {seed}");
    }
}

#[test]
fn half_an_answer_is_never_a_silent_success_from_an_agent_that_keeps_none() {
    let mut failures = 0;
    for (seed, mut world) in each_world() {
        world.keeps_artifacts = false;
        world.log.last_mut().unwrap().1 = StreamResponse::new().with_status_update(TaskStatusUpdateEvent::new(
            "t",
            "c",
            TaskStatus::new(TaskState::Completed),
        ));
        let followed = follow(&mut world, seed);
        let is_named = followed.follower.failure.is_some() || !followed.warnings.is_empty();
        assert!(is_named || followed.text() == world.text(), "{:?}, seed {seed}", world.subscriptions);
        failures += usize::from(followed.follower.failure.is_some());
    }
    assert!(failures > 100, "the model cuts too few answers: {failures}");
}

#[test]
fn a_server_that_stays_away_gets_the_whole_patience_however_many_cuts_came_before() {
    let mut deaths = 0;
    for (seed, mut world) in each_world().filter(|(_, world)| world.subscriptions == Subscriptions::GoOnFromPosition) {
        world.dies_after = world.log.last().unwrap().0 / 2;
        let failure = follow(&mut world, seed).follower.failure;
        let Some(died_at) = world.died_at else { continue };
        assert_eq!(failure.unwrap().metadata()["taskId"], "t", "seed {seed}");
        let waited = world.now - died_at;
        let slack = Duration::from_secs(5);
        assert!(PATIENCE - slack < waited && waited < PATIENCE + slack, "seed {seed}: {waited:?}");
        deaths += 1;
    }
    assert!(deaths > 100, "the model kills too few servers: {deaths}");
}

#[test]
fn each_event_of_a_finished_task_comes_although_its_server_dies_as_one_stream_after_another_opens() {
    let mut world = World::new(1, Subscriptions::GoOnFromPosition);
    world.now = world.log.last().unwrap().0;
    let answer = Answer::new(String::new(), Peer::of(None), TaskState::is_settled, Warnings::default());
    let mut follower = Follower::new(answer, Patience::seeded(PATIENCE, 1));
    let now = Instant::now();
    let mut action = follower.read(Origin::Send, now);
    let mut reads = 0;
    while action != Action::Stop {
        let input = match action {
            Action::Subscribe(_) => Input::Opened,
            Action::Get(_) => Input::Got(world.snapshot()),
            _ => {
                reads += 1;
                let position = follower.position.unwrap_or(0);
                match world.log.get(position as usize) {
                    Some((_, event)) if reads % 5 == 1 => Input::Event(Event::new(event.clone(), Some(position + 1))),
                    _ => Input::Failed(Error::new(ErrorKind::Unreachable, "cut")),
                }
            }
        };
        action = follower.step(input, now);
    }
    assert_eq!((follower.position, follower.events.len()), (Some(world.log.len() as u64), world.log.len()));
}
