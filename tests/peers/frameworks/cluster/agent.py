"""The executor that every server runs. It notes each of its runs in the file `RUNS`, which outlives a kill."""

import asyncio
import json
import os
import secrets

from a2a.helpers.proto_helpers import new_task
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.tasks import TaskUpdater
from a2a.types import Part, TaskState


class Counter(AgentExecutor):
    """Takes `ask`, or `count CHUNKS MILLISECONDS`."""

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message and context.task_id and context.context_id
        # A run that the server starts again by itself has no request, and so no such header.
        attempt = context.call_context.state["headers"].get("x-attempt")
        note(context.message.message_id, context.task_id, attempt)
        if not context.current_task:
            state, history = TaskState.TASK_STATE_SUBMITTED, [context.message]
            await event_queue.enqueue_event(new_task(context.task_id, context.context_id, state, history=history))
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        if context.get_user_input() == "ask":
            return await updater.requires_input(updater.new_agent_message([Part(text="How far?")]))
        await updater.start_work()
        chunks, pause = map(int, context.get_user_input().split()[1:])
        # Like a model, it never says quite the same twice.
        mark = secrets.token_hex(4)
        for index in range(chunks):
            await asyncio.sleep(pause / 1000)
            part = Part(text=f"{index}:{mark} ")
            await updater.add_artifact([part], "out", append=index > 0, last_chunk=index + 1 == chunks)
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def note(message: str, task: str, attempt: str | None) -> None:
    with open(os.environ["RUNS"], "a") as runs:
        runs.write(json.dumps([message, task, attempt]) + "\n")


executor = Counter()
