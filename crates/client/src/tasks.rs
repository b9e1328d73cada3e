//! Getting and following a task that exists.

use tokio::time::{Instant, sleep};
use triwire_core::log::Position;
use triwire_core::{
    Artifact, CallContext, EventStream, GetTaskRequest, Part, Request, Result, Service, ServiceExt, ServiceParameters,
    SubscribeToTaskRequest, Task, TaskState, resume,
};

use crate::answer::{self, Answer, Peer};
use crate::client::within;
use crate::follow::{Follower, Origin, Patience, is_refusal};
use crate::{Client, TaskStream};

impl Client {
    /// Gets a task as it stands, by its id or by a whole request.
    ///
    /// # Errors
    /// Those of [any call](Client). [`TaskNotFound`](triwire_core::ErrorKind::TaskNotFound) is also what another caller's task gives.
    pub async fn get_task(&self, request: impl Into<GetTaskRequest>) -> Result<Task> {
        let mut task = self.get_as_stored(request.into()).await?;
        self.bring_answer_forward(&mut task);
        Ok(task)
    }

    async fn get_as_stored(&self, request: GetTaskRequest) -> Result<Task> {
        self.outwait_budget(request, |request| ServiceExt::get_task(self, request)).await
    }

    /// [`Client::get_task`], but each text and each file that came in chunks is one part.
    ///
    /// A stored task does not show which parts were chunks. A Triwire server can replay the events of one that has
    /// ended; otherwise this goes by [`Artifact::join_chunks`], and warns of files that it joins.
    pub async fn get_joined(&self, request: impl Into<GetTaskRequest>) -> Result<Task> {
        let request = request.into();
        let tenant = request.tenant.clone();
        let mut task = self.get_task(request).await?;
        let agent = self.peer();
        if agent.is_triwire
            && agent.can_stream
            && task.state().is_terminal()
            && task.artifacts.iter().any(has_twin_files)
        {
            let replay = self.subscribe_after(SubscribeToTaskRequest::new(&task.id).with_tenant(tenant), 0).await?;
            let replayed = replay.changes().finish().await?.into_task().unwrap_or_default();
            return Ok(task.with_artifacts(replayed.artifacts));
        }
        for artifact in &mut task.artifacts {
            let had_twins = has_twin_files(artifact);
            let files = count_files(artifact);
            if had_twins && agent.can_stream
                || !agent.is_triwire && (agent.can_stream || answer::has_open_seam(artifact))
            {
                artifact.join_chunks();
            }
            if count_files(artifact) < files {
                let id = &artifact.artifact_id;
                self.settings
                    .warnings
                    .warn(&format!("taking files of one name in the artifact {id:?} for chunks of one"));
            }
        }
        Ok(task)
    }

    /// Streams a task as it stands, and then its events until it ends.
    pub async fn subscribe(&self, task: impl Into<SubscribeToTaskRequest>) -> Result<TaskStream> {
        self.open(task.into(), TaskState::is_terminal, Origin::Subscription, None).await
    }

    /// Streams exactly the events after one that [`TaskStream::position`] gave, also if the task has ended since.
    /// The stream's own [`task`](TaskStream::task) then holds only what they add.
    pub async fn subscribe_after(
        &self,
        task: impl Into<SubscribeToTaskRequest>,
        position: Position,
    ) -> Result<TaskStream> {
        self.open(task.into(), TaskState::is_terminal, Origin::Subscription, Some(position)).await
    }

    /// Streams a task as it stands, whatever its state, and then its events until it ends or pauses.
    pub async fn attach(&self, task: impl Into<SubscribeToTaskRequest>) -> Result<TaskStream> {
        self.open(task.into(), TaskState::is_settled, Origin::StandIn, None).await
    }

    /// [`Client::attach`], but an agent that is away gets the client's patience from the first try, as suits a program
    /// that has itself just restarted.
    pub async fn reattach(&self, task: impl Into<SubscribeToTaskRequest>) -> Result<TaskStream> {
        let task = task.into();
        let mut patience = Patience::new(self.settings.patience);
        loop {
            match self.attach(task.clone()).await {
                Err(error) => sleep(patience.after(error, Instant::now())?).await,
                attached => return attached,
            }
        }
    }

    /// A task, once it has ended or paused.
    ///
    /// # Errors
    /// As [`Client::get_task`]. A task that has failed is `Ok`, and after a timeout the task goes on.
    pub async fn wait(&self, task: impl Into<SubscribeToTaskRequest>) -> Result<Task> {
        let task = task.into();
        let wait = async { Ok(self.attach(task).await?.finish().await?.into_task().unwrap_or_default()) };
        within(self.settings.deadline(), wait).await
    }

    async fn open(
        &self,
        task: SubscribeToTaskRequest,
        ends: fn(TaskState) -> bool,
        origin: Origin,
        position: Option<Position>,
    ) -> Result<TaskStream> {
        self.ready().await?;
        let mut follower = self.follower(&task.id, ends);
        follower.position = position;
        let can_subscribe = follower.can_subscribe();
        let stream = TaskStream::of(self, &task.tenant, follower);
        if can_subscribe {
            match self.outwait_budget(task.clone(), |task| self.subscription(task, position)).await {
                // Servers refuse a finished task in each of these ways.
                Err(error) if origin == Origin::StandIn && is_refusal(error.kind()) => {}
                events => return Ok(stream.reading(events?, origin)),
            }
        }
        let stored = self.get_as_stored(GetTaskRequest::new(task.id).with_tenant(task.tenant)).await?;
        Ok(stream.beginning(|follower| follower.begin_polling(stored)))
    }

    pub(crate) fn follower(&self, id: &str, ends: fn(TaskState) -> bool) -> Follower {
        let answer = Answer::new(id.into(), self.peer(), ends, self.settings.warnings.clone());
        Follower::new(answer, Patience::new(self.settings.patience)).polling(self.settings.poll_interval)
    }

    pub(crate) fn peer(&self) -> Peer {
        Peer::of(self.card())
    }

    pub(crate) fn bring_answer_forward(&self, task: &mut Task) {
        if !self.peer().is_triwire {
            answer::bring_forward(task, &self.settings.warnings);
        }
    }

    pub(crate) async fn subscription(
        &self,
        task: SubscribeToTaskRequest,
        position: Option<Position>,
    ) -> Result<EventStream> {
        let mut context = self.resumable_context()?;
        context.locals.insert(triwire_v03::PlainSubscription::default());
        if let Some(position) = position {
            context.parameters.insert(ServiceParameters::LAST_EVENT_ID, &position.to_string())?;
        }
        self.call(context, Request::SubscribeToTask(task)).await?.response.try_into()
    }

    /// Asks for the positions of events, unless the card shows that the agent has none.
    pub(crate) fn resumable_context(&self) -> Result<CallContext> {
        let mut context = CallContext::default();
        if self.card().is_none() || self.peer().is_triwire {
            context.parameters.add_extension(resume::URI)?;
        }
        Ok(context)
    }
}

fn has_twin_files(artifact: &Artifact) -> bool {
    let is_named_file = |part: &Part| part.as_raw().is_some() && !part.filename.is_empty();
    artifact.parts.windows(2).any(|pair| pair.iter().all(is_named_file) && pair[0].filename == pair[1].filename)
}

fn count_files(artifact: &Artifact) -> usize {
    artifact.parts.iter().filter_map(Part::as_raw).count()
}
