"""One piece of work for the server: a turn, a clean-up, or an attempt at a step."""

import asyncio
import contextvars
import itertools
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from . import _errors
from ._outgoing import Outgoing

# So many seconds with an open request and nothing else mean that it only waits.
_QUIET_BEATS = 2
# Enough turns of the event loop for a reply to reach an `asyncio.wait`.
_SETTLING_TURNS = 8

_request_ids = itertools.count(1)
_current: contextvars.ContextVar["Scope"] = contextvars.ContextVar("scope")


@dataclass
class Step:
    body: Callable[[str], Awaitable[Any]]
    owner: "Scope"
    context: contextvars.Context


# By the id of the request that asked for each.
steps: dict[int, Step] = {}


class Scope:
    def __init__(self, outgoing: Outgoing, number: int, owner: "Scope | None" = None) -> None:
        self._outgoing = outgoing
        self._number = number
        self._owner = owner
        self._requests: dict[int, asyncio.Future[Any]] = {}
        self._replies = 0
        self._quiet_beats = 0
        self._is_open = True

    async def run(self, work: Callable[[], Awaitable[Any]]) -> None:
        """Does the work, and tells the server how it ended."""
        _current.set(self)
        try:
            self._end_with(await work())
        except (Exception, SystemExit, asyncio.CancelledError) as error:  # noqa: BLE001 - each fails the work
            if self._is_open and not isinstance(error, _errors.TurnError):
                traceback.print_exc()
            self._send({"end": {"error": _errors.to_frame(error)}})
        finally:
            self.close()

    def close(self) -> None:
        self._is_open = False
        for reply in self._requests.values():
            reply.cancel()

    def here(self) -> "Scope":
        """The attempt of this turn that the caller runs in, or else the turn."""
        current = _current.get(self)
        return current if current._owner is self and current._is_open else self

    async def report(self, frame: dict[str, Any]) -> None:
        self._send(frame)
        await self._outgoing.make_room(always_yield=not self._is_open)

    async def request(self, request: dict[str, Any], body: Callable[[str], Awaitable[Any]] | None = None) -> Any:
        if not self._is_open:
            raise asyncio.CancelledError
        number = next(_request_ids)
        self._send({"request": [number, request]})
        reply = self._requests[number] = asyncio.get_running_loop().create_future()
        if body:
            steps[number] = Step(body, self, contextvars.copy_context())
        try:
            return await reply
        finally:
            steps.pop(number, None)
            if self._requests.pop(number, None):
                self._send({"abandon": number})

    async def take_reply(self, number: int, ended: dict[str, Any]) -> None:
        self._replies += 1
        self._quiet_beats = 0
        reply = self._requests.pop(number, None)
        if reply is None or reply.done():
            return
        if "error" in ended:
            reply.set_exception(_errors.from_frame(ended["error"]))
        else:
            reply.set_result(ended["value"])
        # A replay gets its replies all at once, and a race between them must end as it first did.
        for _ in range(_SETTLING_TURNS if self._requests else 0):
            await asyncio.sleep(0)

    def beat(self) -> None:
        self._quiet_beats += 1
        if self._requests and self._quiet_beats == _QUIET_BEATS:
            self._outgoing.send(self._number, {"idle": self._replies})

    def _end_with(self, value: Any) -> None:
        try:
            self._send({"end": {"value": value}})
        except (ImportError, TypeError, ValueError) as error:
            # Another attempt at a step would repeat its effect, and end the same way.
            raise _errors.Final(f"the result cannot be written as JSON: {error}") from error

    def _send(self, frame: dict[str, Any]) -> None:
        self._quiet_beats = 0
        if self._is_open:
            self._outgoing.send(self._number, frame)
