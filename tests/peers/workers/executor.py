"""An executor for either generation of a2a-sdk, for the tests of workers. executor.mjs does the same."""

import asyncio
from pathlib import Path

import triwire
from a2a import types
from a2a.server.agent_execution import AgentExecutor
from a2a.server.tasks import TaskUpdater

ABOUT = {
    "name": "Executor",
    "description": "Was written for its own SDK.",
    "version": "7",
    "capabilities": types.AgentCapabilities(extensions=[types.AgentExtension(uri="urn:example:tides")]),
    "default_input_modes": ["text"],
    "default_output_modes": ["text"],
    "skills": [types.AgentSkill(id="obey", name="Obey", description="Does as it is told.", tags=["test"])],
}

if hasattr(types, "TextPart"):
    from a2a.utils import new_agent_text_message as say
    from a2a.utils import new_task as first_task

    card = types.AgentCard(url="http://elsewhere.invalid/", **ABOUT)
    PAUSES = {types.TaskState.input_required: "input", types.TaskState.auth_required: "access"}
    WORKING = types.TaskState.working

    def text(words):
        return types.Part(root=types.TextPart(text=words))
else:
    from a2a.helpers import new_task_from_user_message as first_task
    from a2a.helpers import new_text_message as say

    card = types.AgentCard(supported_interfaces=[types.AgentInterface(url="http://elsewhere.invalid/")], **ABOUT)
    PAUSES = {types.TaskState.TASK_STATE_INPUT_REQUIRED: "input", types.TaskState.TASK_STATE_AUTH_REQUIRED: "access"}
    WORKING = types.TaskState.TASK_STATE_WORKING

    def text(words):
        return types.Part(text=words)


class Executor(AgentExecutor):
    async def execute(self, context, event_queue):
        said = context.get_user_input()
        if said == "reply":
            return await event_queue.enqueue_event(say("A plain reply."))
        if said == "nothing":
            return
        await event_queue.enqueue_event(context.current_task or first_task(context.message))
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        parts = list(context.message.parts)
        match said:
            case _ if context.current_task:
                parts = [text(f"{said} after a pause for {PAUSES[context.current_task.status.state]}")]
            case "ask":
                return await updater.requires_input(say("Which pier?"))
            case "sign in":
                return await updater.requires_auth(say("Sign in first."))
            case "wait for access":
                await updater.requires_auth(say("Sign in first."))
                while not Path("access").exists():
                    await asyncio.sleep(0.02)
            case "forever":
                await updater.start_work(say("Working"))
                await asyncio.Event().wait()
            case "who":
                call = context.call_context
                parts = [text(f"{call.user.user_name} {' '.join(context.requested_extensions)}")]
            case "form":
                parts = [text(await triwire.turn_of(context).ask("pier", "Which pier?"))]
        await updater.update_status(WORKING, say("Echoing"), metadata={"tide": "high"})
        await updater.add_artifact(parts, name="echo")
        await updater.complete()
        if said == "linger":
            await asyncio.sleep(600)

    async def cancel(self, context, event_queue):
        Path("effects").write_text(f"canceled {context.task_id}\n")
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


executor = Executor()
