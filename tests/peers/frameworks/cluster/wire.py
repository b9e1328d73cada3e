"""A2A 1.0 over JSON-RPC, with no extension and no SDK, so that no server meets its own client."""

import asyncio
import itertools
import json
import time
from collections.abc import AsyncIterator
from typing import Any

import httpx

Json = dict[str, Any]

PATIENCE = 15
RUNNING = {"SUBMITTED", "WORKING"}
NOT_FOUND = -32001
INTERNAL_ERROR = -32603


class Broken(Exception):
    """The call may or may not have taken effect."""


class Refused(Exception):
    """The server said no, with this code."""


def state(task: Json) -> str:
    return str(task["status"]["state"]).removeprefix("TASK_STATE_")


def chunks(*artifacts: Json) -> list[str]:
    """A server may join the parts of an artifact."""
    return "".join(part["text"] for artifact in artifacts for part in artifact["parts"]).split()


def counts_up(texts: list[str]) -> bool:
    return all(text.startswith(f"{index}:") for index, text in enumerate(texts))


async def attempts() -> AsyncIterator[int]:
    end = time.monotonic() + PATIENCE
    for attempt in itertools.count():
        yield attempt
        if time.monotonic() > end:
            return
        await asyncio.sleep(0.2)


def result(text: str | bytes) -> Json:
    reply = json.loads(text)
    if error := reply.get("error"):
        raise (Broken if error["code"] == INTERNAL_ERROR else Refused)(error["code"], error["message"])
    return dict(reply["result"])


class Wire:
    def __init__(self, http: httpx.AsyncClient) -> None:
        self.http = http
        self.resent: set[str] = set()

    async def replies(self, method: str, params: Json, attempt: int = 0) -> AsyncIterator[Json]:
        """The one reply of a call, or the events of a stream."""
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = {"a2a-version": "1.0", "x-attempt": str(attempt)}
        if attempt and "message" in params:
            self.resent.add(params["message"]["messageId"])
        try:
            async with self.http.stream("POST", "/", json=body, headers=headers) as response:
                if response.is_server_error:
                    raise Broken(response.status_code)
                if not response.headers["content-type"].startswith("text/event-stream"):
                    yield result(await response.aread())
                    return
                async for line in response.aiter_lines():
                    if line.startswith("data:"):
                        yield result(line.removeprefix("data:"))
        except httpx.TransportError as error:
            raise Broken(error) from error

    async def call(self, method: str, params: Json) -> Json:
        """Sends the very same request again while its outcome is unknown."""
        async for attempt in attempts():
            try:
                (reply,) = [reply async for reply in self.replies(method, params, attempt)]
                return reply
            except Broken:
                continue
        raise Broken(f"{method} got no answer")
