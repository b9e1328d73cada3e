"""A worker of `triwire serve --python`. It takes the server's frames, and ends when the server does."""

import asyncio
import contextvars
import json
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from types import ModuleType
from typing import Any

from ._load import Loaded, find, load
from ._outgoing import Outgoing, encode
from ._scope import Scope, steps


class Worker:
    def __init__(self, loaded: Loaded, outgoing: Outgoing) -> None:
        self._loaded = loaded
        self._outgoing = outgoing
        self._open: dict[int, tuple[Scope, asyncio.Task[None]]] = {}

    async def take(self, number: int, kind: str, content: Any) -> None:
        if kind in ("run", "cleanUp"):
            scope = Scope(self._outgoing, number)
            work = self._loaded.run if kind == "run" else self._loaded.clean_up
            self._begin(number, scope, partial(work, scope, content), _traced(content["headers"]))
        elif kind == "attempt":
            # A step that is unknown has been abandoned, and the server is about to hear of that.
            if step := steps.get(content["request"]):
                scope = Scope(self._outgoing, number, step.owner)
                self._begin(number, scope, partial(step.body, content["key"]), step.context)
        elif number in self._open:
            scope, task = self._open[number]
            if kind == "reply":
                await scope.take_reply(*content)
            else:
                scope.close()
                if kind == "stop":
                    task.cancel()

    def _begin(
        self, number: int, scope: Scope, work: Callable[[], Awaitable[Any]], within: contextvars.Context
    ) -> None:
        task = within.run(asyncio.create_task, scope.run(work))
        self._open[number] = scope, task
        task.add_done_callback(lambda _: self._open.pop(number))

    def close(self) -> None:
        """The server has gone, so what is canceled from here on is no fault of the agent's."""
        for scope, _ in self._open.values():
            scope.close()

    async def beat(self) -> None:
        """The server replaces a worker whose event loop is stuck."""
        while True:
            await asyncio.sleep(1)
            self._outgoing.send(0, "alive")
            for scope, _ in self._open.values():
                scope.beat()


def _traced(headers: dict[str, str]) -> contextvars.Context:
    """A context in which OpenTelemetry's spans are children of the turn's, if the agent uses it."""
    within = contextvars.copy_context()
    if "traceparent" in headers and "opentelemetry" in sys.modules:
        from opentelemetry import context, propagate

        within.run(context.attach, propagate.extract(headers))
    return within


async def serve(module: ModuleType, found: Any, port: int, secret: str) -> None:
    loaded = await load(module, found)
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=sys.maxsize)
    writer.write(f"{secret}{encode(loaded.hello())}\n".encode())
    worker = Worker(loaded, Outgoing(writer))
    beating = asyncio.create_task(worker.beat())
    try:
        while (line := await reader.readline()).endswith(b"\n"):
            number, frame = json.loads(line)
            await worker.take(number, *frame.popitem())
    finally:
        beating.cancel()
        worker.close()


def main() -> None:
    if "TRIWIRE_WORKER" not in os.environ:
        raise SystemExit("The server starts this. Run: triwire serve --python MODULE:NAME")
    port, secret = os.environ.pop("TRIWIRE_WORKER").split()
    module, found = find(os.environ.pop("TRIWIRE_AGENT"))
    # A service manager signals every process at once, and turns must go on while the server drains.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        asyncio.run(serve(module, found, int(port), secret))
    except ConnectionResetError:
        raise SystemExit("The server has gone.") from None


main()
