//! From the calls in a recording to a script. The same task may show in many calls, at once too.

use std::collections::HashMap;

use triwire_core::log::Fold;
use triwire_core::stream_response::Payload;
use triwire_core::{Error, ErrorKind, Message, Request, Response, Result, StreamResponse, TaskState, TaskStatus};

use super::script::{Answer, RecordedTurn, Said, Script};
use super::work::WorkRecorder;
use crate::recording::Line;

#[derive(Default)]
pub(super) struct Compiler {
    script: Script,
    calls: HashMap<u64, OpenCall>,
    tasks: HashMap<String, TaskSoFar>,
    /// The latest turn of each context.
    contexts: HashMap<String, usize>,
    /// The turn of each call that was answered with a message, by the call's line.
    replies: HashMap<usize, usize>,
}

struct OpenCall {
    line: usize,
    request: Request,
    /// The task that it has turned out to be about, and the turn which that was in.
    task: Option<(String, usize)>,
    /// What it has shown while another stream was followed.
    unfollowed: Option<Fold>,
}

struct TaskSoFar {
    /// The index of its latest turn, and the id of the message that began that.
    turn: usize,
    message_id: String,
    /// The one stream whose events are taken. Those of any other would repeat them.
    followed: Option<u64>,
    work: WorkRecorder,
}

impl Compiler {
    pub(super) fn take(&mut self, exchange: u64, line: usize, content: Line<'_>) -> Result<()> {
        match content {
            Line::Start => self.end_all(),
            Line::Card(card) => self.script.card = Some(*card),
            Line::Call(request) => {
                if let Request::CancelTask(cancel) = &*request
                    && let Some(task) = self.tasks.get_mut(&cancel.id)
                {
                    task.work.expect_cancel();
                }
                self.calls.insert(exchange, OpenCall { line, request: *request, task: None, unfollowed: None });
            }
            Line::Result(json) => self.result(exchange, json)?,
            Line::Event(event) => self.event(exchange, &event),
            Line::Error(error) => self.error(exchange, error),
            Line::End => self.end(exchange),
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Script {
        self.end_all();
        for task in std::mem::take(&mut self.tasks).into_values() {
            self.end_turn(task);
        }
        self.script
    }

    fn result(&mut self, exchange: u64, json: &[u8]) -> Result<()> {
        let Some(call) = self.calls.get(&exchange) else { return Ok(()) };
        let event = match call.request.operation().response_from_json(json)? {
            Response::Sent(sent) => match sent.message().cloned() {
                Some(message) => StreamResponse::new().with_message(message),
                None => StreamResponse::new().with_task(sent.into_task().unwrap_or_default()),
            },
            Response::Task(task) => StreamResponse::new().with_task(task),
            Response::Card(card) => {
                self.script.extended_card = Some(card);
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.event(exchange, &event);
        Ok(())
    }

    fn event(&mut self, exchange: u64, event: &StreamResponse) {
        let Some(mut call) = self.calls.remove(&exchange) else { return };
        if call.task.is_none() {
            self.first_event(exchange, &mut call, event);
        }
        if let Some((id, _)) = &call.task
            && let Some(task) = self.tasks.get_mut(id)
        {
            let is_stream = call.request.operation().is_streaming();
            if let Some(fold) = &mut call.unfollowed {
                fold.observe(event);
            } else if task.followed == is_stream.then_some(exchange) {
                task.work.observe(event);
                if sent_message(&call.request).is_none() && matches!(event.payload, Some(Payload::Task(_))) {
                    task.work.looked();
                }
            }
        }
        self.calls.insert(exchange, call);
    }

    /// Finds the task that a call is about, and begins a turn if the call sent a new message.
    fn first_event(&mut self, exchange: u64, call: &mut OpenCall, event: &StreamResponse) {
        let message = sent_message(&call.request);
        let named = message.map(|message| &*message.task_id).filter(|id| !id.is_empty());
        let id = event.task_id().or(named).map(str::to_owned);
        match (message, &id, &event.payload) {
            (Some(message), None, Some(Payload::Message(reply))) => {
                return self.add_reply(call.line, message, reply);
            }
            // A message that is sent again gets its first task.
            (Some(message), Some(id), _)
                if self.tasks.get(id).is_none_or(|task| task.message_id != message.message_id) =>
            {
                self.begin_turn(call.line, message, id, context_of(event));
            }
            _ => {}
        }
        let Some((id, task)) = id.and_then(|id| self.tasks.get_mut(&id).map(|task| (id, task))) else { return };
        if call.request.operation().is_streaming() && *task.followed.get_or_insert(exchange) != exchange {
            call.unfollowed = Some(Fold::default());
        }
        call.task = Some((id, task.turn));
    }

    /// Some agents stream one message in pieces.
    fn add_reply(&mut self, line: usize, message: &Message, reply: &Message) {
        match self.replies.get(&line).map(|&turn| &mut self.script.turns[turn].answer) {
            Some(Answer::Reply(so_far)) => so_far.parts.extend_from_slice(&reply.parts),
            _ => {
                self.replies.insert(line, self.script.turns.len());
                self.add_turn(line, message, Answer::Reply(reply.clone()));
                let context = if reply.context_id.is_empty() { &message.context_id } else { &reply.context_id };
                self.contexts.insert(context.clone(), self.script.turns.len() - 1);
            }
        }
    }

    fn begin_turn(&mut self, line: usize, message: &Message, id: &str, context: &str) {
        self.add_turn(line, message, Answer::Work(Box::default()));
        let turn = self.script.turns.len() - 1;
        self.contexts.insert(context.into(), turn);
        let earlier = self.tasks.remove(id).map(|mut task| {
            // It took a message, so it had paused, even if the caller never looked.
            task.work.end_unless_seen(TaskStatus::new(TaskState::InputRequired));
            self.end_turn(task)
        });
        let work = earlier.unwrap_or_default();
        self.tasks.insert(id.into(), TaskSoFar { turn, message_id: message.message_id.clone(), followed: None, work });
    }

    /// Puts the work of a task's latest turn into the script, and gives the recorder for its next.
    fn end_turn(&mut self, mut task: TaskSoFar) -> WorkRecorder {
        self.script.turns[task.turn].answer = Answer::Work(Box::new(task.work.take_work()));
        task.work
    }

    fn add_turn(&mut self, line: usize, message: &Message, answer: Answer) {
        let in_task = self.tasks.get(&message.task_id).map(|task| task.turn);
        let in_context = self.contexts.get(&message.context_id).copied().filter(|_| !message.context_id.is_empty());
        let mut said = in_task.map(|turn| self.script.turns[turn].said.clone()).unwrap_or_default();
        said.push(Said::of(message));
        self.script.turns.push(RecordedTurn { line, said, follows: in_task.or(in_context), answer });
    }

    fn error(&mut self, exchange: u64, error: Error) {
        // These are about the caller or the connection, and not about what was asked.
        let is_incidental = matches!(
            error.kind(),
            ErrorKind::Unauthenticated | ErrorKind::Forbidden | ErrorKind::Unreachable | ErrorKind::Setup
        );
        let Some(call) = self.calls.get(&exchange).filter(|_| !is_incidental) else { return };
        if let Some((id, _)) = &call.task {
            if let Some(task) = self.tasks.get_mut(id).filter(|task| task.followed == Some(exchange)) {
                task.work
                    .end_unless_seen(TaskStatus::new(TaskState::Failed).with_message(Message::agent(error.message())));
            }
            return;
        }
        let line = call.line;
        match (sent_message(&call.request).cloned(), named_task(&call.request)) {
            (Some(message), _) if message.task_id.is_empty() || self.tasks.contains_key(&message.task_id) => {
                self.add_turn(line, &message, Answer::Refusal(error));
            }
            (None, Some(id)) if !self.tasks.contains_key(id) => {
                self.script.failed_calls.push((call.request.clone(), error))
            }
            _ => {}
        }
    }

    fn end(&mut self, exchange: u64) {
        let Some(OpenCall { task: Some((id, turn)), unfollowed, .. }) = self.calls.remove(&exchange) else { return };
        let Some(task) = self.tasks.get_mut(&id) else { return };
        task.followed.take_if(|followed| *followed == exchange);
        if let Some(fold) = unfollowed.filter(|_| task.followed.is_none() && task.turn == turn) {
            task.work.observe(&StreamResponse::new().with_task(fold.into_task()));
        }
    }

    fn end_all(&mut self) {
        let mut open: Vec<u64> = self.calls.keys().copied().collect();
        open.sort_unstable();
        for exchange in open {
            self.end(exchange);
        }
    }
}

fn sent_message(request: &Request) -> Option<&Message> {
    match request {
        Request::SendMessage(send) | Request::SendStreamingMessage(send) => send.message.as_ref(),
        _ => None,
    }
}

/// The task that a call gets, cancels or subscribes to.
pub(super) fn named_task(request: &Request) -> Option<&str> {
    match request {
        Request::GetTask(get) => Some(&get.id),
        Request::CancelTask(cancel) => Some(&cancel.id),
        Request::SubscribeToTask(subscribe) => Some(&subscribe.id),
        _ => None,
    }
}

pub(super) fn context_of(event: &StreamResponse) -> &str {
    match &event.payload {
        Some(Payload::Task(task)) => &task.context_id,
        Some(Payload::Message(message)) => &message.context_id,
        Some(Payload::StatusUpdate(update)) => &update.context_id,
        Some(Payload::ArtifactUpdate(update)) => &update.context_id,
        _ => "",
    }
}
