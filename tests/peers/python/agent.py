"""The peer agent on the official Python SDK 1.x. With `PROTOCOL_VERSION=0.3`, it serves that version."""

import asyncio
import os
from typing import Any

import httpx
from a2a.compat.v0_3 import a2a_v0_3_pb2_grpc
from a2a.compat.v0_3.grpc_handler import CompatGrpcHandler
from a2a.helpers.proto_helpers import new_task, new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import (
    BasePushNotificationSender,
    InMemoryPushNotificationConfigStore,
    InMemoryTaskStore,
    TaskUpdater,
)
from a2a.types import AgentCard, GetTaskRequest, Part, TaskState, a2a_pb2_grpc
from a2a.utils import errors
from google.protobuf.json_format import ParseDict
from plumbing import CARD, TOKEN, command, guarded, listen
from starlette.applications import Starlette

VERSION = os.environ.get("PROTOCOL_VERSION", "1.0")


class Agent(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message and context.task_id and context.context_id
        text = "" if context.current_task else context.get_user_input()
        if text.startswith("reply "):
            return await event_queue.enqueue_event(new_text_message(text.removeprefix("reply ")))
        if not context.current_task:
            state, history = TaskState.TASK_STATE_SUBMITTED, [context.message]
            await event_queue.enqueue_event(new_task(context.task_id, context.context_id, state, history=history))
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        if text == "ask":
            return await updater.requires_input(updater.new_agent_message([Part(text="What should I echo?")]))
        await updater.start_work()
        name, count, pause = command(text)
        if name == "stream":
            for i in range(count):
                await updater.add_artifact([Part(text=f"{i:016}")], "out", append=i > 0, last_chunk=i + 1 == count)
                if pause:
                    await asyncio.sleep(pause / 1000)
        else:
            if name == "sleep":
                await asyncio.sleep(count / 1000)
            await updater.add_artifact(list(context.message.parts), "out", last_chunk=True)
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


class Handler(DefaultRequestHandler):
    async def on_get_task(self, params: GetTaskRequest, context: Any) -> Any:
        if params.id.endswith("Error"):
            raise getattr(errors, params.id)()
        return await super().on_get_task(params, context)


async def main() -> None:
    http, grpc_server, grpc_address = listen()
    addresses = {"JSONRPC": f"{http.url}/", "HTTP+JSON": http.url, "GRPC": grpc_address}
    fields = CARD | {
        "supportedInterfaces": [
            {"url": u, "protocolBinding": b, "protocolVersion": VERSION} for b, u in addresses.items()
        ],
        "capabilities": {"streaming": True, "pushNotifications": True, "extendedAgentCard": True},
    }
    if TOKEN:
        fields["securitySchemes"] = {"token": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}}
        fields["securityRequirements"] = [{"schemes": {"token": {}}}]
    card, webhooks = ParseDict(fields, AgentCard()), InMemoryPushNotificationConfigStore()
    handler = Handler(
        Agent(),
        InMemoryTaskStore(),
        card,
        push_config_store=webhooks,
        push_sender=BasePushNotificationSender(httpx.AsyncClient(), webhooks),
        extended_agent_card=ParseDict(fields | {"name": "Extended"}, AgentCard()),
    )
    is_old = VERSION == "0.3"
    if is_old:
        a2a_v0_3_pb2_grpc.add_A2AServiceServicer_to_server(CompatGrpcHandler(handler), grpc_server)
    else:
        a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), grpc_server)
    await grpc_server.start()
    routes = [
        *create_jsonrpc_routes(handler, "/", enable_v0_3_compat=is_old),
        *create_agent_card_routes(card),
        *create_rest_routes(handler, enable_v0_3_compat=is_old),
    ]
    await http.serve(guarded(Starlette(routes=routes)))


if __name__ == "__main__":
    asyncio.run(main())
