"""Lines to the server. Those of one turn of the event loop leave in one write."""

import asyncio
import json
from typing import Any

from ._types import to_json

_MAX_LINE_BYTES = 64 << 20
_BATCH_BYTES = 16 << 10

encode = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=to_json).encode


class Outgoing:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._loop = asyncio.get_running_loop()
        self._batch = bytearray()

    def send(self, scope: int, frame: Any) -> None:
        line = encode([scope, frame])
        if len(line) >= _MAX_LINE_BYTES:
            raise ValueError(f"an event or a result can have at most {_MAX_LINE_BYTES} bytes; write a file")
        if not self._batch:
            self._loop.call_soon(self._flush)
        self._batch += f"{line}\n".encode()

    async def make_room(self, *, always_yield: bool) -> None:
        """Waits while the server is behind. An agent that only ever reports must still let others run."""
        if always_yield or len(self._batch) >= _BATCH_BYTES:
            await asyncio.sleep(0)
        await self._writer.drain()

    def _flush(self) -> None:
        self._writer.write(self._batch)
        self._batch = bytearray()
