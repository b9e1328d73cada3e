"""The peer agent on the official Python SDK 0.3."""

import asyncio
from typing import Any

import httpx
from a2a import types
from a2a.grpc import a2a_pb2_grpc
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.apps import A2AStarletteApplication
from a2a.server.apps.rest.rest_adapter import RESTAdapter
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.tasks import (
    BasePushNotificationSender,
    InMemoryPushNotificationConfigStore,
    InMemoryTaskStore,
    TaskUpdater,
)
from a2a.utils import new_agent_text_message, new_task
from a2a.utils.errors import ServerError
from plumbing import CARD, TOKEN, command, guarded, listen


class Agent(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        text = "" if context.current_task else context.get_user_input()
        if text.startswith("reply "):
            return await event_queue.enqueue_event(new_agent_text_message(text.removeprefix("reply ")))
        task = context.current_task or new_task(context.message)
        if not context.current_task:
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        if text == "ask":
            question = new_agent_text_message("What should I echo?", task.context_id, task.id)
            return await updater.requires_input(question, final=True)
        await updater.start_work()
        name, count, pause = command(text)
        if name == "stream":
            for i in range(count):
                chunk = types.Part(types.TextPart(text=f"{i:016}"))
                await updater.add_artifact([chunk], "out", append=i > 0, last_chunk=i + 1 == count)
                await asyncio.sleep(pause / 1000)
        else:
            await asyncio.sleep(count / 1000)
            await updater.add_artifact(context.message.parts, "out", last_chunk=True)
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.current_task
        await TaskUpdater(event_queue, context.current_task.id, context.current_task.context_id).cancel()


class Handler(DefaultRequestHandler):
    async def on_get_task(self, params: types.TaskQueryParams, context: Any = None) -> Any:
        if params.id.endswith("Error"):
            raise ServerError(getattr(types, params.id.replace("ExtendedAgent", "AuthenticatedExtended"))())
        return await super().on_get_task(params, context)


async def main() -> None:
    http, grpc_server, grpc_address = listen()
    fields = CARD | {
        "url": f"{http.url}/",
        "additionalInterfaces": [
            {"url": http.url, "transport": "HTTP+JSON"},
            {"url": grpc_address, "transport": "GRPC"},
        ],
        "capabilities": {"streaming": True, "pushNotifications": True},
        "supportsAuthenticatedExtendedCard": True,
    }
    if TOKEN:
        fields |= {"securitySchemes": {"token": {"type": "http", "scheme": "Bearer"}}, "security": [{"token": []}]}
    card = types.AgentCard.model_validate(fields)
    extended, webhooks = card.model_copy(update={"name": "Extended"}), InMemoryPushNotificationConfigStore()
    sender = BasePushNotificationSender(httpx.AsyncClient(), webhooks)
    handler = Handler(Agent(), InMemoryTaskStore(), push_config_store=webhooks, push_sender=sender)

    a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(extended, handler), grpc_server)
    await grpc_server.start()
    app = A2AStarletteApplication(card, handler, extended).build()
    for (path, method), route in RESTAdapter(card, handler, extended).routes().items():
        app.add_route(path, route, [method])
    await http.serve(guarded(app))


asyncio.run(main())
