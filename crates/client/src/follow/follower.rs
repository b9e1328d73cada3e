//! The states, and the steps between them.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;
use triwire_core::log::Position;
use triwire_core::stream_response::Payload;
use triwire_core::{Error, ErrorKind, Event, Result, StreamResponse, Task, TaskState};

use super::{Action, Input, Origin, Patience};
use crate::answer::Answer;

/// A stream that stays open this long was a healthy one, even if it had nothing to say.
const STEADY: Duration = Duration::from_secs(1);
/// These take a few seconds, with their pauses.
const MOST_IDLE_GETS: u32 = 7;
/// How many subscriptions in a row may bring none of the last events of a turn that is over. A gateway that cuts every
/// stream does that for ever, and a server that is killed again and again does it a few times.
const LAST_CHANCES: u32 = 5;

/// The stream in hand.
#[derive(Clone, Copy, Debug)]
struct Connection {
    origin: Origin,
    opened: Instant,
    events: usize,
}

#[derive(Debug)]
enum State {
    /// The first task waits for the caller, who may yet ask for changes.
    Holding {
        task: Box<Task>,
        is_stored: bool,
    },
    Reading(Connection),
    Subscribing,
    /// `last_try` holds the error to give if this fails too.
    Getting {
        last_try: Option<Error>,
    },
    Confirming,
    Done,
}

#[derive(Debug)]
pub(crate) struct Follower {
    state: State,
    pub(crate) answer: Answer,
    /// Events for the caller.
    pub(crate) events: VecDeque<StreamResponse>,
    pub(crate) failure: Option<Error>,
    /// How far the events reach, on a server that says. With it, a cut loses nothing.
    pub(crate) position: Option<Position>,
    /// The position that the stream in hand was asked to go on from.
    resumed_from: Option<Position>,
    patience: Patience,
    /// The last subscription could not be opened.
    was_away: bool,
    can_subscribe: bool,
    /// How often to get the task, if the caller has said.
    poll_interval: Option<Duration>,
    /// The message answers a question, and some servers begin its stream with the pause that it ends.
    is_answering: bool,
    /// The task's state is that pause, and so does not end this turn.
    has_old_pause: bool,
    /// The agent's own copy of the task is to have the last word.
    is_in_doubt: bool,
    /// How many gets since the last event have shown that the turn is over. A subscription should then bring its last events.
    found_over: u32,
    /// If the stream closed after a plain message: how often the task has been found unchanged since.
    idle_gets: Option<u32>,
}

impl Follower {
    /// One that has yet to be told [how it begins](Follower::read).
    pub(crate) fn new(answer: Answer, patience: Patience) -> Self {
        Self {
            state: State::Done,
            can_subscribe: answer.agent.can_stream,
            answer,
            events: VecDeque::new(),
            failure: None,
            position: None,
            resumed_from: None,
            patience,
            was_away: false,
            poll_interval: None,
            is_answering: false,
            has_old_pause: false,
            is_in_doubt: false,
            found_over: 0,
            idle_gets: None,
        }
    }

    pub(crate) fn answering(self, is_answering: bool) -> Self {
        Self { is_answering, ..self }
    }

    pub(crate) fn polling(self, poll_interval: Option<Duration>) -> Self {
        Self { poll_interval, can_subscribe: self.can_subscribe && poll_interval.is_none(), ..self }
    }

    pub(crate) fn without_subscribing(self) -> Self {
        Self { can_subscribe: false, ..self }
    }

    pub(crate) fn can_subscribe(&self) -> bool {
        self.can_subscribe
    }

    /// Has the task fetched at the end, unless its server is known to stream all that it keeps.
    pub(crate) fn doubt(&mut self) {
        self.is_in_doubt |= !self.answer.agent.is_triwire;
    }

    /// Begins with a stream that is open.
    pub(crate) fn read(&mut self, origin: Origin, now: Instant) -> Action {
        if matches!(origin, Origin::Subscription | Origin::StandIn) && self.position.is_none() {
            self.answer.interrupt(false);
            // Without positions, an event may repeat what the snapshot before it held.
            self.is_in_doubt = true;
        }
        self.resumed_from = self.position;
        self.state = State::Reading(Connection { origin, opened: now, events: 0 });
        Action::Read
    }

    /// Begins with the task that a send gave.
    pub(crate) fn begin_with(&mut self, task: Task) -> Action {
        self.state = State::Holding { task: Box::new(task), is_stored: false };
        Action::Proceed
    }

    /// Begins with the task that a get gave, and never subscribes.
    pub(crate) fn begin_polling(&mut self, task: Task) -> Action {
        self.can_subscribe = false;
        self.state = State::Holding { task: Box::new(task), is_stored: true };
        Action::Proceed
    }

    /// Subscribes if that is possible, and otherwise gets the task.
    fn ask(&mut self, pause: Duration) -> Action {
        if !self.can_subscribe {
            return self.get(pause, None);
        }
        self.state = State::Subscribing;
        Action::Subscribe(pause)
    }

    fn ask_again(&mut self) -> Action {
        let pause = self.poll_interval.unwrap_or_else(|| self.patience.pause());
        self.ask(pause)
    }

    pub(crate) fn step(&mut self, input: Input, now: Instant) -> Action {
        match (std::mem::replace(&mut self.state, State::Done), input) {
            (State::Holding { task, is_stored: true }, Input::Wanted) => self.on_task(*task),
            (State::Holding { task, is_stored: false }, Input::Wanted) => self.on_sent(*task),
            (State::Reading(connection), Input::Event(event)) => self.on_event(connection, event),
            (State::Reading(connection), Input::Closed) => self.on_closed(connection, now),
            (State::Reading(connection), Input::Failed(error)) => self.on_broken(connection, error, now),
            (State::Subscribing, Input::Opened) => {
                // An opening alone proves little, since a gateway may open every stream and cut it at once.
                if std::mem::take(&mut self.was_away) {
                    self.patience.restore();
                }
                self.read(Origin::StandIn, now)
            }
            (State::Subscribing, Input::Failed(error)) if error.kind().is_retryable() => {
                self.was_away = true;
                self.retry(error, now)
            }
            // Servers refuse a finished task in many ways, and some refuse every subscription.
            (State::Subscribing, Input::Failed(_)) => self.poll(),
            (State::Getting { .. }, Input::Got(task)) => self.on_task(task),
            (State::Getting { last_try: Some(error) }, Input::Failed(_)) => self.fail(error),
            (State::Getting { last_try: None }, Input::Failed(error)) => self.on_failed_get(error, now),
            (State::Confirming, Input::Got(task)) => self.confirm(Ok(task), now),
            (State::Confirming, Input::Failed(error)) => self.confirm(Err(error), now),
            (state, input) => unreachable!("{input:?} cannot come while {state:?}"),
        }
    }

    fn on_sent(&mut self, task: Task) -> Action {
        self.observe(StreamResponse::new().with_task(task));
        match (self.is_over(), self.can_subscribe) {
            (true, _) => self.finish(),
            (false, true) => self.ask(Duration::ZERO),
            (false, false) => self.ask_again(),
        }
    }

    fn on_event(&mut self, connection: Connection, event: Event) -> Action {
        self.state = State::Reading(Connection { events: connection.events + 1, ..connection });
        self.patience.restore();
        let is_snapshot = matches!(event.response.payload, Some(Payload::Task(_)));
        let is_repeat = !is_snapshot && event.position.is_some() && event.position <= self.resumed_from;
        if !is_repeat {
            self.answer.agent.is_triwire |= event.position.is_some();
            self.position = event.position;
            self.found_over = 0;
            self.observe(event.response);
        }
        if !self.is_over() {
            return Action::Read;
        }
        match connection.origin {
            Origin::Given => Action::Read,
            // Nothing follows on such a subscription, and its server may hold it open for days.
            Origin::StandIn if self.position.is_some() || self.answer.state().is_paused() => self.finish(),
            _ => Action::Linger,
        }
    }

    fn observe(&mut self, event: StreamResponse) {
        let is_snapshot = matches!(event.payload, Some(Payload::Task(_)));
        let is_first_of_answer = std::mem::take(&mut self.is_answering) && is_snapshot;
        let follows_old_pause = self.has_old_pause && self.answer.ends_in_snapshot();
        if follows_old_pause {
            self.answer.begin_turn();
        }
        let Some(event) = self.answer.observe(event) else {
            // The same pause once more is the one that this turn has ended in.
            self.has_old_pause &= !is_snapshot;
            return;
        };
        if let Some(state) = event.state() {
            self.has_old_pause = is_first_of_answer && state.is_paused();
            if is_first_of_answer && !state.is_settled() {
                self.answer.begin_turn();
            }
        }
        if !is_snapshot {
            self.idle_gets = matches!(event.payload, Some(Payload::Message(_))).then_some(0);
        }
        self.patience.hurry();
        self.events.push_back(event);
    }

    fn is_over(&self) -> bool {
        (self.answer.ends)(self.answer.state()) && !self.has_old_pause
    }

    fn on_closed(&mut self, connection: Connection, now: Instant) -> Action {
        if connection.origin == Origin::Given || self.answer.id().is_empty() {
            return self.conclude_without_asking();
        }
        // Other servers close even a subscription when its task pauses. An old pause that nothing follows is a new one.
        let closes_at_pause = if self.has_old_pause { connection.events == 1 } else { self.position.is_none() };
        if self.is_over() || self.answer.state().is_paused() && closes_at_pause {
            return self.finish();
        }
        let is_empty = self.note_cut(connection, false, now);
        // A server that dies does not close its streams, so this one has nothing more to say.
        if is_empty && self.found_over > 0 {
            self.found_over = LAST_CHANCES;
        }
        match connection.origin {
            Origin::Send => self.retry(ended_early(self.answer.state()), now),
            _ if is_empty => self.get(Duration::ZERO, None),
            _ => self.ask_again(),
        }
    }

    fn on_broken(&mut self, connection: Connection, error: Error, now: Instant) -> Action {
        let is_retryable = error.kind().is_retryable();
        if connection.origin == Origin::Given || self.answer.id().is_empty() {
            return self.fail(error);
        }
        if self.is_over() {
            if !is_retryable {
                let state = self.answer.state();
                self.answer.warnings.warn(&format!("the stream ended in an error after the task was {state}: {error}"));
            }
            return self.finish();
        }
        if !is_retryable {
            // Some servers refuse a subscription only once its stream is open.
            let is_refused =
                connection.origin == Origin::StandIn && (connection.events == 0 || is_refusal(error.kind()));
            // An event is past our limit. A server that numbers its events has stored it, and a reply may be larger.
            let is_only_in_task = error.kind() == ErrorKind::TooLarge && self.position.is_some();
            return if is_refused || is_only_in_task { self.poll() } else { self.fail(error) };
        }
        self.idle_gets = None;
        let is_empty = self.note_cut(connection, true, now);
        match self.retry(error, now) {
            Action::Subscribe(pause) if is_empty => self.get(pause, None),
            action => action,
        }
    }

    /// Notes that a stream has ended before its task. Says whether it brought nothing where it should have.
    fn note_cut(&mut self, connection: Connection, broke: bool, now: Instant) -> bool {
        let lasted = now - connection.opened;
        if lasted >= STEADY.min(self.patience.limit) {
            self.patience.restore();
        }
        if self.position.is_none() {
            self.answer.interrupt(broke);
        }
        // A subscription that goes on from a position has nothing to say while its task is quiet.
        let may_be_quiet = self.position.is_some() && lasted >= STEADY && self.found_over == 0;
        connection.events == 0 && !may_be_quiet
    }

    /// The only stream that there can be has closed.
    fn conclude_without_asking(&mut self) -> Action {
        match self.answer.task().map(Task::state) {
            Some(state) if state.is_settled() => self.conclude(),
            Some(state) => self.fail(ended_early(state)),
            None if self.answer.has_messages() => self.conclude(),
            None => self.fail(Error::new(ErrorKind::InvalidAgentResponse, "the stream ended with no event")),
        }
    }

    fn retry(&mut self, error: Error, now: Instant) -> Action {
        match self.patience.after(error, now) {
            Ok(pause) => self.ask(pause),
            // What fails may be only streams, as behind some gateways.
            Err(error) if self.can_subscribe && !self.patience.limit.is_zero() => self.get(Duration::ZERO, Some(error)),
            Err(error) => self.fail(error),
        }
    }

    /// Gives up on subscriptions.
    fn poll(&mut self) -> Action {
        self.can_subscribe = false;
        self.get(Duration::ZERO, None)
    }

    fn get(&mut self, pause: Duration, last_try: Option<Error>) -> Action {
        self.state = State::Getting { last_try };
        Action::Get(pause)
    }

    fn on_task(&mut self, task: Task) -> Action {
        self.patience.restore();
        // With a position, the events themselves are still to be had. Once the task is over, they get a few more chances.
        if self.position.is_some() && self.can_subscribe {
            let is_over = (self.answer.ends)(task.state());
            if is_over && self.found_over == 0 {
                self.patience.hurry();
            }
            self.found_over += u32::from(is_over);
            if self.found_over <= LAST_CHANCES {
                return self.ask_again();
            }
            // The caller's position was that of the last event.
            if self.answer.task().is_none() {
                return self.conclude();
            }
        }
        let was = self.answer.state();
        self.position = None;
        self.answer.interrupt(false);
        self.observe(StreamResponse::new().with_task(task));
        let state = self.answer.state();
        if self.is_over() || state.is_paused() && self.can_subscribe {
            return self.finish();
        }
        // The official Python SDK for 0.3 ends a stream at any message, and leaves the task as it is for good.
        self.idle_gets = if state == was { self.idle_gets.map(|gets| gets + 1) } else { None };
        if self.idle_gets == Some(MOST_IDLE_GETS) && self.answer.is_one_message() {
            self.answer.conclude_as_reply();
            return Action::Stop;
        }
        self.ask_again()
    }

    fn on_failed_get(&mut self, error: Error, now: Instant) -> Action {
        let lacks_get = matches!(error.kind(), ErrorKind::UnsupportedOperation | ErrorKind::MethodNotFound);
        if error.kind().is_retryable() {
            return self.retry(error, now);
        }
        match self.answer.task().map(Task::state) {
            None => self.fail(error),
            Some(state) if lacks_get && self.can_subscribe => self.retry(ended_early(state), now),
            Some(state) => {
                let message = format!("the task was last seen {state}, and cannot be fetched: {}", error.message());
                self.fail(Error::new(error.kind(), message).with_metadata("taskId", self.answer.id()))
            }
        }
    }

    /// The turn is over. Asks for the agent's own copy of the task, if that may have more than the events did.
    fn finish(&mut self) -> Action {
        let has_nothing = self.answer.state() == TaskState::Completed
            && !self.answer.agent.is_triwire
            && !self.answer.has_messages()
            && self.answer.task().is_some_and(|task| task.artifacts.is_empty());
        if self.position.is_some() || self.answer.ends_in_snapshot() || !(self.is_in_doubt || has_nothing) {
            return self.conclude();
        }
        self.state = State::Confirming;
        if self.answer.is_behind() { Action::Get(Duration::ZERO) } else { Action::Confirm }
    }

    fn confirm(&mut self, stored: Result<Task>, now: Instant) -> Action {
        let error = match stored {
            Ok(task)
                if task.state() == self.answer.state() || self.answer.is_behind() && task.state().is_terminal() =>
            {
                self.events.extend(self.answer.confirm(task));
                return self.conclude();
            }
            // The events have told everything, as far as anybody knows.
            _ if !self.answer.is_behind() => return self.conclude(),
            // A store may lag behind its stream.
            Ok(task) => Error::new(ErrorKind::Unavailable, format!("the agent's copy of the task is {}", task.state())),
            Err(error) => error,
        };
        match self.patience.after(error, now) {
            Ok(pause) => {
                self.state = State::Confirming;
                Action::Get(pause)
            }
            Err(error) if error.kind().is_retryable() => self.fail(error),
            Err(error) => {
                self.answer.warnings.warn(&format!("events may be missing, and the task cannot be fetched: {error}"));
                self.conclude()
            }
        }
    }

    fn conclude(&mut self) -> Action {
        self.state = State::Done;
        match self.answer.conclude() {
            Ok(snapshot) => self.events.extend(snapshot),
            Err(error) => self.failure = Some(error.with_metadata("taskId", self.answer.id())),
        }
        Action::Stop
    }

    fn fail(&mut self, mut error: Error) -> Action {
        // Any other error is the agent's own, and the same on every binding.
        if error.kind().is_retryable() && !self.answer.id().is_empty() {
            error = error.with_metadata("taskId", self.answer.id());
        }
        self.failure = Some(error);
        self.state = State::Done;
        Action::Stop
    }
}

fn ended_early(state: TaskState) -> Error {
    Error::new(ErrorKind::Unreachable, format!("the stream ended while the task was {state}"))
}

pub(crate) fn is_refusal(kind: ErrorKind) -> bool {
    use ErrorKind::{InvalidParams, MethodNotFound, TaskNotFound, UnsupportedOperation};
    matches!(kind, UnsupportedOperation | InvalidParams | TaskNotFound | MethodNotFound)
}
