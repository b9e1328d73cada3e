"""One turn of a task: its message, and the ways to report, wait and take steps."""

import inspect
import os
import tempfile
from collections.abc import AsyncIterable, Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar, overload

from . import _types
from ._scope import Scope

T = TypeVar("T")
Json = dict[str, Any]
Time = float | timedelta


class Part(dict[str, Any]):
    """A part as A2A's JSON has it, such as `Part(url=…, mediaType=…)`. Any other dict is data."""

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: Any, handler: Any) -> Any:
        """So that a type such as `list[Part]` can be what a step `returns`."""
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(cls, handler(Json))


# The only key of a step's stored result, if that was a `Part`.
_PART = "triwire/part"


@dataclass(frozen=True)
class Caller:
    """Somebody whom the server has authenticated."""

    realm: str
    name: str
    claims: Json


def part_of(content: Any) -> Json:
    if isinstance(content, Part):
        return content
    return {"text": content} if isinstance(content, str) else {"data": content}


def _seconds(time: Time) -> float:
    return time.total_seconds() if isinstance(time, timedelta) else time


class Turn:
    """Messages and tasks are dicts of A2A's JSON, and times are seconds or a `timedelta`.

    After a wait or a crash the agent runs again from the top, and each step that has finished gives its stored result.
    So effects go in steps, and while a wait is open so does anything slow. Names must be unique in the task.
    """

    def __init__(self, scope: Scope, start: Json) -> None:
        self._scope = scope
        self.task_id: str = start["taskId"]
        self.context_id: str = start["contextId"]
        self.message: Json = start["request"]["message"]
        self.metadata: Json = start["request"].get("metadata", {})
        """The request's own, which is not the message's."""
        self.referenced_tasks: list[Json] = start["referencedTasks"]
        self.caller = Caller(**start["caller"]) if start["caller"] else None
        self.tenant: str = start["tenant"]
        self.extensions: list[str] = start["extensions"]
        """Those that the card declares and the caller asked for."""
        self.headers: dict[str, str] = start["headers"]
        """The request's. A run that is resumed has none but those of its trace."""
        self.is_resumed: bool = start["isResumed"]

    @property
    def text(self) -> str:
        """The message's text parts, one to a line."""
        return "\n".join(part["text"] for part in self.message["parts"] if "text" in part)

    async def progress(self, text: str) -> None:
        """Says how the work is going."""
        status = {"state": "TASK_STATE_WORKING", "message": {"parts": [{"text": text}]}}
        await self._scope.here().report({"event": {"statusUpdate": {"status": status}}})

    async def artifact(self, content: Any, name: str = "") -> None:
        """Adds a result: text, a `Part`, or data."""
        await self._emit({"name": name, "parts": [part_of(content)]}, append=False, last=True)

    async def stream(self, name: str, pieces: AsyncIterable[str]) -> None:
        """Streams text into the artifact of this name, each piece as it comes."""
        has_begun = False
        async for piece in pieces:
            await self._emit({"artifactId": name, "name": name, "parts": [{"text": piece}]}, has_begun, last=False)
            has_begun = True
        await self._emit({"artifactId": name, "name": name, "parts": [{"text": ""}]}, has_begun, last=True)

    async def step(
        self,
        name: str,
        body: Callable[[str], Awaitable[Any] | Any],
        *,
        returns: Any = None,
        attempts: int | None = None,
        backoff: tuple[Time, Time] | None = None,
        timeout: Time | None = None,
        uninterruptible: bool = False,
        at_most_once: bool = False,
        or_park: bool = False,
    ) -> Any:
        """Does something whose result is stored. `body` gets an idempotency key, and is tried up to 10 times.

        The result comes back as JSON or a `Part`, or as the type `returns`. A body that is not async runs on the event
        loop, so give one that blocks to `asyncio.to_thread`.
        """

        async def attempt(key: str) -> Any:
            result = body(key)
            result = await result if inspect.isawaitable(result) else result
            return {_PART: result} if isinstance(result, Part) else result

        step = {
            "name": name,
            "attempts": attempts,
            "backoff": backoff and [_seconds(pause) for pause in backoff],
            "timeout": None if timeout is None else _seconds(timeout),
            "uninterruptible": uninterruptible,
            "atMostOnce": at_most_once,
            "orPark": or_park,
        }
        result = await self._scope.here().request({"step": step}, attempt)
        if isinstance(result, dict) and result.keys() == {_PART}:
            return Part(result[_PART])
        return _types.parse(returns, result)

    async def sleep(self, name: str, seconds: Time) -> None:
        """Waits this long, counted from when the task first came here. A task that only waits holds no memory."""
        await self._request("sleep", name=name, seconds=_seconds(seconds))

    async def wait_for(self, name: str, seconds: Time, returns: Any = None) -> Any:
        """Gives the value of the signal with this name, or raises `Timeout`."""
        return _types.parse(returns, await self._request("waitFor", name=name, seconds=_seconds(seconds)))

    @overload
    async def ask(self, name: str, question: str, *, person: bool = False) -> str: ...
    @overload
    async def ask(self, name: str, question: str, form: type[T], *, person: bool = False) -> T: ...
    @overload
    async def ask(self, name: str, question: str, form: Json, *, person: bool = False) -> Any: ...
    async def ask(self, name: str, question: str, form: Any = None, *, person: bool = False) -> Any:
        """Pauses the task until the caller's answer fits the form, which is a type or a JSON Schema."""
        schema = None if form is None else _types.schema_of(form)
        return _types.parse(
            form, await self._request("ask", name=name, question=question, schema=schema, person=person)
        )

    async def next_message(self) -> Json:
        """Waits for a further message to the working task. It needs `Agent(inbox=True)`."""
        return dict(await self._scope.here().request({"nextMessage": None}))

    async def write_file(self, path: str | os.PathLike[str], name: str = "", media_type: str | None = None) -> Part:
        """Stores a copy of this file, and gives the part that stands for it."""
        path = Path(path).absolute()
        return Part(await self._request("writeFile", path=str(path), name=name or path.name, mediaType=media_type))

    async def save_file(self, part: Json, path: str | os.PathLike[str]) -> None:
        """Writes a part's content to a file, whether it came inline or as this server's link."""
        await self._request("saveFile", part=part, path=os.path.abspath(path))

    async def read_file(self, part: Json) -> bytes:
        """The same, into memory."""
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "part")
            await self.save_file(part, path)
            return path.read_bytes()

    async def _request(self, kind: str, **fields: Any) -> Any:
        return await self._scope.here().request({kind: fields})

    async def _emit(self, artifact: Json, append: bool, last: bool) -> None:
        update = {"artifact": artifact, "append": append, "lastChunk": last}
        await self._scope.here().report({"event": {"artifactUpdate": update}})


def turn_of(context: Any) -> Turn:
    """The turn behind an executor's `RequestContext`, for steps, waits, forms and files."""
    turn: Turn = context.call_context.state["turn"]
    return turn
