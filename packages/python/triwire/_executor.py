"""An `AgentExecutor` of a2a-sdk, 1.x or 0.3, as its own server would call it."""

from typing import Any

from a2a import types
from a2a.auth.user import User
from a2a.server.agent_execution import RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.events import EventQueue
from a2a.utils import errors

from ._errors import Failure, TurnError
from ._scope import Scope
from ._turn import Caller, Json, Turn

IS_V03 = hasattr(types, "MessageSendParams")
if not IS_V03:
    from google.protobuf.json_format import MessageToDict, ParseDict

_PAYLOADS = {
    types.Task: "task",
    types.Message: "message",
    types.TaskStatusUpdateEvent: "statusUpdate",
    types.TaskArtifactUpdateEvent: "artifactUpdate",
}


def to_json(value: Any) -> Any:
    return value.model_dump(mode="json", by_alias=True, exclude_none=True) if IS_V03 else MessageToDict(value)


def _from_json(data: Json, name: str) -> Any:
    kind = getattr(types, name)
    return kind.model_validate(data) if IS_V03 else ParseDict(data, kind(), ignore_unknown_fields=True)


def is_card(value: Any) -> bool:
    return isinstance(value, types.AgentCard)


class _User(User):
    def __init__(self, caller: Caller) -> None:
        self.caller = caller

    @property
    def is_authenticated(self) -> bool:
        return True

    @property
    def user_name(self) -> str:
        return self.caller.name


class _Queue(EventQueue):
    def __init__(self, scope: Scope | None) -> None:
        self._scope = scope
        self.has_event = False

    async def enqueue_event(self, event: Any) -> None:
        self.has_event = True
        if self._scope is None:
            return
        frame = {"eventV03": to_json(event)} if IS_V03 else {"event": {_PAYLOADS[type(event)]: to_json(event)}}
        await self._scope.here().report(frame)

    async def close(self, immediate: bool = False) -> None:
        """Executors for 0.3 may close their queue. The turn ends when they return."""


def _context(turn: Turn, start: Json) -> RequestContext:
    state = {"headers": turn.headers, "claims": turn.caller.claims if turn.caller else {}, "turn": turn}
    call: Json = {"state": state, "tenant": turn.tenant, "requested_extensions": set(turn.extensions)}
    if turn.caller:
        call["user"] = _User(turn.caller)
    given = start["v03"] or start
    return RequestContext(
        call_context=ServerCallContext(**call),
        request=_from_json(given["request"], "MessageSendParams" if IS_V03 else "SendMessageRequest"),
        task_id=turn.task_id,
        context_id=turn.context_id,
        task=given["task"] and _from_json(given["task"], "Task"),
        related_tasks=[_from_json(task, "Task") for task in given["referencedTasks"]],
    )


async def execute(executor: Any, scope: Scope, turn: Turn, start: Json) -> None:
    queue = _Queue(scope)
    try:
        await executor.execute(_context(turn, start), queue)
    except getattr(errors, "ServerError" if IS_V03 else "A2AError") as refusal:
        # Its own server would show the caller this text.
        raise Failure(str(refusal)) from refusal
    if not queue.has_event:
        raise TurnError("the executor returned without an event")


async def cancel(executor: Any, turn: Turn, start: Json) -> None:
    """The task is canceled already, so its events go nowhere."""
    try:
        await executor.cancel(_context(turn, start), _Queue(None))
    except Exception as error:
        # Many executors say so that they cannot cancel, which is worth no traceback.
        raise TurnError(f"the executor's cancel raised {error!r}") from error
