"""Holding what callers were told against what the server has, and against the executor's notes."""

import asyncio
import json
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from load import Caller
from wire import NOT_FOUND, RUNNING, Json, Refused, Wire, chunks, counts_up, state

SETTLING = 30


async def running(wire: Wire) -> set[str]:
    found: set[str] = set()
    for name in RUNNING:
        request: Json = {"status": f"TASK_STATE_{name}", "pageSize": 100}
        while True:
            page = await wire.call("ListTasks", request)
            found.update(task["id"] for task in page.get("tasks", []))
            if not page.get("nextPageToken"):
                break
            request["pageToken"] = page["nextPageToken"]
    return found


async def settle(wire: Wire) -> set[str]:
    """Gives the tasks that still run after all replicas have long been well."""
    end = time.monotonic() + SETTLING
    while (stuck := await running(wire)) and time.monotonic() < end:
        await asyncio.sleep(1)
    return stuck


async def get(wire: Wire, task: str) -> Json | None:
    try:
        return await wire.call("GetTask", {"id": task})
    except Refused as refusal:
        if refusal.args[0] != NOT_FOUND:
            raise
        return None


def outcome(caller: Caller, task: Json | None) -> str:
    if task is None:
        return "lost"
    if state(task) in RUNNING:
        return "stuck"
    if state(task) == "COMPLETED":
        stored = chunks(*task.get("artifacts", []))
        return "right" if len(stored) == caller.count and counts_up(stored) else "other"
    if state(task) == "CANCELED" and caller.kind == "cancel":
        return "canceled"
    return "failed" if state(task) == "FAILED" else "other"


def repeats(notes: Path) -> tuple[int, int]:
    """Gives how many messages ran again because they were resent, and how many because the server chose to."""
    tasks: dict[str, set[str]] = defaultdict(set)
    requests: dict[str, set[str | None]] = defaultdict(set)
    rerun = set()
    for message, task, attempt in map(json.loads, notes.read_text().splitlines()):
        tasks[message].add(task)
        if attempt is None and requests[message]:
            rerun.add(message)
        requests[message].add(attempt)
    twice = sum(len(tasks[message]) > 1 or len(requests[message] - {None}) > 1 for message in tasks)
    return twice, len(rerun)


async def rescue(wire: Wire, stuck: set[str]) -> int:
    ended = 0
    for task in stuck:
        with suppress(Refused):
            ended += state(await wire.call("CancelTask", {"id": task})) == "CANCELED"
    return ended


async def check(wire: Wire, callers: list[Caller], notes: Path) -> dict[str, int]:
    stuck = await settle(wire)
    told = [(caller, await get(wire, caller.task)) for caller in callers if caller.task]
    outcomes = [outcome(caller, task) for caller, task in told]
    missing = replaced = changed = 0
    for caller, task in told:
        stored = chunks(*(task or {}).get("artifacts", []))
        if task and outcome(caller, task) == "other":
            print(f"{caller.name} ({caller.kind}, {caller.count} chunks) is {state(task)}: {stored}", file=sys.stderr)
        for chunk in caller.streamed - set(stored):
            is_replaced = bool(stored) and chunk.split(":")[1] != stored[0].split(":")[1]
            replaced, missing = replaced + is_replaced, missing + (not is_replaced)
        if task and caller.state in ("COMPLETED", "CANCELED", "FAILED"):
            changed += caller.state != state(task)
    twice, rerun = repeats(notes)
    return {
        "Callers": len(callers),
        "Tasks acknowledged": len(told),
        "… lost": outcomes.count("lost"),
        "… left working": outcomes.count("stuck"),
        "… failed": outcomes.count("failed"),
        "… completed with the right result": outcomes.count("right"),
        "… canceled as asked": outcomes.count("canceled"),
        "… with any other outcome": outcomes.count("other"),
        "Tasks left working that no caller knows of": len(stuck - {caller.task for caller in callers}),
        "Tasks left working that a cancel then ended": await rescue(wire, stuck),
        "Final states that changed after they were told": changed,
        "Subscriptions": sum(caller.subscriptions for caller in callers),
        "Callers whose stream skipped or repeated a chunk": sum(caller.saw_disorder for caller in callers),
        "Chunks seen in streams": sum(len(caller.streamed) for caller in callers),
        "… not stored": missing,
        "… replaced by those of a second run": replaced,
        "Messages resent": len(wire.resent),
        "… that ran twice for it": twice,
        "Messages that the server ran again by itself": rerun,
    }
