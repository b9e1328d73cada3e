"""The conformance kit's scenarios, as an executor of a2a-sdk. The start of a message's id picks what it does."""

import asyncio

from a2a.helpers import new_data_part, new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.tasks import TaskUpdater
from a2a.types import Part

FILE = {"filename": "output.txt", "media_type": "text/plain"}
# The longer of two prefixes comes first.
ARTIFACTS = {
    "tck-artifact-text": Part(text="Generated text content"),
    "tck-artifact-data": new_data_part({"key": "value", "count": 42}),
    "tck-artifact-file-url": Part(url="https://example.com/output.txt", **FILE),
    "tck-artifact-file": Part(raw=b"Generated file content", **FILE),
    "tck-stream-artifact-file": Part(raw=b"Generated file content", **FILE),
    "tck-stream-": Part(text="Streamed text content"),
}


class Scenarios(AgentExecutor):
    async def execute(self, context, event_queue):
        is_for = context.message.message_id.startswith
        if is_for("tck-message-response"):
            return await event_queue.enqueue_event(new_text_message("Direct message response"))
        await event_queue.enqueue_event(context.current_task or new_task_from_user_message(context.message))
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        if is_for("tck-input-required"):
            return await updater.requires_input(new_text_message("Tell me more."))
        if is_for("tck-reject-task"):
            return await updater.reject(new_text_message("rejected"))

        if is_for("tck-stream-artifact-chunked"):
            await updater.add_artifact([Part(text="chunk-1 ")], "chunked")
            await updater.add_artifact([Part(text="chunk-2")], "chunked", append=True, last_chunk=True)
        elif prefix := next(filter(is_for, ARTIFACTS), None):
            await updater.add_artifact([ARTIFACTS[prefix]], last_chunk=True)
        elif is_for("test-resubscribe-message-id"):
            # The kit subscribes to this task while it works.
            await asyncio.sleep(4)
        else:
            return await updater.complete(new_text_message("Hello from TCK"))
        await updater.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()
