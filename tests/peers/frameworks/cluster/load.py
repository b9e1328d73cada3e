"""Callers that each see one task through, and remember what they were told."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from wire import RUNNING, Broken, Json, Refused, Wire, attempts, chunks, counts_up, state

KINDS = ["send", "converse", "stream", "watch", "cancel"]


@dataclass
class Caller:
    name: str
    kind: str
    delay: float
    count: int
    pause: int

    task: str | None = None
    state: str = "SUBMITTED"
    streamed: set[str] = field(default_factory=set)
    subscriptions: int = 0
    saw_disorder: bool = False

    @staticmethod
    def draw(name: str, kind: str, random: Random) -> "Caller":
        # A blocking call must end well before nginx gives up on it.
        count = random.randint(1, 5 if kind in ("send", "converse") else 12)
        return Caller(name, kind, random.uniform(0, 2.5), count, random.randint(50, 120))

    async def run(self, wire: Wire) -> None:
        await asyncio.sleep(self.delay)
        work = f"count {self.count} {self.pause}"
        # What a caller gives up on shows in the check.
        with suppress(Broken, Refused):
            if self.kind == "send":
                await self.send(wire, work)
            elif self.kind == "converse":
                await self.send(wire, "ask")
                if self.state == "INPUT_REQUIRED":
                    await self.send(wire, work)
            elif self.kind == "stream":
                await self.stream(wire, work)
                await self.follow(wire)
            elif self.kind == "watch":
                await self.send(wire, work, at_once=True)
                await self.follow(wire)
            else:
                # It keeps writing, since the SDK learns of a cancel elsewhere when it next saves.
                # A second copy that nobody cancels must end by itself, before the check would call it stuck.
                await self.send(wire, "count 100 200", at_once=True)
                await asyncio.sleep(self.count * self.pause / 1000)
                self.learn(await wire.call("CancelTask", {"id": self.task}))

    def message(self, text: str) -> Json:
        message = {"messageId": f"{self.name} {text}", "role": "ROLE_USER", "parts": [{"text": text}]}
        return message | ({"taskId": self.task} if self.task else {})

    def learn(self, task: Json) -> None:
        self.task, self.state = task["id"], state(task)

    async def send(self, wire: Wire, text: str, at_once: bool = False) -> None:
        request = {"message": self.message(text), "configuration": {"returnImmediately": at_once}}
        self.learn((await wire.call("SendMessage", request))["task"])

    async def stream(self, wire: Wire, text: str) -> None:
        request = {"message": self.message(text)}
        async for attempt in attempts():
            with suppress(Broken):
                await self.listen(wire, "SendStreamingMessage", request, attempt)
            if self.task:
                return
        raise Broken("no stream began")

    async def follow(self, wire: Wire) -> None:
        async for _ in attempts():
            if self.state not in RUNNING:
                return
            try:
                # Keep-alives could hold the stream of a stuck task open for good.
                async with asyncio.timeout(10):
                    await self.listen(wire, "SubscribeToTask", {"id": self.task})
            except (Broken, TimeoutError):
                continue
            except Refused:
                self.learn(await wire.call("GetTask", {"id": self.task}))

    async def listen(self, wire: Wire, method: str, params: Json, attempt: int = 0) -> None:
        so_far: list[str] = []
        async for event in wire.replies(method, params, attempt):
            if task := event.get("task"):
                self.learn(task)
                self.subscriptions += method == "SubscribeToTask"
                so_far = chunks(*task.get("artifacts", []))
            elif update := event.get("artifactUpdate"):
                so_far = (so_far if update.get("append") else []) + chunks(update["artifact"])
            elif update := event.get("statusUpdate"):
                self.state = state(update)
            self.streamed.update(so_far)
            self.saw_disorder |= not counts_up(so_far)
